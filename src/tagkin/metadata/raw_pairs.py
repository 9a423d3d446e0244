"""Find the RAW and JPEG files of a directory that are one exposure."""

import json
import re
from contextlib import suppress
from typing import Any

from tagkin.errors import StorageError, UnreadablePhotoError
from tagkin.filesystem.file_types import RAW_EXTENSIONS, RAW_PAIR_EXTENSIONS, fold_file_name
from tagkin.filesystem.revisions import hash_file_status
from tagkin.filesystem.traversal import DirectoryListing

# Pixel phones name a pair `PXL_x.RAW-01.MP.COVER.jpg` and `PXL_x.RAW-02.ORIGINAL.dng`.
_PIXEL_SUFFIX = re.compile(r"\.(?:raw-\d\d.*|mp|night)$")
# A phone's two files can differ by the duration of a multi-frame exposure.
_MAX_TIME_DIFFERENCE_SECONDS = 10
_THUMBNAIL_SIZE = 16
_MIN_CORRELATION = 0.6
_MIN_GRAY_DEVIATION = 4


def group_raw_pairs(listing: DirectoryListing) -> list[list[str]]:
    """Return the file names of each shot with several files, with the RAW files last.

    Files with matching names are compared by `is_same_exposure`. The results are cached.
    """
    if not listing.has_raw:
        return []
    from tagkin.catalog.results import get_result_path, hash_values

    prefix = listing.prefix
    cache_path = get_result_path("pairs", hash_values(prefix), ".json")
    cache: dict[str, Any] = {}
    with suppress(OSError, ValueError, TypeError):
        cache.update(json.loads(cache_path.read_bytes()))

    def compute_signature(compared_names: list[str]) -> str:
        # A RAW file is not edited in place, and replacing it changes the directory's status.
        paths = [prefix, *(prefix + name for name in compared_names)]
        return hash_values(listing.photos, hash(tuple(map(hash_file_status, paths))))

    if cache.get("signature") == compute_signature(cache.get("compared_names", [])):
        return list(cache["pairs"])
    groups = _group_by_name(listing.photos)
    compared_names = [name for names in groups for name in names[:-1]]
    signature = compute_signature(compared_names)
    pairs, results = _compare_groups(prefix, groups, cache.get("results", {}))
    if len(results) == len(compared_names):
        from tagkin.filesystem.atomic import write_atomically

        cache.update(
            signature=signature, compared_names=compared_names, pairs=pairs, results=results
        )
        with suppress(StorageError), write_atomically(cache_path) as temporary_path:
            temporary_path.write_text(json.dumps(cache), "ascii")
    return pairs


def _compare_groups(
    prefix: str, groups: list[list[str]], cached_results: dict[str, bool]
) -> tuple[list[list[str]], dict[str, bool]]:
    """Return the pairs, and each comparison's result by the two files' name and status."""
    results: dict[str, bool] = {}
    pairs = []
    for *other_names, raw_name in groups:
        raw_path, names = prefix + raw_name, []
        for name in other_names:
            key = f"{name} {hash_file_status(prefix + name)} {hash_file_status(raw_path)}"
            if key in cached_results:
                results[key] = cached_results[key]
            else:
                with suppress(OSError):  # Possibly transient: the names decide, for this run only.
                    results[key] = is_same_exposure(prefix + name, raw_path)
            if results.get(key, True):
                names.append(name)
        if names:
            pairs.append([*names, raw_name])
    return pairs, results


def _group_by_name(photos: list[str]) -> list[list[str]]:
    raw_names: dict[str, list[str]] = {}
    non_raw_names: dict[str, list[str]] = {}
    for name in photos:
        stem, _, extension = fold_file_name(name).rpartition(".")
        if stem.startswith("pxl_"):
            stem = _PIXEL_SUFFIX.sub("", stem)
        if f".{extension}" in RAW_EXTENSIONS:
            raw_names.setdefault(stem, []).append(name)
        elif f".{extension}" in RAW_PAIR_EXTENSIONS:
            non_raw_names.setdefault(stem, []).append(name)
    return [non_raw_names.get(stem, []) + names for stem, names in raw_names.items()]


def is_same_exposure(path: str, raw_path: str) -> bool:
    """Compare the Exif capture times and cameras, or the pictures if a time is missing.

    If the RAW file has no readable Exif, the names alone decide.
    """
    from tagkin.metadata.embedded import read_embedded_capture

    first, second = read_embedded_capture(path), read_embedded_capture(raw_path)
    if first.camera and second.camera:
        # A converter may shorten or extend the make, so the model's last word is compared.
        shorter, longer = sorted((first.camera.casefold(), second.camera.casefold()), key=len)
        if not longer.endswith(shorter.rpartition(" ")[2]):
            return False
    if first.taken is not None and second.taken is not None:
        return abs(first.taken - second.taken) <= _MAX_TIME_DIFFERENCE_SECONDS
    return not (any(second) and _has_different_picture(path, raw_path))


def _has_different_picture(path: str, raw_path: str) -> bool:
    """Correlate gray thumbnails at each quarter turn. False if the RAW file gives no evidence."""
    import numpy as np

    from tagkin.images import read_image

    try:
        raw_pixels, pixels = (
            np.asarray(
                read_image(file, 4 * _THUMBNAIL_SIZE).convert("L").resize([_THUMBNAIL_SIZE] * 2)
            )
            for file in (raw_path, path)
        )
    except UnreadablePhotoError:
        return False
    if raw_pixels.std() < _MIN_GRAY_DEVIATION:
        return False
    return not pixels.std() or all(
        np.corrcoef(raw_pixels.ravel(), np.rot90(pixels, turns).ravel())[0, 1] < _MIN_CORRELATION
        for turns in range(4)
    )
