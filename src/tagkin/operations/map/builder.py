"""Computes a workspace's keyword map, with a cached layout, and the thumbnails of its page."""

import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count

from tagkin.catalog.results import Arrays, hash_arrays
from tagkin.concepts.layout import build_cluster_tree, embed_in_plane
from tagkin.concepts.methods import MIN_PHOTOS
from tagkin.errors import InputError, UnreadablePhotoError
from tagkin.learning.training_set import require_keywords
from tagkin.maps import KeywordMap
from tagkin.maps.builder import build_keyword_map
from tagkin.operations.distances.cache import get_distance_table, get_neighbor_table
from tagkin.reporting import Reporter
from tagkin.sources.protocol import PhotoReader
from tagkin.workspace.workspace import Workspace

_SAMPLE_CANDIDATE_COUNT = 40  # Photos per keyword from which typical ones are selected.
_THUMBNAIL_PIXELS = 176
_MAX_EXTRA_THUMBNAILS = 3000  # In addition to one per keyword.


def compute_keyword_map(workspace: Workspace, method: str, n_samples: int) -> KeywordMap:
    """Return the map by the distances of `method`, with `n_samples` photos per keyword."""
    require_keywords(workspace)
    neighbors = get_neighbor_table(workspace, method)
    if not neighbors.keywords:
        raise InputError(
            f"No keyword of {workspace.source} can be placed on a map, which takes {MIN_PHOTOS} "
            "photos with that keyword.",
            remedy="Keyword more photos first.",
        )

    def compute_layout() -> Arrays:
        distances = get_distance_table(workspace, method).distances
        with workspace.reporter.progress("Placing keywords"):
            return {"plane": embed_in_plane(distances), "tree": build_cluster_tree(distances)}

    key = neighbors.keywords, hash_arrays(neighbors.rows, neighbors.distances)
    layout = workspace.get_or_compute(
        "layout", key, compute_layout, variant=(method, workspace.features)
    )
    # The other methods use different features or none, and must not trigger an additional scan.
    features = workspace.features if method in ("fused", "visual") else ()
    samples = _select_samples(workspace, features, neighbors.keywords, n_samples)
    return build_keyword_map(neighbors, layout["plane"], layout["tree"], samples)


def render_thumbnails(
    reader: PhotoReader, keyword_map: KeywordMap, per_keyword: int, reporter: Reporter
) -> dict[str, bytes]:
    """Return WebP data by path, for up to `per_keyword` samples; fewer in a large vocabulary."""
    count = min(per_keyword, 1 + _MAX_EXTRA_THUMBNAILS // len(keyword_map.points))
    paths = list(dict.fromkeys(p for point in keyword_map.points for p in point.samples[:count]))
    rendered = {}
    pool = ThreadPoolExecutor(cpu_count())
    try:
        with reporter.progress("Making thumbnails", len(paths)) as advance:
            futures = [pool.submit(_render_thumbnail, reader, path) for path in paths]
            for path, future in zip(paths, futures, strict=True):
                try:
                    rendered[path] = future.result()
                except UnreadablePhotoError as error:
                    reporter.skipped(error.photo, error.reason)
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return rendered


def _render_thumbnail(reader: PhotoReader, path: str) -> bytes:
    image = reader.read_image(path, _THUMBNAIL_PIXELS)
    image.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
    file = io.BytesIO()
    image.save(file, "WEBP", quality=55, method=2, exif=b"", xmp=b"", icc_profile=b"")
    return file.getvalue()


def _select_samples(
    workspace: Workspace, features: tuple[str, ...], keywords: Sequence[str], count: int
) -> list[list[str]]:
    """Return `count` typical photos of each keyword, or random ones if `features` is empty."""
    from tagkin.concepts.exemplars import Exemplars

    photos = workspace.get_photo_set(features)
    Y = photos.Y[:, [photos.vocabulary.index(keyword) for keyword in keywords]].tocsc()
    rng = np.random.default_rng(0)
    candidates = [
        rng.permutation(rows)[:_SAMPLE_CANDIDATE_COUNT]
        for rows in np.split(Y.indices, Y.indptr[1:-1])
    ]
    if features:
        rows = np.unique(np.concatenate(candidates))
        exemplars = Exemplars(photos.load_vectors(rows), Y[rows])
        candidates = [
            rows[exemplars.select_representative_rows(column, count)]
            for column in range(len(keywords))
        ]
    return [[photos.paths[row] for row in rows[:count]] for rows in candidates]
