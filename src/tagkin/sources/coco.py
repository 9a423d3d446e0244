"""COCO JSON as a source: a photo's keywords are the categories of its annotations."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from tagkin.errors import InputError
from tagkin.keywords.lists import deduplicate_keywords, find_keyword_error
from tagkin.photo import Photo, TableOptions
from tagkin.reporting import Reporter
from tagkin.sources.listing_source import ListingSource, is_json_path, pause_garbage_collection
from tagkin.sources.protocol import Source
from tagkin.sources.table import TableSource
from tagkin.tables.photo_locator import get_image_directory, relocate_photos
from tagkin.tables.records import load_json

_SAMPLE_SIZE = 20


class CocoSource(ListingSource):
    """Opens every `.json` file, and delegates to `TableSource` if it is not in COCO format."""

    kind = "coco"
    untagged_advice = (
        "Use a COCO file whose annotations have categories, such as instances_val2017.json."
    )

    @classmethod
    def _matches_path(cls, path: Path) -> bool:
        return is_json_path(path)

    @classmethod
    def _open_path(cls, path: Path) -> Source:
        with pause_garbage_collection():
            document = load_json(path)
        return (cls if _is_coco_document(document) else TableSource)(path, document)

    def _parse_photos(self, reporter: Reporter, *, with_keywords: bool) -> list[Photo]:
        document = self._load_document()
        if not _is_coco_document(document):
            raise InputError(
                f"{self.path} changed while it was in use.", remedy="Run the command again."
            )
        return _read_coco(
            self.path, document, self.table_options, reporter, with_keywords=with_keywords
        )


def _is_coco_document(document: Any) -> bool:
    return (
        isinstance(document, dict)
        and "images" in document
        and ("annotations" in document or "categories" in document)
    )


def resolve_image_paths(
    path: Path, document: dict[str, Any], options: TableOptions, reporter: Reporter
) -> dict[str, str]:
    """Return each image's absolute path by its id, for a `document` from `load_json`."""
    images = _get_entries(path, document, "images")
    # LVIS lists only URLs, which end in the image's directory and file name.
    field = (
        "coco_url"
        if images and images[0].keys() & {"file_name", "coco_url"} == {"coco_url"}
        else "file_name"
    )
    names = {
        image_id: "/".join(name.split("/")[-2:]) if field == "coco_url" else name.replace("\\", "/")
        for image_id, name in _index_by_id(path, document, "images", field).items()
    }
    directory = _find_image_directory(path, list(names.values()))
    image_directory = get_image_directory(options, directory, list(names.values()))
    directory = image_directory or directory
    paths = {name: os.path.normpath(os.path.join(directory, name)) for name in names.values()}
    paths |= relocate_photos(paths, path, image_directory, reporter)
    return {image_id: paths[name] for image_id, name in names.items()}


def _read_coco(
    path: Path,
    document: dict[str, Any],
    options: TableOptions,
    reporter: Reporter,
    *,
    with_keywords: bool,
) -> list[Photo]:
    """Return one photo for each file. Ids of any size and type were decoded as strings."""
    paths_by_id = resolve_image_paths(path, document, options, reporter)
    keywords_by_image = _read_keywords_by_image(path, document) if with_keywords else {}
    if unknown_ids := keywords_by_image.keys() - paths_by_id.keys():
        message = (
            f"{path} annotates images that it does not list, such as the id {min(unknown_ids)!r}."
        )
        if len(unknown_ids) == len(keywords_by_image):
            raise InputError(message, remedy="Make each `image_id` match an `id` in `images`.")
        reporter.note(f"{message} Those annotations are ignored.")
    keywords: dict[str, list[str]] = defaultdict(list)
    for image_id, photo_path in paths_by_id.items():
        keywords[photo_path] += keywords_by_image.get(image_id, ())
    return [Photo(key, deduplicate_keywords(labels)) for key, labels in keywords.items()]


def _read_keywords_by_image(path: Path, document: dict[str, Any]) -> dict[str, list[str]]:
    categories = _index_by_id(path, document, "categories", "name")
    for name in categories.values():
        if message := find_keyword_error(name):
            raise InputError(f"{path}: {message}.")
    keywords_by_image: dict[str, list[str]] = defaultdict(list)
    for annotation in _get_entries(path, document, "annotations"):
        image_id = _get_field(path, annotation, "annotations", "image_id")
        is_panoptic = "segments_info" in annotation
        segments = _get_entries(path, annotation, "segments_info") if is_panoptic else [annotation]
        for segment in segments:
            category = _get_field(path, segment, "annotations", "category_id")
            if category not in categories:
                raise InputError(
                    f"{path}: an annotation has the category {category[:40]!r}, which "
                    "`categories` does not list.",
                    remedy="Add the category to `categories`, with its name.",
                )
            keywords_by_image[image_id].append(categories[category])
    return keywords_by_image


def _index_by_id(path: Path, document: dict[str, Any], section: str, name: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for entry in _get_entries(path, document, section):
        key, value = _get_field(path, entry, section, "id"), _get_field(path, entry, section, name)
        if values.setdefault(key, value) != value:
            raise InputError(
                f"{path}: two entries in `{section}` have the id {key[:40]!r}.",
                remedy="Give each entry its own id.",
            )
    return values


def _get_entries(path: Path, parent: dict[str, Any], section: str) -> list[dict[str, Any]]:
    entries = parent.get(section) or []
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise InputError(f"{path}: `{section}` must be a list of objects, as in any COCO file.")
    return entries


def _get_field(path: Path, entry: dict[str, Any], section: str, name: str) -> str:
    value = entry.get(name)
    if not isinstance(value, str) or not (value := value.strip()) or "\0" in value:
        raise InputError(
            f"{path}: an entry in `{section}` has no usable `{name}`: {str(entry)[:100]}.",
            remedy="Correct the entry, or use a COCO file of objects, such as "
            "instances_val2017.json.",
        )
    # An export from a data frame can write integer ids as floats.
    return value.removesuffix(".0") if name.endswith("id") else value


def _find_image_directory(path: Path, names: list[str]) -> Path:
    """Return the conventional directory that has most of a sample of `names`.

    For `instances_val2017.json` this is typically `../val2017`.
    """
    tokens = path.stem.split("_")
    splits = ["_".join(tokens[start:]) for start in range(len(tokens))] + tokens[:-1]
    parent_directory, grandparent_directory = path.parent, path.parent.parent
    candidates = [
        *(
            root / subdirectory / split
            for root in (grandparent_directory, parent_directory)
            for subdirectory in ("", "images")
            for split in splits
        ),
        *(
            root / subdirectory
            for root in (parent_directory, grandparent_directory)
            for subdirectory in ("", "images", "data")
        ),
    ]
    sample = names[:: len(names) // _SAMPLE_SIZE + 1]
    # If no candidate has the photos, paths are relative to the COCO file, as in a table.
    counts = {
        directory: sum(os.path.isfile(directory / name) for name in sample)
        for directory in candidates
    }
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > counts[parent_directory] else parent_directory
