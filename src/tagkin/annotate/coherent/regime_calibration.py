"""Chooses the calibration that applies to each photo."""

from dataclasses import dataclass, replace

import numpy as np

from tagkin.annotate.coherent.calibration import Calibrator
from tagkin.annotate.coherent.calibration_features import CalibrationFeatures
from tagkin.annotate.coherent.novelty import NoveltyModel
from tagkin.annotate.context.capture import UNKNOWN, Captures
from tagkin.annotate.context.index import ContextIndex
from tagkin.annotate.context.regimes import (
    TAGGED_SHOOT_REGIMES,
    TIMED_REGIMES,
    UNTIMED_REGIMES,
    Regime,
)
from tagkin.arrays.validation import FloatArray, IndexArray

_CHANGE_PROBABILITY = 0.07


@dataclass(frozen=True)
class RegimeCalibration:
    """The calibrators for photos without and with a usable time.

    `substitutes` maps each regime to the one whose calibration it uses, which differs if it had too
    few held-out photos. `UNKNOWN` there means that the time is ignored. `directory_hashes`
    identifies the training directories, and is empty if they are not shoots.
    """

    untimed: Calibrator
    timed: Calibrator | None
    substitutes: IndexArray
    novelty: NoveltyModel
    directory_hashes: IndexArray

    def assign_regimes(
        self, captures: Captures, index: ContextIndex
    ) -> tuple[IndexArray, IndexArray]:
        """Return each photo's regime, and the regime whose calibration applies to it.

        `SEEN_SHOOT` means that neither the time nor the directory decides.
        """
        untimed = np.full(len(captures), Regime.SEEN_SHOOT)
        if len(self.directory_hashes):
            untimed[captures.directories != UNKNOWN] = Regime.NEW_SHOOT
            untimed[np.isin(captures.directories, self.directory_hashes)] = Regime.TAGGED_DIRECTORY
        timed = index.assign_regimes(captures)[0]
        substitutes = np.append(self.substitutes, UNKNOWN)[timed]
        return (
            np.where(timed == UNKNOWN, untimed, timed),
            np.where(substitutes == UNKNOWN, self.substitutes[untimed], substitutes),
        )

    def predict_proba(
        self,
        features: CalibrationFeatures,
        captures: Captures,
        index: ContextIndex,
        seen_weights: FloatArray,
    ) -> FloatArray:
        """Return probabilities, with the context that `index` gives for `captures`.

        `seen_weights` is each photo's probability of a seen shoot, for the undecided photos.
        """
        regimes, applied = self.assign_regimes(captures, index)
        weights = (applied[:, None] == np.arange(len(Regime))).astype(np.float32)
        is_undecided = applied == Regime.SEEN_SHOOT
        weights[is_undecided, Regime.SEEN_SHOOT] = seen_weights[is_undecided]
        weights[is_undecided, Regime.NEW_SHOOT] = 1 - seen_weights[is_undecided]
        untimed_weights, timed_weights = np.hsplit(weights, [len(UNTIMED_REGIMES)])
        probabilities = np.zeros_like(features.scores)
        if self.timed is not None and timed_weights.any():
            context = index.compute_features(captures)
            context = context.drop_session_kernels(regimes != applied)
            # After the last tagged photo, the shoot or the owner's habits may have changed unseen.
            is_extrapolated = np.isin(applied, TAGGED_SHOOT_REGIMES) & context.follows_all_examples
            later_output = TIMED_REGIMES.index(Regime.LATER_SHOOT)
            timed_weights[is_extrapolated] *= 1 - _CHANGE_PROBABILITY
            timed_weights[is_extrapolated, later_output] = _CHANGE_PROBABILITY
            probabilities += self.timed.predict_proba(features, context, timed_weights)
        if untimed_weights.any():
            untimed = replace(
                captures,
                times=np.full(len(captures), np.nan),
                directories=np.where(
                    applied == Regime.TAGGED_DIRECTORY, captures.directories, UNKNOWN
                ),
            )
            context = index.compute_features(untimed)
            probabilities += self.untimed.predict_proba(features, context, untimed_weights)
        # A photo from a tagged shoot gets that shoot's keywords, however unusual it looks.
        inlier_weights = self.novelty.compute_inlier_weights(features.nearest_distances)
        probabilities *= np.maximum(inlier_weights, np.isin(applied, TAGGED_SHOOT_REGIMES))[:, None]
        return probabilities
