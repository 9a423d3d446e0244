"""The `export` command: writes keywords as a table, as tag files or as a data set."""

import os
from dataclasses import astuple, replace
from pathlib import Path
from typing import NamedTuple

from tagkin.errors import InputError
from tagkin.filesystem.input_files import resolve_input_path
from tagkin.photo import Photo
from tagkin.workspace.workspace import Workspace


class ExportedPhotos(NamedTuple):
    """The photos to write, and `AuditEffects.replacements`, by which COCO boxes are relabeled."""

    photos: list[Photo]
    replacements: dict[str, dict[str, str]]


def export_keywords(
    workspace: Workspace,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    overwrite: bool = False,
    unconfirmed: bool = False,
    table: str | os.PathLike[str] | None = None,
    link: bool = False,
) -> int:
    """Write the keywords, with decisions and `table` applied, and return the number of photos."""
    from tagkin.filesystem.output_paths import OutputGuard, resolve_output_path
    from tagkin.operations import export_data_set
    from tagkin.operations.export_table import export_source_table, is_source_format
    from tagkin.sinks.export import export_table, export_tag_files, resolve_export_format
    from tagkin.sinks.image_directories import export_hugging_face_file

    output_path = resolve_output_path(path)
    table_path = None if table is None else resolve_input_path(table)
    if not link and is_source_format(workspace, output_path, format, has_table=bool(table_path)):
        return export_source_table(workspace, output_path, table_path, overwrite=overwrite)
    guard = OutputGuard([workspace.source, table_path])
    format = resolve_export_format(output_path, format)
    has_photo_files = format == "classes" or (
        format == "huggingface" and output_path.suffix.lower() != ".jsonl"
    )
    if link and not has_photo_files:
        raise InputError("--link needs --format classes or huggingface, and a new directory.")
    if has_photo_files:
        export_data_set.check_new_directory(workspace, output_path, guard)
    elif format == "txt":
        guard.check_directory(output_path)
    else:
        guard.check_file(output_path, overwrite=overwrite)
    photos, replacements = list_exported_photos(workspace, table_path, unconfirmed=unconfirmed)
    if has_photo_files:
        return export_data_set.export_photo_directory(
            workspace, photos, output_path, format, link=link
        )
    if format == "txt":
        root = workspace.source if workspace.collection.kind == "folder" else None
        return export_tag_files(photos, output_path, root, guard, overwrite=overwrite)
    if format == "coco":
        export_data_set.export_coco(workspace, photos, replacements, output_path)
    elif format == "huggingface":
        export_hugging_face_file(photos, output_path, guard, overwrite=overwrite)
    else:
        export_table(photos, output_path, format)
    return len(photos)


def _apply_table(workspace: Workspace, photos: list[Photo], table: Path) -> ExportedPhotos:
    """Return `photos` with the keywords or the audit actions of `table` applied."""
    from tagkin.keywords.lists import deduplicate_keywords
    from tagkin.operations.apply.request_builder import RequestBuilder
    from tagkin.operations.apply.table_requests import request_table

    builder = RequestBuilder(photos, workspace.options)
    effects = request_table(builder, table, workspace.reporter, for_export=True)
    for skip in dict.fromkeys(builder.skipped):
        workspace.reporter.skipped(*astuple(skip))
    requests = builder.build_requests()

    def apply_request(photo: Photo) -> Photo:
        if (request := requests.get(photo.path)) is None:
            return photo
        kept = replace(photo, keywords=tuple(k for k in photo.keywords if k not in request.remove))
        added = [k for k in (*request.add, *request.suggest) if not builder.find_spellings(kept, k)]
        keywords = deduplicate_keywords([*kept.keywords, *added])
        marks = {*photo.unconfirmed, *request.suggest}.difference(
            *(builder.find_spellings(kept, keyword) for keyword in request.add)
        )
        return replace(
            photo, keywords=keywords, unconfirmed=tuple(k for k in keywords if k in marks)
        )

    remaining = (photo for photo in photos if photo.path not in effects.dropped_photos)
    return ExportedPhotos(list(map(apply_request, remaining)), effects.replacements)


def list_exported_photos(
    workspace: Workspace, table: Path | None = None, *, unconfirmed: bool = False
) -> ExportedPhotos:
    """Return the photos with decisions and `table` applied, and only exportable keywords."""
    from tagkin.keywords.exclusion import ExclusionFilter

    photos = list(workspace.get_decided_collection().photos)
    exclusion_filter = ExclusionFilter([*workspace.collection.photos, *photos], workspace.options)
    for branch in exclusion_filter.unmatched_branches:
        workspace.reporter.note(f"--exclude {branch!r} omits no keyword; check its spelling.")
    photos, replacements = _apply_table(workspace, photos, table) if table else (photos, {})
    photos = list(map(exclusion_filter.filter_photo, photos))
    if not unconfirmed and (unconfirmed_count := sum(len(photo.unconfirmed) for photo in photos)):
        workspace.reporter.note(
            f"Unconfirmed keywords are omitted ({unconfirmed_count:,}). Accept them in `tagkin "
            "review`, or add --unconfirmed."
        )
        photos = [replace(photo, keywords=photo.confirmed, unconfirmed=()) for photo in photos]
    return ExportedPhotos(photos, replacements)
