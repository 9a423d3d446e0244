"""The data set formats of `export`: class directories, COCO and Hugging Face."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tagkin.errors import InputError, TagkinError
from tagkin.filesystem.input_files import open_text
from tagkin.filesystem.output_paths import OutputGuard
from tagkin.keywords.exclusion import ExclusionFilter
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.photo import Photo
from tagkin.reporting import Reporter
from tagkin.workspace.workspace import Workspace


def check_new_directory(workspace: Workspace, directory: Path, guard: OutputGuard) -> None:
    """Raise `InputError` unless `directory` is new or empty, and outside the source."""
    guard.check_directory(directory)
    if directory.exists() and any(directory.iterdir()):
        raise InputError(
            f"{directory} is not empty, and earlier files would keep their old labels.",
            remedy="Name a new directory; --overwrite never replaces photos.",
        )
    if workspace.source.is_dir() and any(
        parent.exists() and parent.samefile(workspace.source)
        for parent in directory.resolve().parents
    ):
        raise InputError(
            f"{directory} is inside the source, which would then hold each photo twice.",
            remedy="Name a directory outside the source.",
        )


def export_photo_directory(
    workspace: Workspace, photos: Sequence[Photo], directory: Path, format: str, *, link: bool
) -> int:
    """Write the `classes` or `huggingface` directory, and return the number of its photos."""
    from tagkin.sinks import image_directories

    write_directory = image_directories.export_hugging_face_directory
    if format == "classes":
        write_directory = image_directories.export_class_directories
        photos = list(_iter_single_label_photos(workspace, photos))
    if not (photos := list(_iter_transferable_photos(workspace, photos))):
        raise InputError(
            f"No photo of {workspace.location} can be exported as {format}.",
            remedy="If the directories are the classes, add --folder-names.",
        )
    write_directory(photos, directory, workspace.reporter, link=link)
    return len(photos)


def export_coco(
    workspace: Workspace,
    photos: Sequence[Photo],
    replacements: Mapping[str, Mapping[str, str]],
    path: Path,
) -> None:
    """Write a COCO source's own document with the labels of `photos`, or else a new document."""
    from tagkin.sinks.coco import CocoEditor, create_coco_document
    from tagkin.sources.coco import resolve_image_paths
    from tagkin.tables.records import load_json

    photos_by_id: dict[str, Photo | None]
    if workspace.collection.kind == "coco":
        source, photos_by_path = workspace.source, {photo.path: photo for photo in photos}
        paths = resolve_image_paths(source, load_json(source), workspace.options.table, Reporter())
        photos_by_id = {image_id: photos_by_path.get(key) for image_id, key in paths.items()}
        with open_text(source) as file:  # `load_json` drops the geometry and the number types.
            document = json.load(file)
    else:
        document = create_coco_document(photos, path.parent, workspace.reporter)
        photos_by_id = {str(image_id): photo for image_id, photo in enumerate(photos, start=1)}
    editor = CocoEditor(document)
    editor.update_labels(photos_by_id, replacements)
    editor.remove_categories(_create_exclusion_filter(workspace).get_reason)
    editor.save(path)
    if editor.removed_annotation_count:
        workspace.reporter.note(
            f"Annotations omitted with their labels: {editor.removed_annotation_count:,}."
        )


def _create_exclusion_filter(workspace: Workspace) -> ExclusionFilter:
    return ExclusionFilter(workspace.collection.photos, workspace.options)


def _iter_single_label_photos(workspace: Workspace, photos: Sequence[Photo]) -> Iterator[Photo]:
    """Yield the photos with one label. Of several keywords, only learned ones are labels."""
    vocabulary = build_vocabulary(photos, workspace.options)
    for photo in photos:
        indices = {index for index in map(vocabulary.index, photo.keywords) if index is not None}
        labels = tuple(vocabulary.keywords[index] for index in sorted(indices)) or photo.keywords
        if len(labels) == 1:
            yield replace(photo, keywords=labels)
        elif labels:
            workspace.reporter.skipped(photo.path, f"it has several labels: {', '.join(labels)}")
    if unlabeled_count := sum(not photo.keywords for photo in photos):
        workspace.reporter.note(f"Photos without a label are omitted ({unlabeled_count:,}).")


def _iter_transferable_photos(workspace: Workspace, photos: Sequence[Photo]) -> Iterator[Photo]:
    """Yield the photos that are readable files with no private or excluded keyword inside."""
    from tagkin.metadata.embedded import parse_embedded_metadata, read_embedded_metadata

    get_reason = _create_exclusion_filter(workspace).get_reason
    has_exclusions = workspace.options.exclude or any(
        photo.private for photo in workspace.collection.photos
    )
    for photo in photos:
        if not (os.path.isfile(photo.path) and os.access(photo.path, os.R_OK)):
            workspace.reporter.skipped(photo.path, "it is not a readable file")
            continue
        embedded_keywords: tuple[str, ...] = ()
        if has_exclusions:
            with suppress(TagkinError, ValueError):
                metadata = parse_embedded_metadata(read_embedded_metadata(photo.path))
                embedded_keywords = metadata.keywords
        if any(map(get_reason, embedded_keywords)):
            workspace.reporter.skipped(
                photo.path, "a private or excluded keyword is embedded in it; remove that first"
            )
        else:
            yield photo
