"""`ConceptDistance`, the scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from tagkin.arrays.validation import FloatArray, check_indicator, check_keywords, check_vectors
from tagkin.concepts import views
from tagkin.concepts.fusion import Fusion
from tagkin.concepts.methods import (
    COOCCURRENCE_VIEW,
    JCN_VIEW,
    MAX_KEYWORDS,
    METHODS,
    MIN_PHOTOS,
    NAME_VIEW,
    PAPER_SETTINGS,
    PUBLISHED_METHODS,
    SUBJECT_SUFFIX,
)
from tagkin.errors import InputError

MAX_CODES = 10_000
# (beta, epsilon) by method. With `_DEFAULT_WEIGHTING`, a view at distance 0 has four times the
# weight of one at the mean distance, so an identical name cannot override the visual views.
_WEIGHTING_BY_METHOD = {"adaptive": (8.0, 0.01), "average": (0.0, 0.01)}
_DEFAULT_WEIGHTING = (2.0, 0.5)


class ConceptDistance(BaseEstimator):  # type: ignore[misc]
    """Distances between keywords, from several views with weights adapted to each pair.

    `method` is one of:

    - `adaptive`: Nakamura and Babaguchi's method. `ConceptDistance.paper()` has its settings.
    - `average`: the same with equal weights, which is `beta=0`.
    - `visual`: mean embeddings of each keyword's photos, with junk photos weighted down.
    - `fused`: `visual`, co-occurrence, and the names, weighted by their agreement with the photos.
    - `jcn`: WordNet's mapped JCN, which needs `keywords` and ignores `X`.

    `beta` (0 to infinity) and `epsilon` parameterize the weights of eqs. 23 to 25; None selects
    the method's default. `n_codes` (the paper's K) and `prior` (its alpha, at least 1) apply to
    `adaptive` and `average`; None estimates them from the data. `junk=False` disables the
    down-weighting of mislabeled photos in `visual` and `fused`; use it only for noise-free labels.

    After `fit`:

    - `distances_`: `(n_keywords, n_keywords)`, NaN for keywords on fewer than `min_photos` photos.
    - `measured_`: which keywords have distances. `counts_`: their numbers of photos.
    - `views_`: the views' names. `view_distances_` and `weights_`: `(n_views, n_keywords,
      n_keywords)`, computed on each access from `fusion_`, which covers only measured keywords.
    """

    def __init__(
        self,
        method: str = "fused",
        *,
        beta: float | None = None,
        epsilon: float | None = None,
        n_codes: int | None = None,
        prior: float | None = None,
        junk: bool = True,
        min_photos: int = MIN_PHOTOS,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.beta = beta
        self.epsilon = epsilon
        self.n_codes = n_codes
        self.prior = prior
        self.junk = junk
        self.min_photos = min_photos
        self.random_state = random_state

    @classmethod
    def paper(cls) -> Self:
        """Return an estimator with the paper's settings: K 100, prior 50, beta 8, epsilon 0.01."""
        estimator: Self = cls("adaptive").set_params(**PAPER_SETTINGS)
        return estimator

    def fit(
        self,
        X: Any,
        Y: Any,
        *,
        keywords: Sequence[str] | None = None,
        name_vectors: Any = None,
    ) -> Self:
        """Compute the distances between all pairs of keywords.

        `X` is `(n_photos, n_dimensions)`, or a dict of such arrays by feature name. `Y` is 0/1,
        `(n_photos, n_keywords)`, dense or sparse. `name_vectors` has a row per keyword, preferably
        in the embedding space of one of the features; a row of zeros means no name.
        """
        self.check_settings()
        features = {} if self.method == "jcn" else _check_features(X)
        Y = check_indicator(Y, len(next(iter(features.values()))) if features else _count_rows(Y))
        names = check_keywords(keywords, Y.shape[1])
        self.counts_ = np.bincount(Y.indices, minlength=Y.shape[1])
        measured = self.counts_ >= self.min_photos
        if measured.sum() > MAX_KEYWORDS:
            raise InputError(
                f"{measured.sum():,} keywords are more than the limit of {MAX_KEYWORDS:,}.",
                remedy="Leave some keywords out.",
            )
        rng = check_random_state(self.random_state)

        if self.method == "jcn":
            if names is None:
                raise InputError(
                    "JCN compares words.", remedy="Pass the words as fit(X, Y, keywords=...)."
                )
            measured, view_arrays = views.compute_jcn_view(names, measured)
        elif self.method in PUBLISHED_METHODS:
            view_arrays = views.compute_categorical_views(
                features, Y[:, measured], self.n_codes, self.prior, rng
            )
        else:
            measured_names = (
                _check_name_vectors(name_vectors, measured) if self.method == "fused" else None
            )
            view_arrays = views.compute_embedding_views(
                features,
                Y[:, measured],
                junk=self.junk,
                cooccurrence=self.method == "fused",
                name_vectors=measured_names,
                rng=rng,
            )

        beta, epsilon = _WEIGHTING_BY_METHOD.get(self.method, _DEFAULT_WEIGHTING)
        beta = beta if self.beta is None else float(self.beta)
        self.n_features_in_ = sum(vectors.shape[1] for vectors in features.values())
        self.measured_ = measured
        self.fusion_ = Fusion(*view_arrays, beta, float(self.epsilon or epsilon))
        self.views_ = self.fusion_.views
        self.distances_ = self._expand_to_all_keywords(self.fusion_.compute_distances())
        return self

    @property
    def view_distances_(self) -> NDArray[np.floating]:
        """The dissimilarities of each view, `(n_views, n_keywords, n_keywords)`."""
        return self._expand_to_all_keywords(self.fusion_.dissimilarities)

    @property
    def weights_(self) -> NDArray[np.floating]:
        """Each view's weight in each pair's distance."""
        rows = np.arange(self.measured_.sum())
        return self._expand_to_all_keywords(self.fusion_.compute_weights(rows[:, None], rows[None]))

    def score(self, X: Any, Y: Any) -> float:
        """Return the ROC AUC of the negated distances as a predictor of co-occurrence in `Y`.

        On held-out photos, this supports hyperparameter search without human ratings.
        """
        check_is_fitted(self)
        Y = check_indicator(Y, _count_rows(Y), n_keywords=len(self.measured_))
        used = self.measured_ & (Y.sum(axis=0) > 0)
        pairs = np.triu_indices(int(used.sum()), 1)
        cooccurs = (Y[:, used].T @ Y[:, used]).toarray()[pairs] > 0
        if cooccurs.all() or not cooccurs.any():
            raise InputError(
                "To be scored, some pairs of keywords must share a photo and some not."
            )
        return float(roc_auc_score(cooccurs, -self.distances_[np.ix_(used, used)][pairs]))

    def check_settings(self) -> None:
        """Raise `InputError` for a setting that `fit` cannot use."""
        if self.method not in METHODS:
            raise InputError(
                f"Unknown method {self.method!r}.", remedy=f"Choose from {', '.join(METHODS)}."
            )
        _check_number("min_photos", self.min_photos, Integral, 2, np.inf)
        if self.epsilon is not None:
            _check_number("epsilon", self.epsilon, Real, 1e-12, 1e12)
        if self.beta is not None:
            _check_number("beta", self.beta, Real, 0, np.inf)
            if self.method == "average" and self.beta != 0:
                raise InputError(
                    "`average` means a beta of 0.", remedy="Use `adaptive` to set beta."
                )
        if self.n_codes is not None:
            _check_number("The number of codes", self.n_codes, Integral, 2, MAX_CODES)
        if self.prior is not None:
            _check_number("The prior", self.prior, Real, 1, 1e9)

    def _expand_to_all_keywords(self, values: NDArray[Any]) -> NDArray[Any]:
        """Expand the last two axes from measured keywords to all keywords, filling with NaN."""
        if self.measured_.all():
            return values
        n, rows = len(self.measured_), np.flatnonzero(self.measured_)
        expanded = np.full((*values.shape[:-2], n, n), np.nan, values.dtype)
        expanded[..., rows[:, None], rows] = values
        return expanded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags


def _check_number(name: str, value: Any, kind: type, low: float, high: float) -> None:
    if not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
        description = "an integer" if kind is Integral else "a number"
        raise InputError(f"{name} must be {description} from {low:g} to {high:g}, not {value!r}.")


def _check_features(X: Any) -> dict[str, FloatArray]:
    arrays = X if isinstance(X, Mapping) else {"X": X}
    features = {str(name): check_vectors(arrays[name], name=str(name)) for name in arrays}
    if len({len(vectors) for vectors in features.values()}) != 1 or not all(
        map(len, features.values())
    ):
        raise InputError("X must hold at least one feature, each with a row for every photo.")
    subjects = {name + SUBJECT_SUFFIX for name in features}
    if reserved := features.keys() & {NAME_VIEW, COOCCURRENCE_VIEW, JCN_VIEW, *subjects}:
        raise InputError(
            f"{min(reserved)!r} is a reserved view name.", remedy="Rename the feature."
        )
    return features


def _check_name_vectors(name_vectors: Any, measured: NDArray[np.bool_]) -> FloatArray | None:
    if name_vectors is None:
        return None
    vectors = check_vectors(name_vectors, name="name_vectors")
    if len(vectors) != len(measured):
        raise InputError(f"name_vectors has {len(vectors)} rows for {len(measured)} keywords.")
    return vectors[measured]


def _count_rows(Y: Any) -> int:
    return int(Y.shape[0]) if sparse.issparse(Y) else len(Y)
