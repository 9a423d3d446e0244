"""Detection of junk: photos labeled with a keyword they do not show (the paper's future work)."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tagkin.arrays.validation import IndexArray

_STOREY_LAMBDA = 0.6
_PRIOR_PHOTO_COUNT = 20
_INLIER_BETA_PARAMETERS = (
    0.25,
    3.0,
)  # Beta distribution of the p-values of inliers, concentrated near 0.


def estimate_inlier_probabilities(
    p_values: NDArray[np.float64], keywords: IndexArray
) -> NDArray[np.float64]:
    """Return the posterior probability that each (photo, keyword) label is not junk.

    A p-value is the fraction of the collection that matches the keyword's other photos better than
    this photo does. Junk photos are random photos, so their p-values are uniform, and the count
    above `_STOREY_LAMBDA` estimates each keyword's junk rate (Storey's estimator, shrunk toward the
    mean rate). Atypical photos thus keep their weight in a keyword with little junk, and lose it in
    one with much.
    """
    n_photos = np.bincount(keywords)
    n_junk = np.bincount(keywords, p_values > _STOREY_LAMBDA) / (1 - _STOREY_LAMBDA)
    mean_rate = np.mean(n_junk / n_photos)
    junk_rate = np.clip(
        (n_junk + _PRIOR_PHOTO_COUNT * mean_rate) / (n_photos + _PRIOR_PHOTO_COUNT), 1e-3, 0.9
    )
    a, b = _INLIER_BETA_PARAMETERS
    density = p_values ** (a - 1) * (1 - p_values) ** (b - 1) / special.beta(a, b)
    inlier_density = (1 - junk_rate[keywords]) * density
    return np.asarray(inlier_density / (inlier_density + junk_rate[keywords]))
