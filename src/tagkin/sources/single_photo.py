"""One photo file as a source."""

from pathlib import Path

from tagkin.errors import InputError
from tagkin.filesystem.file_types import describe_unread_media, is_photo_name
from tagkin.metadata.shots import find_shot
from tagkin.photo import Photo, ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.directory import DirectorySource
from tagkin.sources.file_source import FileSource
from tagkin.sources.protocol import MetadataCache
from tagkin.sources.shot_metadata import drop_bookkeeping, read_shots


class SinglePhotoSource(FileSource):
    """The photo is read as in its directory, with its sidecars and paired files."""

    kind = "photo"
    untagged_advice = DirectorySource.untagged_advice

    @classmethod
    def _matches_path(cls, path: Path) -> bool:
        if messages := describe_unread_media([str(path)]):
            raise InputError(messages[0], remedy="Name a photo in a supported format.")
        return is_photo_name(path.name)

    def _list_paths(self, reporter: Reporter) -> list[str]:
        return [self.uri]

    def _read_metadata(
        self, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None
    ) -> list[Photo]:
        return drop_bookkeeping(read_shots([find_shot(self.uri)], options.app, reporter), options)
