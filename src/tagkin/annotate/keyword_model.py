"""The interface of a fitted model, and its adapter for plain scikit-learn estimators."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.coherence import Coherence
from tagkin.arrays.context import PhotoContext
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks
from tagkin.errors import ModelError

type Block = tuple[IndexArray, FloatArray]
"""Row indices, and their probabilities of shape `(len(rows), n_keywords)`."""


@runtime_checkable
class KeywordModel(Protocol):
    """A fitted model from photo vectors and context to keyword probabilities."""

    @property
    def withheld_keywords(self) -> BoolArray | None:
        """Mask of the keywords with low held-out precision, or None if it was not measured."""

    @property
    def excluded_keywords(self) -> BoolArray | None:
        """Mask of the keywords never selected by precision, including the withheld ones."""

    @property
    def coherence(self) -> Coherence | None:
        """The keyword co-occurrence statistics, or None to select by probability alone."""

    def predict_blocks(
        self, X: Any, context: PhotoContext, *, known: Any = None, use_batch_prior: bool = True
    ) -> Iterator[Block]:
        """Yield row indices of `X` and their probabilities, until all rows are covered.

        `known` marks the keywords that the photos already have. `use_batch_prior` estimates the
        fraction of new shoots in each directory where the context does not show it, which selection
        by precision requires. Photos in different directories never affect each other.
        """

    def find_evidence(self, X: Any, photos: Any, keywords: Any, *, count: int = 3) -> IndexArray:
        """Return `count` supporting training rows per (photo, keyword) pair, padded with -1."""

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the model as named numeric arrays, or raise `ModelError` if it has none."""


@dataclass(frozen=True)
class Evidence:
    """The support for (photo, keyword) pairs, with one entry per pair.

    Each of `kinds` is `pixels`, `time`, `location`, `directory`, `camera` or `gazetteer`. `rows`
    are the supporting training rows, nearest first and padded with -1. `distances` reach the
    farthest of them, in seconds for `time` and in kilometers for `location`.
    """

    kinds: list[str]
    rows: IndexArray
    distances: NDArray[np.float64]


@runtime_checkable
class ExplainingModel(Protocol):
    """A model whose evidence can come from the context."""

    def explain(
        self, X: Any, context: PhotoContext, photos: Any, keywords: Any, *, count: int = 3
    ) -> Evidence:
        """Return up to `count` supporting training rows per (photo, keyword) pair."""


@runtime_checkable
class ContextModel(KeywordModel, ExplainingModel, Protocol):
    """A `KeywordModel` that reports how it uses the context."""

    @property
    def source_skills(self) -> FloatArray:
        """The held-out skill of each of `SOURCES` alone, `(n_keywords, n_sources)`, in [0, 1]."""

    def assign_regimes(self, context: PhotoContext) -> IndexArray:
        """Return each photo's `Regime`."""


class Predictor(Protocol):
    """A fitted multi-label classifier."""

    def predict_proba(self, X: Any) -> FloatArray:
        """Return scores in [0, 1] of shape `(n_photos, n_keywords)`."""


@runtime_checkable
class KeywordModelEstimator(Protocol):
    """A fitted estimator that keeps its `KeywordModel` in `model_`."""

    model_: KeywordModel


@dataclass(frozen=True)
class PredictorAdapter:
    """The `KeywordModel` of a classifier that has only `predict_proba`."""

    predictor: Predictor
    withheld_keywords: None = None
    excluded_keywords: None = None
    coherence: None = None

    def predict_blocks(
        self, X: Any, context: PhotoContext, *, known: Any = None, use_batch_prior: bool = True
    ) -> Iterator[Block]:
        """Yield the predictor's output in blocks. It depends only on `X`."""
        for block in iter_blocks(len(X)):
            yield np.arange(block.start, block.stop), self.predictor.predict_proba(X[block])

    def find_evidence(self, X: Any, photos: Any, keywords: Any, *, count: int = 3) -> IndexArray:
        """Return only padding, because the predictor does not index its training photos."""
        return np.full((len(photos), count), -1)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Raise `ModelError`, because the predictor has no array representation."""
        raise ModelError(
            f"A {type(self.predictor).__name__} cannot be saved.", remedy="Use the default method."
        )


def to_keyword_model(annotator: KeywordModel | Predictor) -> KeywordModel:
    """Return `annotator` itself, its `model_`, or an adapter for its `predict_proba`."""
    if isinstance(annotator, KeywordModel):
        return annotator
    if isinstance(annotator, KeywordModelEstimator) and isinstance(annotator.model_, KeywordModel):
        return annotator.model_
    return PredictorAdapter(annotator)


def explain_pairs(
    model: KeywordModel, X: Any, context: PhotoContext, photos: Any, keywords: Any, *, count: int
) -> Evidence:
    """Return `ExplainingModel.explain`, or for any other model its evidence from the pixels."""
    if isinstance(model, ExplainingModel):
        return model.explain(X, context, photos, keywords, count=count)
    rows = model.find_evidence(X, photos, keywords, count=count)
    return Evidence(["pixels"] * len(rows), rows, np.zeros(len(rows)))
