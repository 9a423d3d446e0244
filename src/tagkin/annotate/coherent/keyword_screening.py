"""Limits the probabilities of keywords that held-out photos show to be unpredictable."""

import numpy as np

from tagkin.annotate.coherent.calibration_set import CalibrationSet
from tagkin.annotate.coherent.mlp import compute_prior_logits
from tagkin.annotate.coherent.ridge_model import RidgeModel
from tagkin.annotate.context.regimes import Regime
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import group_indices

# Below 0.5, so that selection by precision skips the keyword and `top` can still rank it.
_UNPREDICTABLE_CAP = 0.45
_MIN_HELD_OUT_POSITIVES = 8
# The minimum of `(precision - prevalence) / (1 - prevalence)` on a keyword's top predictions.
_MIN_SKILL_SCORE = 0.35
# A keyword with this precision is usable without skill, such as one that most photos have.
_SUFFICIENT_PRECISION = 0.6
# A keyword describes visible content if its examples' name z-scores exceed the other photos' by
# this much on average.
_MIN_VISUAL_NAME_CONTRAST = 1.0
_MAX_CONTRAST_PREVALENCE = 0.6


def find_visual_keywords(ridge_model: RidgeModel, n_bursts: int) -> BoolArray:
    """Return a mask of the keywords whose name describes their examples."""
    counts = ridge_model.keyword_counts
    other_fractions = 1 - np.minimum(counts / n_bursts, _MAX_CONTRAST_PREVALENCE)
    min_sums = _MIN_VISUAL_NAME_CONTRAST * counts * other_fractions
    return np.asarray(ridge_model.name_score_sums > min_sums)


def compute_keyword_caps(
    regime: Regime, verdicts: IndexArray, is_visual: BoolArray, shoot_counts: FloatArray
) -> FloatArray:
    """Return each keyword's highest probability in `regime`, given `judge_keywords`' `verdicts`.

    On a shoot that times show to be new, a keyword that is not visual is also capped by the rule of
    succession: one that `n` shoots have gets just under `n / (n + 1)`.
    """
    caps = np.where(verdicts < 0, _UNPREDICTABLE_CAP, 1)
    if regime in (Regime.OLDER_SHOOT, Regime.LATER_SHOOT):
        caps = np.minimum(caps, np.where(is_visual, 1, shoot_counts / (shoot_counts + 1.05)))
    return caps.astype(np.float32)


def judge_keywords(
    pairs: CalibrationSet, regime: Regime, is_visual: BoolArray, *, requires_skill: bool
) -> IndexArray:
    """Return 1 for the keywords that are predictable in `regime`, -1 if not, and 0 if unknown.

    A keyword is predictable if it `is_visual`, or if its held-out precision at k is high enough. k
    is half its number of positives, and pairs are ranked by `compute_prior_logits`. With
    `requires_skill`, a keyword that most photos have must still beat its prevalence.
    """
    n_keywords = len(is_visual)
    verdicts = np.zeros(n_keywords, dtype=np.intp)
    positives = np.bincount(pairs.keywords, pairs.labels * (pairs.regimes == regime), n_keywords)
    ranked_pairs = np.flatnonzero(
        (pairs.regimes == regime) & (positives[pairs.keywords] >= _MIN_HELD_OUT_POSITIVES)
    )
    ranked_pairs = ranked_pairs[
        np.argsort(-compute_prior_logits(pairs.features[ranked_pairs]), kind="stable")
    ]
    n_photos = np.count_nonzero(pairs.photo_regimes == regime)
    for indices in group_indices(pairs.keywords[ranked_pairs]):
        keyword_pairs = ranked_pairs[indices]
        keyword = pairs.keywords[keyword_pairs[0]]
        totals = np.cumsum(pairs.weights[keyword_pairs])
        cutoff = min(int(np.searchsorted(totals, positives[keyword] / 2)), len(totals) - 1)
        precision = pairs.labels[keyword_pairs[: cutoff + 1]].sum() / totals[cutoff]
        prevalence = positives[keyword] / n_photos
        is_skillful = precision > prevalence + _MIN_SKILL_SCORE * (1 - prevalence)
        is_sufficient = precision >= _SUFFICIENT_PRECISION and not requires_skill
        verdicts[keyword] = 1 if is_skillful or is_sufficient else -1
    verdicts[is_visual] = 1
    return verdicts
