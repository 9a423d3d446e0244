"""Group a directory's files into shots: an image or a RAW+JPEG pair, with associated files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tagkin.filesystem.file_types import RAW_EXTENSIONS, fold_file_name, get_extension
from tagkin.filesystem.shots import PhotoFile, Shot
from tagkin.filesystem.sidecar_orientation import (
    normalize_extension,
    parse_sidecar_extension,
    read_search_bytes,
)
from tagkin.filesystem.traversal import DirectoryListing, list_directory
from tagkin.metadata.raw_pairs import group_raw_pairs


def list_primary_names(listing: DirectoryListing) -> list[str]:
    """Return the name of each shot's primary file."""
    secondary_names = {name for names in group_raw_pairs(listing) for name in names[1:]}
    if not secondary_names:
        return listing.photos
    return [name for name in listing.photos if name not in secondary_names]


def find_shots(listing: DirectoryListing) -> Iterator[Shot]:
    """Yield the shots of one directory, in the order of `list_primary_names`."""
    prefix, photos = listing.prefix, set(listing.photos)
    sidecars = _index_by_photo_name(listing.sidecars, photos)
    tag_files = [_index_by_photo_name(files, photos) for files in listing.tag_files.values()]
    pairs = {name: names for names in group_raw_pairs(listing) for name in names}
    if not (pairs or sidecars or tag_files):
        yield from ((PhotoFile(prefix + name),) for name in listing.photos)
        return
    excluded_names = _find_non_owners(listing, sidecars, pairs) if sidecars else set()

    def build_photo_file(name: str) -> PhotoFile:
        if not (sidecars or tag_files):
            return PhotoFile(prefix + name)
        stem = name[: name.rfind(".")]
        # `x.nef.xmp` belongs to `x.nef`, not to its export `x.nef.jpg`.
        owns_stem = stem not in photos
        tag_paths: tuple[str, ...] = ()
        for files in tag_files:
            tag_paths += _get_associated_paths(prefix, files, name, stem, owns_stem)
        owns_sidecar = owns_stem and name not in excluded_names
        return PhotoFile(
            prefix + name,
            _get_associated_paths(prefix, sidecars, name, stem, owns_sidecar) if sidecars else (),
            tag_paths,
        )

    for name in listing.photos:
        if (names := pairs.get(name)) is None:
            yield (build_photo_file(name),)
        elif name == names[0]:
            yield tuple(map(build_photo_file, names))


def group_into_shots(photos: Iterable[str]) -> list[Shot]:
    """Return the distinct shots that contain `photos`. A missing file forms its own shot."""
    shot_by_path: dict[str, Shot] = {}
    listed_directories: set[str] = set()
    shots: dict[Shot, None] = {}
    for photo in photos:
        if (directory := os.path.dirname(photo)) not in listed_directories:
            listed_directories.add(directory)
            with suppress(OSError, ValueError):
                for shot in find_shots(list_directory(directory)):
                    shot_by_path.update((file.path, shot) for file in shot)
        shots[shot_by_path.get(photo) or (PhotoFile(photo),)] = None
    return list(shots)


def find_shot(photo: str) -> Shot:
    """Return the shot that contains `photo`, with `photo` first. Lists its directory."""
    return tuple(sorted(group_into_shots([photo])[0], key=lambda file: file.path != photo))


def _find_non_owners(
    listing: DirectoryListing, sidecars: dict[str, str], pairs: dict[str, list[str]]
) -> set[str]:
    """Return the photos to which `x.xmp` does not apply, where several shots have the stem `x`.

    It belongs to the shot that its photoshop:SidecarForExtension names, else to the RAW file's.
    """
    names_by_stem: dict[str, list[str]] = {}
    for name in listing.photos:
        if (stem := name[: name.rfind(".")]) in sidecars:
            names_by_stem.setdefault(stem, []).append(name)
    non_owners: set[str] = set()
    for stem, names in names_by_stem.items():
        if len(names) > 1 and not set(names).issubset(pairs.get(names[0], ())):
            extension = parse_sidecar_extension(read_search_bytes(listing.prefix + sidecars[stem]))
            owners = [
                name for name in names if normalize_extension(get_extension(name)) == extension
            ] or [name for name in names if get_extension(name) in RAW_EXTENSIONS]
            if owners:
                non_owners |= set(names).difference(owners, *(pairs.get(n, ()) for n in owners))
    return non_owners


def _index_by_photo_name(files: dict[str, str], photos: set[str]) -> dict[str, str]:
    """Index `files` by their photo's name or stem, ignoring case and Unicode normalization.

    Copying between file systems can change both. An exact match takes precedence.
    """
    if not files:
        return files
    photo_keys = photos | {name[: name.rfind(".")] for name in photos}
    if not (
        unmatched := {
            fold_file_name(name): files[name] for name in sorted(files.keys() - photo_keys)
        }
    ):
        return files
    return {
        name: unmatched[key] for name in photo_keys if (key := fold_file_name(name)) in unmatched
    } | files


def _get_associated_paths(
    prefix: str, files: dict[str, str], name: str, stem: str, owns_stem: bool
) -> tuple[str, ...]:
    """Return the paths of the entries of `files` for `name` and, if `owns_stem`, for `stem`."""
    long_name = files.get(name)
    short_name = files.get(stem) if owns_stem else None
    if long_name and short_name:
        return (prefix + long_name, prefix + short_name)
    return (prefix + single_name,) if (single_name := long_name or short_name) else ()
