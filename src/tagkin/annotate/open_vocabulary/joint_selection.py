"""Keeps near-synonyms and clashes apart, and prefers the most specific probable keyword."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tagkin.annotate.coherence import Coherence
from tagkin.annotate.hierarchy import compute_descendant_max
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks, normalize_rows

# The cosine distance of centered text vectors below which two keywords are near-synonyms.
_MAX_SYNONYM_DISTANCE = 0.3
# The distance below which two kinds of one thing, such as `yak` and `ox`, are rival guesses.
_MAX_LOOKALIKE_DISTANCE = 0.55
# Puts a suppressed keyword below `MIN_CANDIDATE_PROBABILITY`.
_SUPPRESSION_FACTOR = 0.05
# A keyword replaces its ancestor if it has at least this fraction of the ancestor's probability.
_MIN_DESCENDANT_RATIO = 0.5
_REPLACED_ANCESTOR_FACTOR = 1e-6


class SpecificCoherence(Coherence):
    """Ranks by probability, with an ancestor after all others if a descendant can replace it."""

    def select_keywords(
        self, probabilities: FloatArray, count: int, ancestry: sparse.csr_array
    ) -> IndexArray:
        """See `Coherence.select_keywords`."""
        descendant_max = compute_descendant_max(probabilities, ancestry)
        is_replaced = descendant_max >= _MIN_DESCENDANT_RATIO * probabilities
        factors = np.where(is_replaced, np.float32(_REPLACED_ANCESTOR_FACTOR), np.float32(1))
        return super().select_keywords(probabilities * factors, count, ancestry)


def find_conflicts(
    centered_vectors: FloatArray,
    exclusive_groups: Sequence[str],
    lookalike_groups: Sequence[str],
    compatible: sparse.csr_array,
) -> sparse.csr_array:
    """Return the symmetric indicator matrix of the keyword pairs that one photo should not have.

    Two keywords conflict if their `centered_vectors` are close, if they are fairly close and in
    one lookalike group, or if they are in one exclusive group. The group `""` is no group. A pair
    that `compatible` marks, in either order, never conflicts.
    """
    vectors, blocks = normalize_rows(centered_vectors), []
    exclusive, lookalike = _encode_groups(exclusive_groups), _encode_groups(lookalike_groups)
    for block in iter_blocks(len(vectors), 256):
        distances = 1 - vectors[block] @ vectors.T
        is_conflict = (
            (distances < _MAX_SYNONYM_DISTANCE)
            | ((distances < _MAX_LOOKALIKE_DISTANCE) & (lookalike[block, None] == lookalike))
            | (exclusive[block, None] == exclusive)
        )
        blocks.append(sparse.csr_array(is_conflict))
    conflicts = sparse.vstack(blocks)
    exempt = (compatible + compatible.T + sparse.eye_array(len(vectors))).astype(bool)
    return sparse.csr_array(conflicts > exempt, dtype=np.float32)


def compute_suppression(priorities: FloatArray, conflicts: sparse.csr_array) -> FloatArray:
    """Return factors for non-maximum suppression: 1 unless a conflicting keyword has priority."""
    # Synonyms of one concept have equal probabilities; the first column wins.
    priorities = priorities * np.linspace(1, 0.99, priorities.shape[1], dtype=np.float32)
    is_suppressed = compute_descendant_max(priorities, conflicts) > priorities
    return np.where(is_suppressed, np.float32(_SUPPRESSION_FACTOR), np.float32(1))


def _encode_groups(groups: Sequence[str]) -> IndexArray:
    """Return a code per item; each item without a group gets a code of its own."""
    codes = np.unique(groups, return_inverse=True)[1]
    return np.where(np.array(groups) == "", -1 - np.arange(len(groups)), codes)
