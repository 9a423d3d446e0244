"""Corrects for untagged photos that deserve none of a narrow vocabulary's keywords.

The calibrator sees tagged photos only, so it estimates a keyword's probability given that the photo
has some keyword. That condition is harmless if the vocabulary covers nearly every photo. Otherwise
the probability of deserving any keyword must be estimated from the untagged photos.
"""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.capture import UNKNOWN, Captures
from tagkin.annotate.context.regimes import SESSION_GAP_SECONDS
from tagkin.annotate.hierarchy import remove_ancestors
from tagkin.annotate.unlabeled.posterior import PositiveUnlabeledModel, compute_moments
from tagkin.annotate.unlabeled.scoring import fit_scorer
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray

_UNIVERSAL_FRACTION = 0.9
_MAX_UNCOVERED_RATIO = 0.1
# Quantiles of a Beta(2.5, 1) prior. Overestimating the rate only lowers recall.
_LABELING_RATES = ((np.arange(12) + 0.5) / 12) ** (1 / 2.5)
# One keyword alone does not identify the labeling rate. The cap is soft, to preserve the ranking.
_MAX_SOLE_PROBABILITY = 0.885
# The lower bound tightens with the number of examples, but the confusion of a keyword's consistency
# with the labeling rate remains. So the logit offsets are interpolated between these points.
_MARGIN_LOG_COUNTS, _MARGIN_OFFSETS = np.log([15, 75]), (0, -0.5)
# The correction applies if untagged photos score lower than tagged ones by this many standard
# errors. Otherwise the owner's choice of photos does not depend on what they show.
_MIN_SHIFT_Z = 1.5
_MIN_EVENT_NEIGHBORS = 5
_MIN_EVENT_CONCENTRATION = 2.5
_MAX_EVENT_SCORE_GAP = 0.5


def is_narrow_vocabulary(Y: sparse.csr_array, ancestry: sparse.csr_array) -> bool:
    """Return whether many photos may deserve no keyword, judged by the tagged rows `Y`.

    Chao's estimator infers the number of photos with no keyword from those with one and with two.
    Ancestors, and keywords that nearly all rows have, are implied by the others and do not count.
    """
    is_informative = Y.sum(axis=0) < _UNIVERSAL_FRACTION * Y.shape[0]
    counts = remove_ancestors(Y, ancestry) @ is_informative.astype(np.intp)
    n_single, n_double = np.count_nonzero(counts <= 1), np.count_nonzero(counts == 2)
    return bool(n_single**2 / (2 * n_double + 1) > _MAX_UNCOVERED_RATIO * Y.shape[0])


@dataclass(frozen=True)
class CoverageModel:
    """`labeling_rate` is the fraction of the library's deserving photos that are tagged.

    `is_event` marks the keywords that belong to whole sessions, whatever a photo shows.
    `library_hashes` identifies the library's photos by `hash_photos`.
    """

    model: PositiveUnlabeledModel
    labeling_rate: float
    library_hashes: IndexArray
    is_event: BoolArray

    def correct(
        self, probabilities: FloatArray, X: FloatArray, captures: Captures, in_shoot: BoolArray
    ) -> FloatArray:
        """Return `probabilities` for untagged photos, which may deserve no keyword.

        `in_shoot` marks the photos from a shoot with tagged photos.
        """
        keywords = self.model.keywords
        conditional = probabilities[:, keywords]
        deserved = self.model.predict_proba(X)
        uncovered = np.prod(1 - deserved, axis=1, keepdims=True)
        # Bayes' rule: that the owner left a photo of the library untagged is evidence against
        # every keyword.
        in_library = np.isin(hash_photos(X, captures), self.library_hashes)
        rates = np.float32(self.labeling_rate) * in_library[:, None]
        corrected = deserved * (1 - rates) / (1 - rates + rates * uncovered)
        is_exempt = in_shoot[:, None] & self.is_event
        result = probabilities.copy()
        # The conditional probability is an upper bound. For a sole keyword it is trivially 1.
        bounds = conditional if len(keywords) > 1 else _MAX_SOLE_PROBABILITY + corrected / 100
        corrected = np.minimum(corrected, bounds)
        result[:, keywords] = np.where(is_exempt, conditional, corrected)
        return result


def hash_photos(X: FloatArray, captures: Captures) -> IndexArray:
    """Return the hash of each photo's directory, or of its vector if the directory is unknown."""
    hashes = captures.directories.copy()
    for row in np.flatnonzero(hashes == UNKNOWN):
        hashes[row] = zlib.crc32(X[row].tobytes())
    return hashes


def fit_coverage_model(
    X: FloatArray,
    Y: sparse.csr_array,
    weights: FloatArray,
    bursts: IndexArray,
    captures: Captures,
    name_vectors: FloatArray,
    library_hashes: IndexArray,
) -> CoverageModel | None:
    """Fit to a weighted sample. Return None if the untagged photos resemble the tagged ones."""
    keywords = np.unique(Y.indices).astype(np.intp)
    labels = Y[:, keywords].toarray()
    is_tagged = labels.any(axis=1)
    scorer, scores = fit_scorer(X, labels, bursts, name_vectors, keywords)
    moments, rate = compute_moments(scores, labels, weights, _LABELING_RATES, share_rate=True)
    offsets = np.interp(np.log(labels.sum(axis=0)), _MARGIN_LOG_COUNTS, _MARGIN_OFFSETS)
    model = PositiveUnlabeledModel(keywords, scorer, moments, offsets.astype(np.float32))
    is_event = _find_event_keywords(labels, scores[:, 0], captures.times)
    coverage_scores = -np.log1p(-model.evaluate_scores(scores, n_stds=0)).sum(axis=1)
    if len(keywords) > 1 and _compute_rank_sum_z(coverage_scores, is_tagged) < _MIN_SHIFT_Z:
        return None
    return CoverageModel(model, rate, library_hashes, is_event)


def _compute_rank_sum_z(values: FloatArray, mask: BoolArray) -> float:
    """Return the Mann-Whitney z statistic for `values` being higher within `mask` than outside."""
    inside, outside = values[mask], np.sort(values[~mask])
    ranks = [np.searchsorted(outside, inside, side) for side in ("left", "right")]
    auc = np.mean(ranks) / len(outside)
    return float((auc - 0.5) / np.sqrt((len(values) + 1) / (12 * len(inside) * len(outside))))


def _find_event_keywords(
    labels: FloatArray, scores: FloatArray, times: NDArray[np.float64]
) -> BoolArray:
    """Return a mask of the keywords that are concentrated in time but not in appearance.

    The neighbors in time of such a keyword's examples have it far more often than other photos do,
    and its examples score no higher than their untagged neighbors.
    """
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    is_close = np.diff(times[order]) <= SESSION_GAP_SECONDS
    earlier, later = order[:-1][is_close], order[1:][is_close]
    photos, neighbors = np.concatenate([earlier, later]), np.concatenate([later, earlier])
    neighbor_rates = (labels[photos] * labels[neighbors]).sum(axis=0) / (
        labels[photos].sum(axis=0) + 1
    )
    untagged_pairs = labels[photos] * ~labels[neighbors].any(axis=1, keepdims=True)
    n_pairs = untagged_pairs.sum(axis=0)
    gaps = (untagged_pairs * (scores[photos] - scores[neighbors])).sum(axis=0) / (n_pairs + 1)
    is_event: BoolArray = neighbor_rates >= _MIN_EVENT_CONCENTRATION * labels.mean(axis=0)
    is_event &= (n_pairs >= _MIN_EVENT_NEIGHBORS) & (gaps <= _MAX_EVENT_SCORE_GAP)
    return is_event
