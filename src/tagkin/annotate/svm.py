"""The baseline of Mei et al.: one support vector machine per keyword."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit
from sklearn import config_context
from sklearn.svm import SVC

from tagkin.annotate.base import Annotator
from tagkin.annotate.sdf.kernel import FeatureScaler, compute_rbf_kernel
from tagkin.annotate.sdf.parameters import check_candidates, check_count
from tagkin.annotate.sdf.regression import SATURATED_LOGIT, fit_logistic
from tagkin.arrays.validation import (
    BoolArray,
    FloatArray,
    IndexArray,
    check_indicator,
    check_vectors,
    find_tagged_rows,
)
from tagkin.arrays.vectors import iter_blocks, sigmoid
from tagkin.metrics import compute_mean_average_precision

_N_FOLDS = 3
_N_TUNING_KEYWORDS = 24


class SVMAnnotator(Annotator):
    """scikit-learn's `SVC` with an RBF kernel for each keyword, calibrated by Platt scaling.

    Parameters
    ----------
    C, gamma : float or sequence of float
        The pair with the best mean average precision on a held-out fifth of the photos is used.
        Feature scaling and the definition of `gamma` are those of `SDFAnnotator`.
        `gamma="auto"` is libsvm's default, exp(-|a - b|^2 / n_features).
    calibrate : bool
        False skips Platt scaling, so that keywords are ranked by their raw decision values.
    max_photos : int
        All classifiers share one kernel matrix. Larger training sets are subsampled to this size,
        with higher probability for photos with rare keywords.
    random_state : int or None
    """

    def __init__(
        self,
        *,
        C: float | Sequence[float] = (0.3, 1.0, 3.0, 10.0),
        gamma: float | Sequence[float] | Literal["auto"] = (0.5, 1.0, 2.0, 4.0),
        calibrate: bool = True,
        max_photos: int = 8000,
        random_state: int | None = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.calibrate = calibrate
        self.max_photos = max_photos
        self.random_state = random_state

    @classmethod
    def create_uncalibrated(cls, random_state: int | None = 0) -> Self:
        """Return the baseline with libsvm's default C and gamma, and without Platt scaling."""
        return cls(C=1.0, gamma="auto", calibrate=False, random_state=random_state)

    def fit(
        self,
        X: Any,
        Y: Any,
        *,
        groups: Any = None,
        times: Any = None,
        keywords: Any = None,
        rejections: Any = None,
        name_vectors: Any = None,
    ) -> Self:
        """Fit to the tagged rows of `X` and `Y`. The other arguments are ignored."""
        X = check_vectors(X)
        Y = check_indicator(Y, len(X))
        gamma = 2 / X.shape[1] if np.array_equal(self.gamma, "auto") else self.gamma
        penalties, gammas = check_candidates(self.C, "C"), check_candidates(gamma, "gamma")
        rng = np.random.default_rng(self.random_state)
        rows = _sample_rows(Y, check_count(self.max_photos, "max_photos"), rng)
        self.scaling_ = FeatureScaler.from_data(X, rows)
        photos, y_true = self.scaling_(X[rows]), Y[rows].astype(bool).toarray()

        self.C_, self.gamma_ = _select_hyperparameters(photos, y_true, penalties, gammas)
        kernel = compute_rbf_kernel(photos, photos, self.gamma_)
        slopes, offsets = _fit_calibration(kernel, y_true, self.C_) if self.calibrate else (1, 0)
        coefficients, intercepts = _fit_classifiers(kernel.astype(np.float64), y_true, self.C_)

        self.photos_ = photos
        self.coef_ = (coefficients * slopes).astype(np.float32)
        self.intercept_ = (intercepts * slopes + offsets).astype(np.float32)
        self.intercept_[~y_true.any(axis=0)] = -SATURATED_LOGIT
        self.n_features_in_ = X.shape[1]
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """Return the sigmoid of the (calibrated) decision values, `(n_photos, n_keywords)`."""
        X = self._check_predict_input(X)
        probabilities = np.empty((len(X), len(self.intercept_)), np.float32)
        for block in iter_blocks(len(X)):
            kernel = compute_rbf_kernel(self.scaling_(X[block]), self.photos_, self.gamma_)
            probabilities[block] = sigmoid(kernel @ self.coef_ + self.intercept_)
        return probabilities


def _sample_rows(Y: sparse.csr_array, count: int, rng: np.random.Generator) -> IndexArray:
    """Sample up to `count` tagged rows, weighted by inverse keyword frequency, and shuffle them."""
    rows = find_tagged_rows(Y)
    if len(rows) > count:
        sampling_weights = Y[rows] @ (1 / np.maximum(Y.sum(axis=0, dtype=np.float64), 1))
        rows = rng.choice(rows, count, replace=False, p=sampling_weights / sampling_weights.sum())
    return rng.permutation(rows)


def _fit_classifiers(
    kernel: NDArray[np.float64], y_true: BoolArray, C: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the signed dual coefficients, `(n_photos, n_keywords)`, and the intercepts."""
    coefficients = np.zeros(y_true.shape)
    intercepts = np.where(y_true.any(axis=0), 1.0, -1.0)
    # Validating the kernel for each keyword would cost as much as training on it.
    with config_context(assume_finite=True):
        for keyword in np.flatnonzero(y_true.any(axis=0) & ~y_true.all(axis=0)):
            classifier = SVC(C=C, kernel="precomputed").fit(kernel, y_true[:, keyword])
            coefficients[classifier.support_, keyword] = classifier.dual_coef_[0]
            intercepts[keyword] = classifier.intercept_[0]
    return coefficients, intercepts


def _compute_held_out_margins(
    kernel: FloatArray, y_true: BoolArray, held_out: BoolArray, penalties: Sequence[float]
) -> list[NDArray[np.float64]]:
    """For each C, train on the other rows and return the decision values of `held_out` rows."""
    train_kernel = kernel[np.ix_(~held_out, ~held_out)].astype(np.float64)
    test_kernel = kernel[np.ix_(held_out, ~held_out)]
    classifiers = (_fit_classifiers(train_kernel, y_true[~held_out], C) for C in penalties)
    return [test_kernel @ coefficients + intercepts for coefficients, intercepts in classifiers]


def _select_hyperparameters(
    photos: FloatArray, y_true: BoolArray, penalties: Sequence[float], gammas: Sequence[float]
) -> tuple[float, float]:
    """Grid-search C and gamma on a subset of keywords evenly spaced by frequency."""
    held_out = np.arange(len(photos)) < len(photos) // 5
    usable = np.flatnonzero(y_true[held_out].any(axis=0) & y_true[~held_out].any(axis=0))
    usable = usable[np.argsort(-y_true[:, usable].sum(axis=0), kind="stable")]
    if len(usable) == 0 or len(penalties) == len(gammas) == 1:
        return penalties[len(penalties) // 2], gammas[len(gammas) // 2]
    sample = y_true[:, usable[:: -(-len(usable) // _N_TUNING_KEYWORDS)]]
    trials = []
    for gamma in gammas:
        margins = _compute_held_out_margins(
            compute_rbf_kernel(photos, photos, gamma), sample, held_out, penalties
        )
        for C, values in zip(penalties, margins, strict=True):
            trials.append((compute_mean_average_precision(sample[held_out], values), C, -gamma))
    _, C, negated_gamma = max(trials)
    return C, -negated_gamma


def _fit_calibration(kernel: FloatArray, y_true: BoolArray, C: float) -> NDArray[np.float64]:
    """Return Platt's slopes and offsets from cross-validated margins, `(2, n_keywords)`."""
    margins = np.empty(y_true.shape)
    folds = np.arange(len(y_true)) % _N_FOLDS
    for fold in np.unique(folds):
        margins[folds == fold] = _compute_held_out_margins(kernel, y_true, folds == fold, [C])[0]
    return np.transpose(list(map(_fit_platt_scaling, margins.T, y_true.T, strict=True)))


def _fit_platt_scaling(margins: NDArray[np.float64], y_true: BoolArray) -> tuple[float, float]:
    """Return the slope and offset of Platt scaling, with Platt's smoothed targets.

    The slope is at least 1, since a few held-out positives could otherwise reverse the ranking.
    """
    positives, negatives = y_true.sum(), (~y_true).sum()
    targets = np.where(y_true, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    # The L2 penalty keeps the slope finite when the margins are nearly constant.
    (slope,), offset = fit_logistic(margins[:, None], targets, ridge=0.01)
    if slope >= 1:
        return slope, offset
    return 1.0, float(logit(targets.mean()) - margins.mean())
