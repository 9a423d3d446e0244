"""The models that `evaluate` fits, cached so that a repeated evaluation fits nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tagkin.annotate.keyword_model import Block, KeywordModel, PredictorAdapter
from tagkin.arrays.context import PhotoContext
from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import iter_blocks
from tagkin.catalog.results import Arrays, hash_arrays
from tagkin.learning.fitted_model import FittedModel


@dataclass(frozen=True)
class SplitModel:
    """The model of one split. `slot` names the split, which has its own entry in the cache.

    A model that has an array representation is cached itself; of any other, the test scores are.
    With `slot=None`, `fitted` is the workspace's own model, and is used as it is.
    """

    fitted: FittedModel
    slot: str | None

    @cached_property
    def keyword_model(self) -> KeywordModel:
        """The model that ranks keywords."""
        fitted = self.fitted
        if self.slot is None:
            return fitted.keyword_model
        if fitted.spec.model_class is None:
            return self._cache_scores("scores", lambda: fitted.keyword_model)
        arrays = self._get_or_compute("model", None, lambda: fitted.keyword_model.to_arrays())
        return fitted.spec.load_model(arrays)

    @cached_property
    def calibrated_model(self) -> KeywordModel:
        """The model for selection by precision."""
        if self.fitted.spec.is_calibrated:
            return self.keyword_model
        return self._cache_scores("probabilities", lambda: self.fitted.calibrated_model)

    def _cache_scores(self, kind: str, fit_model: Callable[[], KeywordModel]) -> KeywordModel:
        def predict_scores(X: FloatArray) -> Arrays:
            blocks = fit_model().predict_blocks(X, PhotoContext.from_arrays(len(X)))
            return {"scores": np.vstack([block for _, block in blocks])}

        def get_scores(X: FloatArray) -> FloatArray:
            return self._get_or_compute(kind, hash_arrays(X), lambda: predict_scores(X))["scores"]

        return _BatchAdapter(_FunctionPredictor(get_scores))

    def _get_or_compute(self, kind: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
        fitted = self.fitted
        assert fitted.training is not None
        return fitted.training.workspace.get_or_compute(
            f"evaluation-{kind}",
            (fitted.key, key),
            compute,
            variant=(fitted.method, fitted.features, self.slot),
        )


@dataclass(frozen=True)
class _FunctionPredictor:
    function: Callable[[FloatArray], FloatArray]

    def predict_proba(self, X: Any) -> FloatArray:
        return self.function(X)


class _BatchAdapter(PredictorAdapter):
    """Calls its predictor once for all rows, so that they share one cache entry."""

    def predict_blocks(
        self, X: Any, context: PhotoContext, *, known: Any = None, use_batch_prior: bool = True
    ) -> Iterator[Block]:
        scores = self.predictor.predict_proba(X)
        for block in iter_blocks(len(X)):
            yield np.arange(block.start, block.stop), scores[block]
