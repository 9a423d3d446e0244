"""Read one shot: merge the embedded metadata, sidecars and tag files of all its files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from tagkin.apps.profiles import APP_PROFILES
from tagkin.apps.sidecars import is_preferred_sidecar
from tagkin.apps.xmp_writers import infer_edited_field
from tagkin.capture import merge_captures
from tagkin.errors import InputError, UnreadablePhotoError
from tagkin.filesystem.file_types import is_camera_raw
from tagkin.filesystem.shots import PhotoFile, Shot
from tagkin.keywords import MAX_KEYWORD_LENGTH
from tagkin.keywords.lists import deduplicate_keywords, drop_flattened_levels, filter_marked
from tagkin.metadata import xmp
from tagkin.metadata.embedded import parse_embedded_metadata, read_embedded_metadata
from tagkin.metadata.tag_files import read_tag_file
from tagkin.metadata.xmp_metadata import Metadata, read_metadata
from tagkin.photo import Photo


@dataclass
class ReadErrors:
    """`causes` maps each file whose keywords could not be read to the error message."""

    causes: dict[str, str] = field(default_factory=dict)
    is_transient: bool = False
    """Whether an error was an `OSError`, such as a network failure, so a retry may succeed."""

    @contextmanager
    def record_errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except UnreadablePhotoError as error:
            self.causes[path] = error.reason
        except InputError as error:
            self.causes[path] = error.format_inline()
        except OSError as error:
            self.causes[path] = error.strerror or str(error)
            self.is_transient = True


@dataclass(frozen=True, slots=True)
class FileMetadata:
    """An image file's effective metadata, after its sidecars are applied."""

    metadata: Metadata
    sidecar: str | None
    """The sidecar that supplied the keywords, or None if they are embedded."""
    is_superseded: bool = False
    """Whether the keywords are embedded after all: they were edited later than `sidecar`."""


def read_shot_files(
    shot: Shot, app: str | None, errors: ReadErrors
) -> dict[PhotoFile, FileMetadata]:
    """Return the effective metadata of each file of `shot`."""
    # A RAW file's sidecar also applies to its JPEG, so an edit of the JPEG cannot supersede it.
    has_raw = any(is_camera_raw(file.path) for file in shot)
    return {file: _read_photo_file(file, app, errors, has_raw) for file in shot}


def _read_photo_file(
    file: PhotoFile, app: str | None, errors: ReadErrors, has_raw: bool
) -> FileMetadata:
    """Read a file and its sidecars. A sidecar with keyword fields overrides embedded keywords.

    Of two sidecars, the one that `app` uses takes precedence, and otherwise the newer. A later
    edit of the keywords overrides both rules.
    """
    candidates: list[FileMetadata] = []
    for sidecar in file.sidecars:
        with errors.record_errors(sidecar):
            root = xmp.parse_xmp(xmp.read_xmp_bytes(sidecar))
            metadata = read_metadata(root, infer_edited_field(root, app))
            candidate = FileMetadata(metadata, sidecar)
            candidates.insert(
                0 if _has_precedence(sidecar, candidates, file, app) else len(candidates), candidate
            )
    embedded_metadata = _read_embedded_metadata(file.path, app, errors)
    selected = next(
        (candidate for candidate in candidates if candidate.metadata.has_keyword_fields),
        FileMetadata(embedded_metadata, None),
    )
    selected = next(
        (other for other in candidates if other.metadata.is_edit_of(selected.metadata)), selected
    )
    if not has_raw:
        with errors.record_errors(file.path):
            if _is_superseded(selected, embedded_metadata, file.path, app):
                selected = FileMetadata(embedded_metadata, selected.sidecar, is_superseded=True)
    all_metadata = [*(candidate.metadata for candidate in candidates), embedded_metadata]
    merged = replace(
        selected.metadata,
        people=_merge_people(all_metadata),
        capture=merge_captures(metadata.capture for metadata in all_metadata),
    )
    return replace(selected, metadata=merged)


def read_shot(shot: Shot, app: str | None, errors: ReadErrors) -> Photo:
    """Return a photo with the union of the files' keywords, including apps' internal tags."""
    all_metadata = [file.metadata for file in read_shot_files(shot, app, errors).values()]
    raw_keywords = [keyword for metadata in all_metadata for keyword in metadata.keywords]
    for tag_file in dict.fromkeys(path for file in shot for path in file.tag_files):
        with errors.record_errors(tag_file):
            raw_keywords += read_tag_file(tag_file)
    keywords = drop_flattened_levels(
        keyword for keyword in raw_keywords if len(keyword) <= MAX_KEYWORD_LENGTH
    )
    if any(len(keyword) > MAX_KEYWORD_LENGTH for keyword in raw_keywords):
        errors.causes[shot[0].path] = (
            f"one is over the limit of {MAX_KEYWORD_LENGTH:,} characters; the others were read"
        )
    # A keyword is unconfirmed if any file marks it: copying it to another file does not confirm it.
    unconfirmed = [keyword for metadata in all_metadata for keyword in metadata.unconfirmed]
    return Photo(
        path=shot[0].path,
        keywords=keywords,
        unconfirmed=filter_marked(keywords, unconfirmed),
        people=_merge_people(all_metadata),
        companion_paths=tuple(file.path for file in shot[1:]),
        has_read_error=bool(errors.causes),
        **merge_captures(metadata.capture for metadata in all_metadata)._asdict(),
    )


def _read_embedded_metadata(path: str, app: str | None, errors: ReadErrors) -> Metadata:
    embedded_metadata = Metadata()
    with errors.record_errors(path):
        embedded = read_embedded_metadata(path)
        # The fallback if the next line raises for corrupt XMP.
        embedded_metadata = embedded.build_legacy_metadata()
        embedded_metadata = parse_embedded_metadata(
            embedded, partial(infer_edited_field, app=app, is_embedded=True)
        )
        if defect := embedded.get_defect(embedded_metadata):
            errors.causes[path] = defect
    return embedded_metadata


def _is_superseded(selected: FileMetadata, embedded: Metadata, photo: str, app: str | None) -> bool:
    """Return whether the embedded keywords were edited after the sidecar's."""
    if selected.sidecar is None or not embedded.has_keyword_fields:
        return False
    if embedded.is_edit_of(selected.metadata):
        return True
    edits_embedded = app is not None and APP_PROFILES[app].sidecars_for_raw_only
    return (embedded.is_edited or edits_embedded) and (
        os.stat(photo).st_mtime_ns > os.stat(selected.sidecar).st_mtime_ns
    )


def _has_precedence(
    sidecar: str, candidates: list[FileMetadata], file: PhotoFile, app: str | None
) -> bool:
    def get_rank(path: str) -> tuple[bool, int]:
        return is_preferred_sidecar(app, path, file.path), os.stat(path).st_mtime_ns

    return any(
        other.sidecar and get_rank(sidecar) > get_rank(other.sidecar) for other in candidates
    )


def _merge_people(all_metadata: list[Metadata]) -> tuple[str, ...]:
    return deduplicate_keywords(name for metadata in all_metadata for name in metadata.people)
