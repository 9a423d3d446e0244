"""Baseline: zero-shot classification by the text embeddings of keyword names."""

from typing import Any, Self

from tagkin.annotate.base import Annotator
from tagkin.arrays.validation import FloatArray, check_vectors
from tagkin.arrays.vectors import normalize_rows, sigmoid
from tagkin.errors import InputError

# Matching photo and text embeddings have a cosine of about 0.1. These constants map cosines to (0,
# 1) monotonically.
_MATCH_COSINE = 0.1
_LOGIT_SCALE = 100.0


class ZeroShotAnnotator(Annotator):
    """Ranks keywords by the cosine between a photo's vector and their names' vectors.

    It uses no training photos, so its scores are not calibrated.
    """

    def fit(
        self,
        X: Any = None,
        Y: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        keywords: Any = None,
        rejections: Any = None,
        name_vectors: Any = None,
    ) -> Self:
        """Store `name_vectors`, `(n_keywords, n_features)`. The other arguments are ignored."""
        if name_vectors is None:
            raise InputError(
                "The zero-shot method needs the keywords' name vectors, but name_vectors is None.",
                remedy="Use features that have a text encoder, or another method.",
            )
        self.name_vectors_ = normalize_rows(check_vectors(name_vectors, name="name_vectors"))
        self.n_features_in_ = self.name_vectors_.shape[1]
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """Return scores in (0, 1) that increase with the cosine, `(n_photos, n_keywords)`."""
        cosines = normalize_rows(self._check_predict_input(X)) @ self.name_vectors_.T
        return sigmoid(_LOGIT_SCALE * (cosines - _MATCH_COSINE))
