"""Converts cosines between photo and text vectors to log odds, with one generic calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tagkin.annotate.hierarchy import compute_descendant_max
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import normalize_rows
from tagkin.keywords import get_leaf
from tagkin.lexicon.nouns import load_nouns
from tagkin.lexicon.senses import find_keyword_senses

# Logistic regression on `ConceptScorer.compute_features`. Precision saturates above the knot, so
# the slope there is fitted again on each data set, and the lower one is used.
# `benchmarks/builtin_vocabulary.py calibrate` prints these values.
_COEFFICIENTS = (0.693, 0.167, -0.481, 0.428, -0.037, -0.348, -0.531, 0.962, 0.521, 0.457, -6.719)
_UPPER_SLOPE = 0.712
CALIBRATION_KNOT = 0.0

_COSINE_SCALE = 100
_BACKGROUND_RANK = 20
# Without this bound, `person` would rank high on empty landscapes.
_MAX_LOG_FREQUENCY = 5.0
_MIN_COMMON_LOG_FREQUENCY = 1.5
_MAX_DESCENDANT_COUNT = 12


@dataclass(frozen=True)
class ConceptScorer:
    """Scores concepts by their text vectors. No parameter is fitted to a single concept.

    Attributes:
        text_vectors: Unit vectors, `(n_concepts, n_features)`.
        parents: The index of each concept's parent, which is a lower one, or -1.
        log_frequencies: The result of `compute_log_frequencies`.
        n_reference: The first `n_reference` concepts define a photo's score distribution, so that
            appending concepts changes no other concept's result.
    """

    text_vectors: FloatArray
    parents: IndexArray
    log_frequencies: FloatArray
    n_reference: int

    @cached_property
    def ancestry(self) -> sparse.csr_array:
        """An indicator matrix in which row `i` marks the ancestors of concept `i`."""
        size, children = len(self.parents), np.flatnonzero(self.parents >= 0)
        ones = np.ones(len(children), np.float32)
        step = sparse.csr_array((ones, (children, self.parents[children])), shape=(size, size))
        ancestry = level = step
        while (level := level @ step).nnz:
            ancestry = ancestry + level
        return ancestry

    def compute_logits(self, X: FloatArray) -> FloatArray:
        """Return the log odds that a person gives each concept, `(n_photos, n_concepts)`."""
        features, parent_leads = self.compute_features(X)
        logits = np.zeros((len(X), len(self.parents)), np.float32)
        for coefficient, feature in zip(_COEFFICIENTS, features, strict=True):
            logits += coefficient * feature
        logits += (_UPPER_SLOPE - 1) * np.maximum(logits - CALIBRATION_KNOT, 0)
        # The calibration data lacks rare kinds, so this bound is not fitted: `tropical beach` has
        # a probability below 0.5 if `beach` matches the photo better.
        np.minimum(logits, -parent_leads, out=logits, where=(parent_leads > 0) & ~self._is_common)
        return logits

    def compute_features(self, X: FloatArray) -> tuple[list[FloatArray], FloatArray]:
        """Return the calibration's features, and each parent's lead over its child's branch.

        All arrays are broadcastable to `(n_photos, n_concepts)`.
        """
        scores = _COSINE_SCALE * normalize_rows(X) @ self.text_vectors.T
        branch_scores = np.maximum(scores, compute_descendant_max(scores, self.ancestry))
        has_parent = self.parents >= 0
        parent_leads = np.maximum(scores[:, self.parents] - branch_scores, 0) * has_parent
        reference = scores[:, : self.n_reference]
        rank = min(_BACKGROUND_RANK, self.n_reference)
        features = [
            scores,
            branch_scores,
            (branch_scores[:, self.parents] - branch_scores) * has_parent,
            parent_leads * self._is_common,
            reference.max(axis=1, keepdims=True),
            np.partition(reference, -rank, axis=1)[:, [-rank]],
            reference.mean(axis=1, keepdims=True),
            np.log1p(np.minimum(self.ancestry.sum(axis=0), _MAX_DESCENDANT_COUNT)),
            self.log_frequencies,
            has_parent.astype(np.float32),
            np.ones(1, np.float32),
        ]
        return features, parent_leads

    @property
    def _is_common(self) -> BoolArray:
        return self.log_frequencies >= _MIN_COMMON_LOG_FREQUENCY


def compute_log_frequencies(keywords: Sequence[str]) -> FloatArray:
    """Return the log SemCor count of each English keyword's most frequent sense, or 0.

    A phrase gets 0, because WordNet would resolve it to its much more frequent head noun.
    """
    counts = load_nouns().compute_direct_counts()
    values = [
        1 if " " in get_leaf(keyword) else counts[find_keyword_senses(keyword)].max(initial=1)
        for keyword in keywords
    ]
    return np.asarray(np.minimum(np.log(values), _MAX_LOG_FREQUENCY), np.float32)
