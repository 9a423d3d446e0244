"""Corrects zero-shot log odds by the user's decisions, with Gaussian process classification."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse

from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import group_indices, normalize_rows, sigmoid

type _Vector = NDArray[np.float64]

MAX_DECISIONS = 2000
"""Fitting is cubic in one keyword's decisions, and prediction is linear in all of them."""

# Prior variances of the corrections, in squared log odds: of all keywords together, of one
# keyword on all photos, and of one keyword on similar photos.
_SHARED_VARIANCE = 0.1
_KEYWORD_VARIANCE = 0.3
_LOCAL_VARIANCE = 5.0
# The kernel decays by a factor of e over this cosine distance.
_LENGTH_SCALE = 0.4
_SHARED_OFFSET_BOUNDS = (-3.0, 3.0)
# Below this prior probability, an accepted keyword was more likely typed than offered.
_MIN_OFFERED_PROBABILITY = 0.3
_MAX_ACCEPTANCES_PER_REJECTION = 3
# The user is taken to reject wrong keywords only above this quantile of the rejections' priors.
_REJECTED_RANGE_QUANTILE = 1 / 3
_N_NEWTON_STEPS = 20


@dataclass(frozen=True)
class FeedbackCorrection:
    """The posterior mode of an additive correction to the log odds; zero without decisions.

    Attributes:
        offsets: The correction of each keyword on every photo.
        support_vectors: The unit vectors of the photos with decisions.
        dual_coefficients: The weight of each of them, `(n_support_vectors, n_keywords)`.
    """

    offsets: FloatArray
    support_vectors: FloatArray
    dual_coefficients: sparse.csr_array

    @classmethod
    def fit(
        cls,
        X: FloatArray,
        prior_logits: FloatArray,
        photos: IndexArray,
        keywords: IndexArray,
        accepted: BoolArray,
    ) -> FeedbackCorrection:
        """Fit to decisions on the pairs `(photos[i], keywords[i])`, which index `prior_logits`."""
        X, n_keywords = normalize_rows(X), prior_logits.shape[1]
        logits = prior_logits[photos, keywords].astype(np.float64)
        is_typed = _find_typed_acceptances(logits, keywords, accepted)
        is_kept = ~(is_typed | _find_censored_acceptances(logits, photos, accepted, is_typed))
        logits, accepted = logits[is_kept], accepted[is_kept]
        photos, keywords = photos[is_kept], keywords[is_kept]
        scale = _compute_variance_scale(logits, accepted)
        shared_offset = _fit_shared_offset(logits, keywords, accepted, scale * _SHARED_VARIANCE)
        coefficients = np.zeros(len(photos), np.float32)
        for group in group_indices(keywords):
            vectors = X[photos[group]]
            kernel = scale * (_KEYWORD_VARIANCE + _compute_local_kernel(vectors, vectors))
            coefficients[group] = _find_mode(kernel, logits[group] + shared_offset, accepted[group])
        coefficients *= scale
        offsets = shared_offset + _KEYWORD_VARIANCE * np.bincount(
            keywords, coefficients, n_keywords
        )
        matrix = sparse.csr_array((coefficients, (photos, keywords)), shape=prior_logits.shape)
        return cls(offsets.astype(np.float32), X, matrix)

    def compute_correction(self, X: FloatArray) -> FloatArray:
        """Return the term to add to the prior log odds, `(n_photos, n_keywords)`."""
        kernel = _compute_local_kernel(normalize_rows(X), self.support_vectors)
        correction: FloatArray = kernel @ self.dual_coefficients + self.offsets
        return correction


def sample_decisions(keywords: IndexArray) -> IndexArray:
    """Return the indices of at most `MAX_DECISIONS` decisions, thinning frequent keywords first."""
    ranks, random = np.zeros(len(keywords), np.intp), np.random.default_rng(0)
    for group in group_indices(keywords):
        ranks[group] = random.permutation(len(group))
    return np.sort(np.argsort(ranks, kind="stable")[:MAX_DECISIONS])


def _compute_local_kernel(left: FloatArray, right: FloatArray) -> FloatArray:
    return np.asarray(_LOCAL_VARIANCE * np.exp((left @ right.T - 1) / _LENGTH_SCALE), np.float32)


def _find_typed_acceptances(
    logits: _Vector, keywords: IndexArray, accepted: BoolArray
) -> BoolArray:
    """Mask the improbable acceptances of keywords that have few improbable rejections.

    A user types a keyword only where it is right, so these are no sample of improbable pairs.
    """
    is_improbable = sigmoid(logits) < _MIN_OFFERED_PROBABILITY
    n_accepted = np.bincount(keywords, is_improbable & accepted)
    n_rejected = np.bincount(keywords, is_improbable & ~accepted)
    is_one_sided = n_accepted > _MAX_ACCEPTANCES_PER_REJECTION * n_rejected
    mask: BoolArray = accepted & is_improbable & is_one_sided[keywords]
    return mask


def _find_censored_acceptances(
    logits: _Vector, photos: IndexArray, accepted: BoolArray, is_typed: BoolArray
) -> BoolArray:
    """Mask the acceptances, on photos with a typed keyword, below the range of the rejections.

    On such a photo the user adds every right keyword, but rejects only the probable wrong ones.
    """
    if accepted.all():
        return np.zeros_like(accepted)
    is_below = logits < np.quantile(logits[~accepted], _REJECTED_RANGE_QUANTILE)
    mask: BoolArray = accepted & is_below & np.isin(photos, photos[is_typed])
    return mask


def _compute_variance_scale(logits: _Vector, accepted: BoolArray) -> float:
    """Return a factor below 1 if fewer than half of the expected rejections were made.

    Otherwise a user who skips wrong keywords without rejecting them makes every keyword probable.
    """
    n_expected = float(np.sum(1 - sigmoid(logits)))
    return min(1.0, (int(np.count_nonzero(~accepted)) + 1) / (n_expected / 2 + 1))


def _fit_shared_offset(
    logits: _Vector, keywords: IndexArray, accepted: BoolArray, variance: float
) -> float:
    """Return the MAP offset. One keyword's decisions are correlated, so they count for less."""
    weights = 1 / np.sqrt(np.bincount(keywords)[keywords])
    signs = np.where(accepted, -1, 1)

    def compute_loss(offset: float) -> float:
        log_loss = weights @ np.logaddexp(0, signs * (logits + offset))
        return float(log_loss + offset**2 / (2 * variance))

    return float(optimize.minimize_scalar(compute_loss, bounds=_SHARED_OFFSET_BOUNDS).x)


def _find_mode(kernel: FloatArray, logits: _Vector, accepted: BoolArray) -> _Vector:
    """Return the dual coefficients of the posterior mode, by Newton's method with backtracking.

    See Rasmussen and Williams (2006), algorithm 3.1; `logits` is the prior mean.
    """
    signs = np.where(accepted, -1, 1)

    def compute_loss(coefficients: _Vector) -> float:
        latent = kernel @ coefficients
        return float(np.logaddexp(0, signs * (logits + latent)).sum() + coefficients @ latent / 2)

    coefficients = np.zeros_like(logits)
    for _ in range(_N_NEWTON_STEPS):
        probabilities = sigmoid(logits + kernel @ coefficients)
        curvature = probabilities * (1 - probabilities)
        jacobian = np.eye(len(logits)) + curvature[:, None] * kernel
        step = linalg.solve(jacobian, accepted - probabilities - coefficients)
        loss = compute_loss(coefficients)
        while compute_loss(coefficients + step) > loss:
            step /= 2
        coefficients = coefficients + step
        if np.abs(step).max() < 1e-4:
            break
    return coefficients
