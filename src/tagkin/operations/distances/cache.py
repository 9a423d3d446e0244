"""Computes and caches a workspace's distance and neighbor tables."""

from typing import TYPE_CHECKING, Any

from tagkin.concepts.methods import METHODS, MIN_PHOTOS, PUBLISHED_METHODS
from tagkin.errors import InputError
from tagkin.features import CLASSIC_FEATURES

if TYPE_CHECKING:
    from tagkin.concepts.neighbors import NeighborTable
    from tagkin.concepts.table import DistanceTable
    from tagkin.workspace.workspace import Workspace

CACHED_NEIGHBOR_COUNT = 50


def get_distance_table(
    workspace: Workspace, method: str = "fused", **settings: Any
) -> DistanceTable:
    """Return all pairwise distances. `settings` are parameters of `ConceptDistance`."""
    from tagkin.concepts.table import DistanceTable

    return DistanceTable.from_arrays(
        workspace.get_or_compute(
            "distances",
            _compute_cache_key(workspace, method, settings),
            lambda: _compute_table(workspace, method, settings).to_arrays(),
            variant=(method, get_method_features(workspace, method)),
        )
    )


def get_neighbor_table(
    workspace: Workspace, method: str = "fused", count: int = CACHED_NEIGHBOR_COUNT
) -> NeighborTable:
    """Return at least `count` neighbors per keyword. The default needs no full distance table."""
    from tagkin.concepts.neighbors import NeighborTable

    if count > CACHED_NEIGHBOR_COUNT:
        return NeighborTable.from_distance_table(get_distance_table(workspace, method), count)
    return NeighborTable.from_arrays(
        workspace.get_or_compute(
            "neighbours",
            _compute_cache_key(workspace, method, {}),
            lambda: NeighborTable.from_distance_table(
                get_distance_table(workspace, method), CACHED_NEIGHBOR_COUNT
            ).to_arrays(),
            variant=(method, get_method_features(workspace, method)),
        )
    )


def get_method_features(workspace: Workspace, method: str) -> tuple[str, ...]:
    """Return the names of the features that `method` uses."""
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}.", remedy=f"Choose from {', '.join(METHODS)}.")
    if method in PUBLISHED_METHODS:
        return workspace.requested_features or CLASSIC_FEATURES
    return () if method == "jcn" else workspace.features


def _compute_cache_key(workspace: Workspace, method: str, settings: dict[str, Any]) -> object:
    return workspace.compute_state_key(get_method_features(workspace, method)), sorted(
        settings.items()
    )


def _compute_table(workspace: Workspace, method: str, settings: dict[str, Any]) -> DistanceTable:
    import numpy as np

    from tagkin.concepts import ConceptDistance
    from tagkin.concepts.table import DistanceTable

    estimator = ConceptDistance(method, **settings)
    estimator.check_settings()  # Fail before the scan, which can take hours.
    features = get_method_features(workspace, method)
    photos = workspace.get_photo_set(features)
    counts = np.bincount(photos.Y.indices, minlength=len(photos.keywords))
    left_out = photos.vocabulary.left_out | {
        keyword: f"fewer than {MIN_PHOTOS} photos"
        for keyword, count in zip(photos.keywords, counts, strict=True)
        if count < MIN_PHOTOS
    }
    columns = np.flatnonzero(counts >= MIN_PHOTOS)
    if not len(columns):
        return DistanceTable.create_empty(method, left_out)

    keywords = np.array(photos.keywords, dtype=object)[columns]
    names = workspace.encode_keywords(list(keywords), features) if method == "fused" else None
    with workspace.reporter.progress("Measuring distances"):
        X = {name: photos.load_feature(name) for name in features}
        estimator.fit(X, photos.Y[:, columns], keywords=list(keywords), name_vectors=names)
    measured, distances = estimator.measured_, estimator.distances_
    if not measured.all():
        left_out |= dict.fromkeys(keywords[~measured], "WordNet has no such noun")
        distances = distances[np.ix_(measured, measured)]
    return DistanceTable(
        method,
        tuple(keywords[measured]),
        counts[columns[measured]],
        distances,
        estimator.fusion_,
        left_out,
    )
