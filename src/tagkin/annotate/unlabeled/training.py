"""Fits the positive-unlabeled models to a sample of the library."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.capture import Captures
from tagkin.annotate.projection import SphereProjection
from tagkin.annotate.shoots import find_bursts
from tagkin.annotate.unlabeled.coverage import (
    CoverageModel,
    fit_coverage_model,
    hash_photos,
)
from tagkin.annotate.unlabeled.periods import (
    REJECTION_TARGET,
    PeriodModel,
    estimate_logit_offset,
    fit_period_keywords,
)
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import sample_evenly

_SAMPLE_SIZE = 3000
_MAX_EXAMPLES_PER_KEYWORD = 50
_MAX_PERIOD_KEYWORDS = 256


@dataclass(frozen=True)
class UnlabeledTrainer:
    """All rows of the training matrices, tagged or not."""

    X: FloatArray
    Y: sparse.csr_array
    captures: Captures
    name_vectors: FloatArray

    def fit_coverage(self, examples: IndexArray, untagged: IndexArray) -> CoverageModel | None:
        """Fit the correction for a narrow vocabulary to these rows. See `fit_coverage_model`."""
        if not len(untagged):
            return None
        is_tagged, kinds = np.diff(self.Y.indptr) > 0, (untagged, examples)
        samples = [rows[sample_evenly(len(rows), _SAMPLE_SIZE)] for rows in kinds]
        rare_examples = examples[_sample_examples(self.Y[examples], count=1)]
        rows = np.unique(np.concatenate([*samples, rare_examples]))
        counts = np.bincount(is_tagged[rows], minlength=2)
        weights = (np.array(list(map(len, kinds))) / counts).astype(np.float32)
        return fit_coverage_model(
            self.X[rows],
            self.Y[rows],
            weights[is_tagged[rows].astype(np.intp)],
            self._find_bursts(rows),
            self.captures[rows],
            self.name_vectors,
            np.unique(hash_photos(self.X, self.captures)),
        )

    def fit_periods(
        self,
        has_period: BoolArray,
        end_times: NDArray[np.float64],
        rejected: sparse.csr_array,
        examples: IndexArray,
    ) -> PeriodModel | None:
        """Fit the most frequent keywords in `has_period`, or return None if there is none.

        `examples` are the fully labeled rows.
        """
        keywords = np.flatnonzero(has_period)
        if not len(keywords):
            return None
        counts = self.Y.sum(axis=0)[keywords]
        keywords = np.sort(keywords[np.argsort(-counts, kind="stable")[:_MAX_PERIOD_KEYWORDS]])
        background = sample_evenly(len(self.X), _SAMPLE_SIZE)
        count = int(np.clip(_SAMPLE_SIZE // (2 * len(keywords)), 12, _MAX_EXAMPLES_PER_KEYWORD))
        labeled = [_sample_examples(Y[:, keywords], count) for Y in (self.Y, rejected)]
        rows = np.union1d(background, np.concatenate(labeled))
        X, bursts = self.X[rows], self._find_bursts(rows)
        targets = self.Y[rows][:, keywords] + REJECTION_TARGET * rejected[rows][:, keywords]
        model = fit_period_keywords(X, targets.toarray(), bursts, self.name_vectors, keywords)[0]
        rows = examples[sample_evenly(len(examples), _SAMPLE_SIZE)]
        other_labels = sparse.csr_array(self.Y[rows].multiply(~has_period))
        offset = estimate_logit_offset(
            self.X[rows], other_labels, self._find_bursts(rows), self.name_vectors
        )
        model = replace(model, logit_offsets=model.logit_offsets + offset)
        return PeriodModel(model, end_times[keywords])

    def _find_bursts(self, rows: IndexArray) -> IndexArray:
        vectors = SphereProjection.fit(self.X, rows).transform(self.X[rows])
        return find_bursts(vectors.__getitem__, None, self.captures.times[rows])


def _sample_examples(Y: sparse.csr_array, count: int) -> IndexArray:
    """Return up to `count` rows for each column of `Y`."""
    columns = Y.tocsc()
    examples = np.split(columns.indices, columns.indptr[1:-1])
    return np.concatenate([rows[sample_evenly(len(rows), count)] for rows in examples])
