"""The base class of the sources that are one file of photo paths and keywords."""

import gc
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from tagkin.photo import Photo, ReadingOptions, TableOptions
from tagkin.reporting import Reporter
from tagkin.sources.file_source import FileSource
from tagkin.sources.protocol import MetadataCache
from tagkin.tables.records import load_json


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the cycle collector, which doubles the time to parse a million acyclic rows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def is_json_path(path: Path) -> bool:
    return path.suffix.lower() == ".json"


class ListingSource(FileSource):
    """A table or a COCO file.

    A `.json` file has to be parsed to tell which it is. That `document` serves the first read,
    so that the file is parsed once; it is then released, and it is never pickled.
    """

    def __init__(self, path: Path, document: Any = None) -> None:
        super().__init__(path)
        self.table_options = TableOptions()
        self._document = document

    def __reduce__(self) -> tuple[type[Self], tuple[Path], dict[str, TableOptions]]:
        return type(self), (self.path,), {"table_options": self.table_options}

    @abstractmethod
    def _parse_photos(self, reporter: Reporter, *, with_keywords: bool) -> list[Photo]:
        """Parse the file. With `with_keywords=False` only the paths are read and validated."""

    def _load_document(self) -> Any:
        document, self._document = self._document, None
        return load_json(self.path) if document is None else document

    def _list_paths(self, reporter: Reporter) -> list[str]:
        with pause_garbage_collection():
            return [photo.path for photo in self._parse_photos(reporter, with_keywords=False)]

    def _read_metadata(
        self, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None
    ) -> list[Photo]:
        with pause_garbage_collection():
            return self._parse_photos(reporter, with_keywords=True)
