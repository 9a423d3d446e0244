"""Detects wrong keywords by noise-contrastive density ratio estimation.

Noise pairs are (photo, keyword) pairs sampled at random. A logistic regression separates them from
the observed pairs, and an observed pair that resembles the noise is probably wrong.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import group_indices, iter_blocks, sigmoid
from tagkin.concepts.audit.pair_features import compute_pair_features

if TYPE_CHECKING:
    from tagkin.annotate.keyword_model import Block

MIN_PHOTOS = 3
_PRIOR_ODDS = 0.1  # Scales the scores without changing their order.
_NOISE_PAIR_COUNT = 40_000
_MAX_TRAINING_PAIRS = 60_000
_SAMPLING_EXPONENT = 0.5  # Keywords are sampled in proportion to this power of their count.
_C = 0.03  # Inverse regularization strength.


class LabelNoiseDetector:
    """Pass the annotator's held-out blocks through `record_blocks`, then call `score_pairs`.

    Pair `i` is keyword `keywords[i]` on photo `photos[i]`, with the held-out probability
    `probabilities[i]`. Keywords on fewer than `MIN_PHOTOS` photos are not scored.
    """

    def __init__(self, Y: sparse.csr_array) -> None:
        self._Y = sparse.csr_array(Y, dtype=np.float32)
        counts = np.bincount(self._Y.indices, minlength=Y.shape[1])
        self._counts, is_scored = counts, counts >= MIN_PHOTOS
        observed = self._Y.multiply(is_scored).astype(bool).tocsr()
        observed.eliminate_zeros()
        noise = _sample_noise_pairs(self._Y, is_scored * counts**_SAMPLING_EXPONENT)
        self._pairs = sparse.csr_array(noise - observed.astype(np.float32))
        self._pairs.sort_indices()
        self._photos = np.repeat(np.arange(Y.shape[0]), np.diff(self._pairs.indptr))
        self._is_observed = self._pairs.data < 0
        self._probabilities = np.zeros(self._pairs.nnz, np.float32)
        self.photos: IndexArray = self._photos[self._is_observed]
        self.keywords: IndexArray = self._pairs.indices[self._is_observed].astype(np.intp)

    @property
    def probabilities(self) -> FloatArray:
        """The annotator's held-out probability of each observed pair."""
        return np.compress(self._is_observed, self._probabilities)

    def record_blocks(self, held_out: Iterable[Block]) -> Iterator[Block]:
        """Record the pairs' probabilities and yield the blocks, so one pass serves two uses."""
        starts = self._pairs.indptr
        for rows, block in held_out:
            sizes = starts[rows + 1] - starts[rows]
            block_rows = np.repeat(np.arange(len(rows)), sizes)
            entries = (
                np.arange(len(block_rows)) + (starts[rows] - np.cumsum(sizes) + sizes)[block_rows]
            )
            self._probabilities[entries] = block[block_rows, self._pairs.indices[entries]]
            yield rows, block

    def score_pairs(self, groups: IndexArray) -> FloatArray:
        """Return each pair's error score in [0, 1]. `groups` holds each photo's directory code."""
        is_observed, keywords = self._is_observed, self._pairs.indices.astype(np.intp)
        if is_observed.all() or not is_observed.any():
            return np.zeros(len(self.photos), np.float32)
        # Model an error as an insertion or a substitution with equal probability.
        rng, starts = np.random.default_rng(1), self._Y.indptr
        random_own_keyword = self._Y.indices[
            rng.integers(starts[self._photos], starts[self._photos + 1])
        ]
        replaced = np.where(
            is_observed,
            keywords,
            np.where(rng.random(len(is_observed)) < 0.5, random_own_keyword, -1),
        )
        features = compute_pair_features(
            self._Y,
            self._photos,
            keywords,
            replaced,
            probabilities=self._probabilities,
            groups=groups,
        )
        log_ratios = _estimate_log_density_ratios(
            features[is_observed], features[~is_observed], self._pairs.data[~is_observed]
        )
        # Importance weighting from the sampling distribution to the estimated error distribution.
        use_counts = self._counts[self._counts >= MIN_PHOTOS].astype(np.float64)
        exponent = self.estimate_noise_exponent()
        log_ratios += (exponent - _SAMPLING_EXPONENT) * np.log(self._counts[self.keywords])
        log_ratios += np.log(
            _PRIOR_ODDS * (use_counts**_SAMPLING_EXPONENT).sum() / (use_counts**exponent).sum()
        )
        return sigmoid(log_ratios)

    def estimate_noise_exponent(self) -> float:
        """Estimate whether errors are uniform over keywords (0) or proportional to counts (1).

        Half of a keyword's errors, and few of its correct uses, have a probability below the median
        of its noise pairs. The result is the posterior mean of the exponent in a power law of those
        error counts against the keyword counts.
        """
        error_counts, use_counts = [], []
        for pairs in group_indices(self._pairs.indices):
            is_observed, probabilities = self._is_observed[pairs], self._probabilities[pairs]
            if not is_observed.all():
                error_counts.append(
                    (probabilities[is_observed] < np.median(probabilities[~is_observed])).sum()
                )
                use_counts.append(is_observed.sum())
        exponents = np.linspace(0, 1, 21)
        weights = np.power(use_counts, exponents[:, None])
        likelihoods = np.log(weights / weights.sum(axis=1, keepdims=True)) @ error_counts
        posterior = np.exp(likelihoods - likelihoods.max())
        return float(posterior @ exponents / posterior.sum())


def _sample_noise_pairs(Y: sparse.csr_array, weights: FloatArray) -> sparse.csr_array:
    """Return the draw count of each pair of a tagged photo and a keyword that it lacks."""
    tagged = np.flatnonzero(np.diff(Y.indptr))
    if not weights.any():
        return sparse.csr_array(Y.shape, dtype=np.float32)
    rng = np.random.default_rng(0)
    photos = rng.choice(tagged, _NOISE_PAIR_COUNT)
    keywords = rng.choice(len(weights), _NOISE_PAIR_COUNT, p=weights / weights.sum())
    drawn = sparse.csr_array(
        (np.ones(_NOISE_PAIR_COUNT, np.float32), (photos, keywords)), shape=Y.shape
    )
    return sparse.csr_array(drawn - drawn.multiply(Y))


def _estimate_log_density_ratios(
    observed: FloatArray, noise: FloatArray, draw_counts: FloatArray
) -> FloatArray:
    """Return log p(features | noise) - log p(features | observed) for each observed pair."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

    training = observed[:: len(observed) // _MAX_TRAINING_PAIRS + 1]
    is_noise = np.arange(len(training) + len(noise)) >= len(training)
    weights = np.concatenate(
        [np.ones(len(training)), draw_counts * len(training) / draw_counts.sum()]
    )
    model = make_pipeline(
        StandardScaler(),
        FunctionTransformer(lambda z: 3 * np.tanh(z / 3)),  # Bounds outliers before squaring.
        PolynomialFeatures(2, include_bias=False),
        LogisticRegression(solver="newton-cholesky"),
    )
    features = np.vstack([training, noise], dtype=np.float64)
    model.fit(features, is_noise, logisticregression__sample_weight=_C * weights)
    log_ratios = [
        model.decision_function(observed[block]) for block in iter_blocks(len(observed), 65_536)
    ]
    return np.concatenate(log_ratios, dtype=np.float32)
