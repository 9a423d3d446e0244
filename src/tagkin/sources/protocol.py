"""The interfaces through which the rest of the package reaches photos.

A photo is addressed by its key, `Photo.path`. Only file-backed sources use paths as keys.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from tagkin.errors import UnreadablePhotoError
from tagkin.photo import Photo, ReadingOptions
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    from PIL.Image import Image

    from tagkin.images import Fingerprint

type MetadataCache = dict[str, Any]
"""State that a source keeps between runs, in built-in types only. It is empty on the first run.

A source increments the entry `revision` with every change, so that the caller saves it.
"""


class PhotoReader(Protocol):
    """Access to image data by key: the part of a `Source` that a scan needs.

    Implementations are thread-safe, and picklable so that Dask can send them to its workers.
    """

    def get_revisions(self, keys: Sequence[str]) -> list[str | UnreadablePhotoError]:
        """Return, for each key, a value that changes with the photo, or why it is unavailable."""

    def hash_revisions(self, keys: Sequence[str]) -> str:
        """Return one hash that changes with `keys` and with any of their revisions."""

    def compute_fingerprint(self, key: str) -> Fingerprint:
        """Hash the photo's image data. Raises `UnreadablePhotoError`."""

    def read_image(self, key: str, size: int) -> Image:
        """Decode the photo as `tagkin.images.read_image` does. Raises `UnreadablePhotoError`."""


@runtime_checkable
class PrefetchingReader(Protocol):
    """A `PhotoReader` whose reads wait for a network, and so can overlap with inference."""

    def prefetch_images(self, keys: Iterable[str], size: int) -> None:
        """Start downloading what `read_image(key, size)` needs for each of `keys`."""

    def cancel_prefetch(self) -> None:
        """Discard the downloads that `read_image` has not used."""


class Source(PhotoReader, Protocol):
    """A set of photos with their metadata. Each call reads the current state."""

    @property
    def uri(self) -> str:
        """The absolute path or the URL from which the source was opened."""

    @property
    def kind(self) -> str:
        """The name of the source's type, as in `Collection.kind`."""

    def list_photos(self, reporter: Reporter) -> list[str]:
        """Return the keys of the photos that `read_photos` returns, without reading keywords."""

    def read_photos(
        self, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None = None
    ) -> list[Photo]:
        """Read every photo's metadata, without decoding an image.

        Like `list_photos`, it raises `InputError` if the source has no photos.
        """


class SourceType(Protocol):
    """The class attributes of an adapter, which the registry uses."""

    @property
    def kind(self) -> str:
        """The `Source.kind` of its instances."""

    @property
    def url_schemes(self) -> tuple[str, ...]:
        """The URL schemes that it opens, such as `https`. Empty if its locations are paths."""

    @property
    def untagged_advice(self) -> str:
        """How the user gets keywords into a source of this type."""

    def try_open(self, location: str) -> Source | None:
        """Open `location`, or return None if it belongs to another type."""
