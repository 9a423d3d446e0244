"""The views (per-source dissimilarity matrices) that each distance method fuses."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.arrays.validation import BoolArray, FloatArray
from tagkin.concepts import categorical
from tagkin.concepts.cooccurrence import compute_cooccurrence_profiles
from tagkin.concepts.divergence import compute_pairwise_jensen_shannon
from tagkin.concepts.methods import COOCCURRENCE_VIEW, JCN_VIEW, NAME_VIEW, SUBJECT_SUFFIX
from tagkin.concepts.name_reliability import estimate_name_reliability
from tagkin.concepts.scale import center_directions, compute_cosine_view
from tagkin.concepts.space import PhotoSpace
from tagkin.concepts.visual import compute_keyword_means, fit_keyword_subjects

_BASE_WEIGHTS = {"photos": 3.0, "subject": 1.0, "cooccurrence": 1.0, "name": 10.0}
"""The relative weights of views that are equally dissimilar and fully reliable."""
_MAX_PHOTOS_PER_KEYWORD = 1000
"""The sample size per keyword, which is sufficient to estimate its mean."""


class Views(NamedTuple):
    """The first fields of a `Fusion`."""

    names: tuple[str, ...]
    dissimilarities: FloatArray
    reliability: FloatArray


def _allocate_views(names: Sequence[str], n_keywords: int) -> Views:
    shape = (len(names), n_keywords)
    return Views(tuple(names), np.zeros((*shape, n_keywords), np.float32), np.ones(shape, "f4"))


def compute_jcn_view(keywords: Sequence[str], selected: BoolArray) -> tuple[BoolArray, Views]:
    """Return the mask of `selected` keywords found in WordNet, and mapped JCN between them."""
    from tagkin.lexicon import find_missing_words, word_distances

    missing = set(find_missing_words(keywords))
    measured = selected & np.array([keyword not in missing for keyword in keywords])
    views = _allocate_views([JCN_VIEW], int(measured.sum()))
    views.dissimilarities[0] = word_distances(compress(keywords, measured))
    return measured, views


def compute_categorical_views(
    features: Mapping[str, FloatArray],
    Y: sparse.csr_array,
    n_codes: int | None,
    prior: float | None,
    rng: np.random.RandomState,
) -> Views:
    """Return one view per feature: divergences between categorical models (section 3)."""
    n_codes = n_codes or categorical.select_n_codes(Y.shape[0])
    return compute_code_views(quantize_features(features, n_codes, rng), Y, n_codes, prior)


def quantize_features(
    features: Mapping[str, FloatArray], n_codes: int, rng: np.random.RandomState
) -> dict[str, NDArray[np.int32]]:
    """Return each photo's code, below `n_codes`, by feature name."""
    return {name: categorical.quantize_vectors(X, n_codes, rng) for name, X in features.items()}


def compute_code_views(
    feature_codes: Mapping[str, NDArray[np.int32]],
    Y: sparse.csr_array,
    n_codes: int,
    prior: float | None,
) -> Views:
    """Return the categorical views of quantized features. `prior=None` is the empirical prior."""
    views = _allocate_views(list(feature_codes), Y.shape[1])
    for view, codes in zip(views.dissimilarities, feature_codes.values(), strict=True):
        counts = categorical.count_codes(codes, Y, n_codes)
        collection = np.bincount(codes, minlength=n_codes) / len(codes)
        alpha = categorical.compute_empirical_prior(counts, collection) if prior is None else prior
        view[:] = compute_pairwise_jensen_shannon(categorical.compute_map_estimate(counts, alpha))
    return views


def compute_embedding_views(
    features: Mapping[str, FloatArray],
    Y: sparse.csr_array,
    *,
    junk: bool,
    cooccurrence: bool,
    name_vectors: FloatArray | None,
    rng: np.random.RandomState,
) -> Views:
    """Return two visual views per feature, and optionally the co-occurrence and name views."""
    with_names = name_vectors is not None
    names = [view for name in features for view in (name, name + SUBJECT_SUFFIX)]
    views = _allocate_views(
        [*names, *[COOCCURRENCE_VIEW] * cooccurrence, *[NAME_VIEW] * with_names], Y.shape[1]
    )
    if not Y.shape[1]:
        return views

    def set_view(
        name: str, directions: FloatArray, base_weight: float, reliability: NDArray[np.floating]
    ) -> None:
        view = views.names.index(name)
        views.dissimilarities[view] = compute_cosine_view(directions)
        views.reliability[view] = np.sqrt(base_weight) * reliability

    cooccurrences, by_keyword = (Y.T @ Y).tocsr(), Y.tocsc()
    members = [
        rng.permutation(rows)[:_MAX_PHOTOS_PER_KEYWORD]
        for rows in np.split(by_keyword.indices.astype(np.intp), by_keyword.indptr[1:-1])
    ]
    feature_means = []
    for name, X in features.items():
        space = PhotoSpace(X, rng)
        feature_means.append(compute_keyword_means(space, members, junk=junk))
        subjects, signal_fraction = fit_keyword_subjects(space, Y, cooccurrences)
        shrinkage = np.sqrt(signal_fraction)
        reliability = np.maximum(shrinkage, 0.1)  # Keeps each pair's total weight above zero.
        for view, model, base_weight in (
            (name, feature_means[-1], _BASE_WEIGHTS["photos"]),
            (name + SUBJECT_SUFFIX, subjects, _BASE_WEIGHTS["subject"]),
        ):
            directions = center_directions(space.whiten_partially(model)) * shrinkage[:, None]
            set_view(view, directions, base_weight / len(features), reliability)
    if cooccurrence:
        profiles, reliability = compute_cooccurrence_profiles(cooccurrences)
        set_view(
            COOCCURRENCE_VIEW,
            center_directions(profiles),
            _BASE_WEIGHTS["cooccurrence"],
            reliability,
        )
    if name_vectors is not None:
        agreement = estimate_name_reliability(name_vectors, feature_means)
        set_view(
            NAME_VIEW, center_directions(name_vectors, agreement), _BASE_WEIGHTS["name"], agreement
        )
    return views
