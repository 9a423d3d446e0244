"""Novelty detection: whether a photo belongs to a new shoot, and whether it is an outlier."""

from dataclasses import dataclass

import numpy as np

from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import sigmoid

# Prior over the fraction of a batch that belongs to seen shoots. It favors new shoots, because that
# error only lowers recall, whereas the opposite error lowers precision below the target.
_SEEN_FRACTION_GRID = np.linspace(0.001, 0.999, 51)
_SEEN_FRACTION_PRIOR = np.array([0.6, *np.full(49, 0.25 / 49), 0.15])
_OUTLIER_TEMPERATURE = 0.02


@dataclass(frozen=True)
class NoveltyModel:
    """A logistic regression of seen versus new shoots, and a distance threshold for outliers.

    `means` and `stds` standardize the features, and the last of `coefficients` is the intercept. A
    photo farther than `outlier_distance` from every training example is an outlier.
    """

    means: FloatArray
    stds: FloatArray
    coefficients: FloatArray
    outlier_distance: float

    def predict_log_odds(self, features: FloatArray) -> FloatArray:
        """Return each photo's log likelihood ratio of a seen shoot to a new shoot."""
        log_odds: FloatArray = ((features - self.means) / self.stds) @ self.coefficients[
            :-1
        ] + self.coefficients[-1]
        return log_odds

    def compute_inlier_weights(self, nearest_distances: FloatArray) -> FloatArray:
        """Return weights near 1 below `outlier_distance` and near 0 above it."""
        return sigmoid((1 - nearest_distances / self.outlier_distance) / _OUTLIER_TEMPERATURE)


def compute_seen_probabilities(log_odds: FloatArray, seen_fractions: FloatArray) -> FloatArray:
    """Return each photo's posterior probability of a seen shoot, with priors `seen_fractions`."""
    return sigmoid(log_odds + np.log(seen_fractions / (1 - seen_fractions)))


def estimate_seen_fraction(log_odds: FloatArray) -> float:
    """Return the posterior mean of the fraction of a batch that belongs to seen shoots."""
    likelihood_ratios = np.exp(np.clip(log_odds, -20, 20), dtype=np.float64)
    log_likelihoods = np.log(
        np.outer(likelihood_ratios, _SEEN_FRACTION_GRID) + (1 - _SEEN_FRACTION_GRID)
    ).sum(axis=0)
    # Discount one photo, since `compute_seen_probabilities` adds each photo's own likelihood.
    log_likelihoods *= 1 - 1 / max(len(likelihood_ratios), 1)
    posterior = _SEEN_FRACTION_PRIOR * np.exp(log_likelihoods - log_likelihoods.max())
    return float(posterior @ _SEEN_FRACTION_GRID / posterior.sum())
