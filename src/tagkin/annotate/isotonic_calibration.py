"""Isotonic calibration of a baseline's scores, which enables selection by precision."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from tagkin.annotate.keyword_model import Predictor
from tagkin.arrays.validation import BoolArray, FloatArray

_MIN_BIN_SIZE = 30
_BIN_GROWTH = 1.2


@dataclass(frozen=True)
class IsotonicCalibratedPredictor:
    """A predictor, and the piecewise linear map from its `scores` to held-out `precisions`."""

    predictor: Predictor
    scores: NDArray[np.float64]
    precisions: NDArray[np.float64]

    @classmethod
    def fit(cls, predictor: Predictor, held_out_scores: FloatArray, labels: BoolArray) -> Self:
        """Pool the scores of all keywords into bins, smallest at the top, and fit to the bins."""
        order = np.argsort(-held_out_scores, axis=None, kind="stable")
        starts = [0]
        while (start := max(starts[-1] + _MIN_BIN_SIZE, int(starts[-1] * _BIN_GROWTH))) < len(
            order
        ):
            starts.append(start)
        sizes = np.diff([*starts, len(order)])
        scores = np.add.reduceat(held_out_scores.ravel()[order], starts, dtype=np.float64) / sizes
        # A pseudocount of one false positive per bin keeps small bins below precision 1.
        precisions = np.add.reduceat(labels.ravel()[order], starts, dtype=np.float64) / (sizes + 1)
        precisions = isotonic_regression(precisions[::-1], weights=sizes[::-1]).x
        return cls(predictor, scores[::-1], precisions)

    def predict_proba(self, X: Any) -> FloatArray:
        """Return calibrated probabilities of shape `(n_photos, n_keywords)`."""
        probabilities = np.interp(self.predictor.predict_proba(X), self.scores, self.precisions)
        return np.asarray(probabilities, np.float32)
