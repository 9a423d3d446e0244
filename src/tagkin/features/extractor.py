"""The protocols of feature extractors and text encoders."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from concurrent.futures import Future

    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

    from tagkin.reporting import Reporter


class TextEncoder(Protocol):
    """Embeds text in the vector space of an `Extractor`."""

    @property
    def version(self) -> str:
        """The cache key of its vectors, which changes with anything that affects them."""

    def load_model(self, reporter: Reporter) -> None:
        """Download, build and load the model. Idempotent."""

    def encode_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Map keywords or phrases to unit vectors of shape `(n_texts, n_dimensions)`."""


class Extractor(Protocol):
    """Maps images to feature vectors.

    Construction and attribute access must not load a model, since a scan of unchanged photos does
    nothing else.
    """

    @property
    def version(self) -> str:
        """The cache key of its vectors, which changes with anything that affects them."""

    @property
    def input_size(self) -> int:
        """The minimum length of an input image's shorter edge, in pixels."""

    @property
    def batch_size(self) -> int:
        """The preferred number of images per call of `extract_features`."""

    def load_model(self, reporter: Reporter) -> None:
        """Download, build and load the model, if there is one. Idempotent."""

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        """Map upright RGB images to an array of shape `(n_photos, n_dimensions)`.

        It is thread-safe and uses one core. A photo's vector is independent of the other images
        in the batch.
        """

    def get_text_encoder(self) -> TextEncoder | None:
        """Return an unloaded text encoder for the same vector space, or None if there is none."""


@runtime_checkable
class AsyncExtractor(Extractor, Protocol):
    """An extractor that batches images for a device, while its callers decode the next ones."""

    def submit_image(self, image: Image) -> Future[NDArray[np.float32]]:
        """Queue one image, after `load_model`. It is thread-safe, and blocks on a full queue."""

    def release_device(self) -> None:
        """Free the device's memory and process, unless `load_model` is called again soon."""
