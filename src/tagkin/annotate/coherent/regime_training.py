"""Fits the calibration of all regimes, and measures what predicts each keyword."""

from dataclasses import dataclass, replace

import numpy as np

from tagkin.annotate.coherent.calibration import Calibrator
from tagkin.annotate.coherent.calibration_set import CalibrationSet, sample_calibration_sets
from tagkin.annotate.coherent.calibration_training import fit_calibrator, fit_novelty_model
from tagkin.annotate.coherent.cross_validation import LeaveOneGroupOutPredictor
from tagkin.annotate.coherent.keyword_screening import compute_keyword_caps, judge_keywords
from tagkin.annotate.coherent.regime_calibration import RegimeCalibration
from tagkin.annotate.context.capture import UNKNOWN
from tagkin.annotate.context.features import SOURCES
from tagkin.annotate.context.index import ContextIndex
from tagkin.annotate.context.regimes import (
    NEW_SHOOT_REGIMES,
    TIMED_REGIMES,
    UNTIMED_REGIMES,
    Regime,
)
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray

_MIN_DIRECTORIES = 2
_MIN_HELD_OUT_PHOTOS = 8
# Each regime uses the first of its own and these calibrations that has enough held-out photos, or
# else the last one.
_SUBSTITUTES: dict[Regime, tuple[int, ...]] = {
    Regime.TAGGED_DIRECTORY: (Regime.SEEN_SHOOT,),
    Regime.TAGGED_SESSION: (Regime.UNTAGGED_SESSION, Regime.OLDER_SHOOT, UNKNOWN),
    Regime.UNTAGGED_SESSION: (Regime.OLDER_SHOOT, Regime.LATER_SHOOT, UNKNOWN),
    Regime.OLDER_SHOOT: (Regime.LATER_SHOOT, Regime.NEW_SHOOT),
    Regime.LATER_SHOOT: (Regime.OLDER_SHOOT, Regime.NEW_SHOOT),
}
_SKILL_PSEUDOCOUNT = 2.0


@dataclass(frozen=True)
class CalibrationResult:
    """`withheld` marks the keywords that are unpredictable in every regime that could judge them.

    `source_skills`, `(n_keywords, n_sources)`, are held-out Brier skill scores in tagged shoots.
    """

    calibration: RegimeCalibration
    withheld: BoolArray
    source_skills: FloatArray


def calibrate_regimes(
    predictor: LeaveOneGroupOutPredictor,
    index: ContextIndex,
    X: FloatArray,
    rng: np.random.Generator,
    *,
    is_visual: BoolArray,
    requires_skill: bool,
) -> CalibrationResult:
    """Cross-validate in each regime and fit the calibrators. See `judge_keywords` for the flags."""
    examples = predictor.examples
    directory_hashes = np.unique(index.captures.directories)
    if not examples.has_real_shoots or len(directory_hashes) < _MIN_DIRECTORIES:
        directory_hashes = directory_hashes[:0]
    untimed_set, timed_set = sample_calibration_sets(
        predictor, index, X, rng, use_directories=len(directory_hashes) > 0
    )
    all_verdicts = []

    def fit_regimes(pairs: CalibrationSet, regimes: tuple[Regime, ...]) -> Calibrator:
        calibrator = fit_calibrator(pairs, regimes, examples, is_visual, rng)
        caps = calibrator.keyword_caps.copy()
        for output, regime in enumerate(regimes):
            verdicts = judge_keywords(pairs, regime, is_visual, requires_skill=requires_skill)
            if regime == Regime.NEW_SHOOT and not examples.has_real_shoots:
                continue
            all_verdicts.append(verdicts)
            shoot_counts = predictor.ridge_model.shoot_counts
            regime_caps = compute_keyword_caps(regime, verdicts, is_visual, shoot_counts)
            np.minimum(caps[output], regime_caps, out=caps[output])
        return replace(calibrator, keyword_caps=caps)

    sets = [untimed_set] if timed_set is None else [untimed_set, timed_set]
    calibration = RegimeCalibration(
        untimed=fit_regimes(untimed_set, UNTIMED_REGIMES),
        timed=None if timed_set is None else fit_regimes(timed_set, TIMED_REGIMES),
        substitutes=_choose_substitutes(np.concatenate([pairs.photo_regimes for pairs in sets])),
        novelty=fit_novelty_model(untimed_set),
        directory_hashes=directory_hashes,
    )
    withheld = (np.min(all_verdicts, axis=0) < 0) & (np.max(all_verdicts, axis=0) <= 0)
    base_rates = predictor.ridge_model.keyword_counts / examples.weights.sum()
    return CalibrationResult(calibration, withheld, _measure_source_skills(sets[-1], base_rates))


def _choose_substitutes(photo_regimes: IndexArray) -> IndexArray:
    counts = np.bincount(photo_regimes, minlength=len(Regime))
    substitutes = []
    for regime in Regime:
        *preferred, last = regime, *_SUBSTITUTES.get(regime, ())
        substitutes.append(next((r for r in preferred if counts[r] >= _MIN_HELD_OUT_PHOTOS), last))
    return np.array(substitutes, dtype=np.intp)


def _measure_source_skills(pairs: CalibrationSet, base_rates: FloatArray) -> FloatArray:
    """Return by what fraction each source alone lowers the squared error of the base rate."""
    weights = pairs.weights * ~np.isin(pairs.regimes, NEW_SHOOT_REGIMES)
    baseline = base_rates[pairs.keywords]

    def sum_errors(estimates: FloatArray) -> FloatArray:
        errors = weights * (pairs.labels - np.where(np.isnan(estimates), baseline, estimates)) ** 2
        return np.bincount(pairs.keywords, errors, len(base_rates)).astype(np.float32)

    errors = np.column_stack([sum_errors(pairs.source_rates[:, i]) for i in range(len(SOURCES))])
    baseline_errors = sum_errors(baseline)[:, None]
    gains: FloatArray = np.maximum(baseline_errors - errors, 0)
    return gains / (baseline_errors + np.float32(_SKILL_PSEUDOCOUNT))
