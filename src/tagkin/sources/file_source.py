"""The base class of the sources whose location and photos are local files."""

import os
import stat
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from tagkin.errors import InputError
from tagkin.photo import Photo, ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.directory_keywords import add_directory_keywords
from tagkin.sources.file_reader import FileReader
from tagkin.sources.protocol import MetadataCache, Source


class FileSource(FileReader, ABC):
    """A `Source` whose keys are absolute paths."""

    kind: ClassVar[str]
    untagged_advice: ClassVar[str]
    url_schemes: ClassVar[tuple[str, ...]] = ()

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def try_open(cls, location: str) -> Source | None:
        path = _check_source_path(location)
        return cls._open_path(path) if cls._matches_path(path) else None

    @property
    def uri(self) -> str:
        return str(self.path)

    def list_photos(self, reporter: Reporter) -> list[str]:
        return self._require_photos(self._list_paths(reporter))

    def read_photos(
        self, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None = None
    ) -> list[Photo]:
        photos = self._require_photos(self._read_metadata(options, reporter, cache))
        if options.folder_names:
            return add_directory_keywords(photos, self.path if self.path.is_dir() else None)
        return photos

    @classmethod
    @abstractmethod
    def _matches_path(cls, path: Path) -> bool:
        """Return whether this type opens `path`, an existing directory or regular file."""

    @classmethod
    def _open_path(cls, path: Path) -> Source:
        return cls(path)

    @abstractmethod
    def _list_paths(self, reporter: Reporter) -> list[str]:
        """Return the photos' paths; the list may be empty."""

    @abstractmethod
    def _read_metadata(
        self, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None
    ) -> list[Photo]:
        """Return the photos without keywords from directory names; the list may be empty."""

    def _create_empty_error(self) -> InputError:
        return InputError(
            f"{self.path} lists no photos.", remedy="Add photos, or choose another source."
        )

    def _require_photos[T](self, photos: list[T]) -> list[T]:
        if not photos:
            raise self._create_empty_error()
        return photos


def _check_source_path(location: str) -> Path:
    """Return the absolute path of a directory or regular file, or raise `InputError`."""
    path = Path(os.path.abspath(os.path.expanduser(location)))
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise InputError(
            f"{path} does not exist.", remedy="Check the path, and that its drive is connected."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}.", remedy="Check the path."
        ) from error
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise InputError(
            f"{path} is a pipe or a device.", remedy="Save the contents to a file first."
        )
    return path
