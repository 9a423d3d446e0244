"""Baseline: one-versus-rest logistic regression with balanced class weights."""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from tagkin.annotate.base import Annotator
from tagkin.arrays.threads import limit_to_one_thread
from tagkin.arrays.validation import (
    FloatArray,
    check_indicator,
    check_optional_indicator,
    check_vectors,
    find_tagged_rows,
)
from tagkin.arrays.vectors import normalize_rows, sigmoid

_CONSTANT_LABEL_LOGIT = 30.0


class LogisticAnnotator(Annotator):
    """One class-balanced `LogisticRegression` per keyword, on L2-normalized vectors.

    Balancing inflates the probabilities of rare keywords, so the output is not calibrated.
    """

    def __init__(self, C: float = 10.0) -> None:
        self.C = C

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
        """Fit to the tagged photos and `rejections`. The other keyword arguments are ignored."""
        X = normalize_rows(check_vectors(X))
        Y = check_indicator(Y, len(X))
        rejected = check_optional_indicator(rejections, Y.shape, "rejections").tocsc()
        tagged, columns = find_tagged_rows(Y), Y.tocsc()
        self.coef_ = np.zeros((Y.shape[1], X.shape[1]), dtype=np.float32)
        self.intercept_ = np.zeros(Y.shape[1], dtype=np.float32)
        # The thread pools of NumPy and SciPy contend, which slows these fits tenfold.
        with limit_to_one_thread():
            for keyword in range(Y.shape[1]):
                rows = np.union1d(tagged, rejected[:, [keyword]].indices)
                labels = np.isin(rows, columns[:, [keyword]].indices)
                if labels.all() or not labels.any():
                    self.intercept_[keyword] = (
                        _CONSTANT_LABEL_LOGIT if labels.all() else -_CONSTANT_LABEL_LOGIT
                    )
                    continue
                regression = LogisticRegression(class_weight="balanced", max_iter=1000)
                # Uniform sample weights are equivalent to `C`, whose name varies between
                # scikit-learn releases.
                weights = np.full(len(rows), self.C)
                regression.fit(X if len(rows) == len(X) else X[rows], labels, sample_weight=weights)
                self.coef_[keyword] = regression.coef_[0]
                self.intercept_[keyword] = regression.intercept_[0]
        self.n_features_in_ = X.shape[1]
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """Return uncalibrated probabilities of shape `(n_photos, n_keywords)`."""
        return sigmoid(
            normalize_rows(self._check_predict_input(X)) @ self.coef_.T + self.intercept_
        )
