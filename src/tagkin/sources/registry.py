"""The source types, and the function that selects one for a location."""

import os

from tagkin.apps.profiles import APP_NAMES
from tagkin.errors import InputError
from tagkin.filesystem.input_files import resolve_input_path
from tagkin.filesystem.urls import to_source_path
from tagkin.keywords.thesaurus import get_thesaurus
from tagkin.photo import Collection, ReadingOptions, TableOptions
from tagkin.reporting import Reporter
from tagkin.sources.coco import CocoSource
from tagkin.sources.darktable import DarktableSource
from tagkin.sources.digikam import DigikamSource
from tagkin.sources.directory import DirectorySource
from tagkin.sources.immich import ImmichSource
from tagkin.sources.lightroom import LightroomSource
from tagkin.sources.listing_source import ListingSource
from tagkin.sources.protocol import MetadataCache, Source, SourceType
from tagkin.sources.single_photo import SinglePhotoSource
from tagkin.sources.table import TableSource

type Location = str | os.PathLike[str]

# The first match wins. Types that open URLs go first, because the others raise for a missing
# path, and `TableSource` goes last, because it accepts any file.
SOURCE_TYPES: list[SourceType] = [
    ImmichSource,
    DirectorySource,
    SinglePhotoSource,
    LightroomSource,
    DigikamSource,
    DarktableSource,
    CocoSource,
    TableSource,
]


def resolve_location(location: Location) -> str:
    """Return a server's canonical URL, else the absolute path, which must exist."""
    prefixes = tuple(f"{scheme}://" for type_ in SOURCE_TYPES for scheme in type_.url_schemes)
    text = os.fspath(location)
    if text.lower().startswith(prefixes):
        return open_source(text).uri
    return str(resolve_input_path(text))


def open_source(location: Location, table_options: TableOptions | None = None) -> Source:
    """Open a path or a URL with the first of `SOURCE_TYPES` that accepts it."""
    source = next(filter(None, (type_.try_open(os.fspath(location)) for type_ in SOURCE_TYPES)))
    if table_options is not None and table_options != TableOptions():
        if isinstance(source, ListingSource):
            source.table_options = table_options
        elif table_options.is_required:
            raise InputError(
                f"{location} is not a table or a COCO file.",
                remedy="Leave out the options for columns, separators, the sheet and the image "
                "directory.",
            )
    return source


def read_collection(
    source: Source, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None
) -> Collection:
    """Validate `options`, and read the photos and keywords of an opened source."""
    if options.app not in (None, *APP_NAMES):
        raise InputError(
            f"Unknown app {options.app!r}.", remedy=f"Choose one of {', '.join(APP_NAMES)}."
        )
    photos = source.read_photos(options, reporter, cache)
    if thesaurus := get_thesaurus(options):
        photos = list(map(thesaurus.normalize_photo, photos))
    return Collection(to_source_path(source.uri), source.kind, tuple(photos))


def read_source(
    location: Location,
    options: ReadingOptions | None = None,
    *,
    reporter: Reporter | None = None,
    cache: MetadataCache | None = None,
) -> Collection:
    """Open `location` and read its photos and keywords."""
    source = open_source(location, options.table if options else None)
    return read_collection(source, options or ReadingOptions(), reporter or Reporter(), cache)


def list_photos(location: Location, *, reporter: Reporter | None = None) -> list[str]:
    """Open `location` and return its photos' keys."""
    return open_source(location).list_photos(reporter or Reporter())
