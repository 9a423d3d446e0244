"""The scikit-learn base class of all annotators."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import average_precision_score
from sklearn.utils.validation import check_is_fitted

from tagkin.arrays.validation import FloatArray, check_indicator, check_vectors, find_tagged_rows


class Annotator(BaseEstimator):  # type: ignore[misc]
    """Base class. Subclasses implement `predict_proba`, and `fit`, which sets `n_features_in_`."""

    n_features_in_: int

    def predict_proba(self, X: Any) -> FloatArray:
        """Return keyword probabilities of shape `(n_photos, n_keywords)`."""
        raise NotImplementedError

    def predict(self, X: Any) -> Any:
        """Return 1 where the probability exceeds 0.5. See `selection` for other decision rules."""
        return (self.predict_proba(X) > 0.5).astype(np.int8)

    def score(self, X: Any, Y: Any) -> float:
        """Return the mean average precision over the tagged photos and the keywords that occur."""
        probabilities = self.predict_proba(X)
        labels = check_indicator(Y, len(probabilities), n_keywords=probabilities.shape[1])
        submatrix = np.ix_(find_tagged_rows(labels), np.unique(labels.indices))
        return float(average_precision_score(labels.toarray()[submatrix], probabilities[submatrix]))

    def _check_predict_input(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        return check_vectors(X, n_features=self.n_features_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags
