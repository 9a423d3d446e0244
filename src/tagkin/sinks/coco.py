"""Writes keywords as COCO JSON: an edit of the source document, or a new one."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from PIL import Image

from tagkin.errors import UnreadablePhotoError
from tagkin.images.image_file import open_photo
from tagkin.images.tiff import TiffPage
from tagkin.keywords import fold_keyword
from tagkin.photo import Photo
from tagkin.reporting import Reporter
from tagkin.sinks.export import open_text_output

type JsonObject = dict[str, Any]


class CocoEditor:
    """Changes a parsed COCO `document` in place, preserving all that the labels do not affect."""

    def __init__(self, document: JsonObject) -> None:
        self.removed_annotation_count = 0
        self._document = document
        categories = document.get("categories") or []
        self._keys = {_format_id(entry["id"]): _fold_name(entry) for entry in categories}
        self._category_ids = {_fold_name(entry): entry["id"] for entry in reversed(categories)}
        self._new_category_ids = _iter_unused_ids(categories)
        self._new_annotation_ids = _iter_unused_ids(document.get("annotations") or [])

    def update_labels(
        self,
        photos_by_id: Mapping[str, Photo | None],
        replacements: Mapping[str, Mapping[str, str]],
    ) -> None:
        """Give each image its photo's keywords, and remove the images that map to None.

        An annotation whose category is in `replacements` keeps its geometry under the new category.
        A keyword that no annotation has becomes an annotation without geometry.
        """
        document, annotations = self._document, []
        present_keys: dict[str, set[str]] = defaultdict(set)
        for annotation in document.get("annotations") or []:
            image_id = _format_id(annotation["image_id"])
            if image_id not in photos_by_id:
                annotations.append(annotation)
            elif photo := photos_by_id[image_id]:
                segments = [
                    segment
                    for segment in annotation.get("segments_info", [annotation]) or ()
                    if self._update_segment(segment, photo, replacements.get(photo.path, {}))
                ]
                present_keys[photo.path].update(map(self._get_key, segments))
                if "segments_info" in annotation:
                    annotation["segments_info"] = segments
                if segments or "segments_info" in annotation:
                    annotations.append(annotation)
        images = []
        for image in document["images"]:
            image_id = _format_id(image["id"])
            if image_id in photos_by_id and photos_by_id[image_id] is None:
                continue
            images.append(image)
            if photo := photos_by_id.get(image_id):
                annotations += [
                    {
                        "id": next(self._new_annotation_ids),
                        "image_id": image["id"],
                        "category_id": self._get_category_id(keyword),
                    }
                    for keyword in photo.keywords
                    if fold_keyword(keyword) not in present_keys[photo.path]
                ]
        document["images"] = images
        if annotations or document.get("annotations"):
            document["annotations"] = annotations

    def remove_categories(self, is_omitted: Callable[[str], object]) -> None:
        """Remove the categories whose name satisfies `is_omitted`."""
        if categories := self._document.get("categories"):
            categories[:] = [entry for entry in categories if not is_omitted(str(entry["name"]))]

    def save(self, path: Path) -> None:
        """Write the document to the checked output `path`."""
        with open_text_output(path) as file:
            file.write(json.dumps(self._document, ensure_ascii=False))

    def _update_segment(
        self, segment: JsonObject, photo: Photo, replacements: Mapping[str, str]
    ) -> bool:
        """Apply any replacement to `segment`, and return whether `photo` still has its label."""
        keys, key = set(map(fold_keyword, photo.keywords)), self._get_key(segment)
        if key in replacements and fold_keyword(replacements[key]) in keys:
            segment["category_id"] = self._get_category_id(replacements[key])
        elif key not in keys:
            self.removed_annotation_count += 1
            return False
        return True

    def _get_key(self, segment: JsonObject) -> str:
        return self._keys[_format_id(segment["category_id"])]

    def _get_category_id(self, keyword: str) -> Any:
        if (key := fold_keyword(keyword)) not in self._category_ids:
            category_id = self._category_ids[key] = next(self._new_category_ids)
            self._keys[str(category_id)] = key
            self._document["categories"] = self._document.get("categories") or []
            self._document["categories"].append({"id": category_id, "name": keyword})
        return self._category_ids[key]


def create_coco_document(
    photos: Sequence[Photo], directory: Path, reporter: Reporter
) -> JsonObject:
    """Return a document without labels, whose image `i` is `photos[i - 1]`.

    File names are relative to `directory`. A photo that cannot be read has no width and height.
    """
    images = []
    for image_id, photo in enumerate(photos, start=1):
        file_name = Path(os.path.relpath(photo.path, directory)).as_posix()
        images.append({"id": image_id, "file_name": file_name})
        try:
            images[-1]["width"], images[-1]["height"] = _read_size(photo.path)
        except UnreadablePhotoError as error:
            reporter.note(f"{photo.path} is exported without its size: {error.reason}.")
    return {"info": {}, "images": images, "annotations": [], "categories": []}


def _read_size(path: str) -> tuple[int, int]:
    """Return the stored width and height, from the file's header."""
    with open_photo(path) as (_, source):
        if isinstance(source, Image.Image | TiffPage):
            return source.width, source.height
        return source.sizes.width, source.sizes.height


def _format_id(value: object) -> str:
    """Return an id as the COCO source reads it."""
    return str(value).strip().removesuffix(".0")


def _fold_name(category: JsonObject) -> str:
    return fold_keyword(str(category["name"]))


def _iter_unused_ids(entries: Sequence[JsonObject]) -> Iterator[int]:
    ids = (_format_id(entry.get("id")) for entry in entries)
    return count(1 + max((int(text) for text in ids if text.isdecimal()), default=0))
