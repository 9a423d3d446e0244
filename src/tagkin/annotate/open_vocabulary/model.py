"""A `KeywordModel` that mixes corrected zero-shot probabilities with a learned model's."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.coherence import Coherence
from tagkin.annotate.keyword_model import Block, ContextModel, Evidence, KeywordModel
from tagkin.annotate.open_vocabulary.feedback import FeedbackCorrection
from tagkin.annotate.open_vocabulary.joint_selection import SpecificCoherence, compute_suppression
from tagkin.annotate.open_vocabulary.scoring import ConceptScorer
from tagkin.arrays.context import PhotoContext
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks, sigmoid
from tagkin.errors import ModelError

type Arrays = dict[str, NDArray[Any]]

_KEY_PREFIX = "open_vocabulary."
_BLOCK_SIZE = 512
# Both components err low, so the prior's weight decays faster where it is the lower one.
_LOW_PRIOR_EXPONENT = 3
# In a conflict, a keyword that the user has given wins unless the other is this much more probable.
_USED_KEYWORD_PRIORITY = 1.5


@dataclass(frozen=True)
class OpenVocabularyModel:
    """Each array has an item per keyword. `learned` predicts the first `n_learned` keywords.

    Attributes:
        scorer: The zero-shot prior.
        concept_indices: The keyword's concept in `scorer`, or -1 if it has no prior.
        correction: The effect of the user's decisions on the prior.
        conflicts: The result of `find_conflicts`.
        learned_weights: The weight of `learned` in the mixture: positive if it has examples.
        uncalibrated: The keywords that are selected only by rank.
    """

    scorer: ConceptScorer
    concept_indices: IndexArray
    correction: FeedbackCorrection
    conflicts: sparse.csr_array
    learned_weights: FloatArray
    uncalibrated: BoolArray
    learned: KeywordModel | None
    n_learned: int

    @property
    def withheld_keywords(self) -> BoolArray:
        """Mask of the keywords that `learned` withholds and that depend mostly on it."""
        return self._extend_mask(self.learned.withheld_keywords if self.learned else None)

    @property
    def excluded_keywords(self) -> BoolArray:
        """Mask of the keywords never selected by precision."""
        learned_mask = self.learned.excluded_keywords if self.learned else None
        return self.uncalibrated | self._extend_mask(learned_mask)

    @cached_property
    def coherence(self) -> Coherence:
        """The rule for selection by rank. A level without a concept is never selected."""
        no_photos = sparse.csr_array((0, len(self.concept_indices)), dtype=np.float32)
        return SpecificCoherence.fit(no_photos, is_ancestor_only=self.concept_indices < 0)

    def predict_blocks(
        self, X: Any, context: PhotoContext, *, known: Any = None, use_batch_prior: bool = True
    ) -> Iterator[Block]:
        """See `KeywordModel.predict_blocks`."""
        known = None if known is None else sparse.csr_array(known)
        if self.learned is None:
            blocks: Iterator[Block] = iter([(np.arange(len(X)), np.empty((len(X), 0), np.float32))])
        else:
            learned_known = None if known is None else known[:, : self.n_learned]
            blocks = self.learned.predict_blocks(
                X, context, known=learned_known, use_batch_prior=use_batch_prior
            )
        return self.mix_blocks(blocks, X, known)

    def mix_blocks(
        self, learned_blocks: Iterator[Block], X: FloatArray, known: sparse.csr_array | None
    ) -> Iterator[Block]:
        """Yield the probabilities of all keywords, given those of `learned` for rows of `X`."""
        weights = self.learned_weights
        for learned_rows, learned_block in learned_blocks:
            for block in iter_blocks(len(learned_rows), _BLOCK_SIZE):
                rows = learned_rows[block]
                logits = self.scorer.compute_logits(X[rows])[:, self.concept_indices]
                prior = sigmoid(logits + self.correction.compute_correction(X[rows]))
                learned = np.zeros_like(prior)
                learned[:, : self.n_learned] = learned_block[block]
                prior_weights = np.where(
                    learned > prior, (1 - weights) ** _LOW_PRIOR_EXPONENT, 1 - weights
                )
                prior *= prior_weights * (self.concept_indices >= 0)
                learned *= 1 - prior_weights
                priorities = prior + learned
                priorities[:, weights > 0] *= _USED_KEYWORD_PRIORITY
                if known is not None:
                    priorities[known[rows].nonzero()] = np.inf
                yield rows, learned + prior * compute_suppression(priorities, self.conflicts)

    def find_evidence(self, X: Any, photos: Any, keywords: Any, *, count: int = 3) -> IndexArray:
        """Return the evidence of `learned`, and only padding for the other keywords."""
        photos, keywords = np.asarray(photos), np.asarray(keywords)
        evidence = np.full((len(photos), count), -1)
        if self.learned and (is_learned := keywords < self.n_learned).any():
            evidence[is_learned] = self.learned.find_evidence(
                X, photos[is_learned], keywords[is_learned], count=count
            )
        return evidence

    def explain(
        self, X: Any, context: PhotoContext, photos: Any, keywords: Any, *, count: int = 3
    ) -> Evidence:
        """Return the explanations of `learned`. The other keywords have no supporting rows."""
        photos, keywords = np.asarray(photos), np.asarray(keywords)
        kinds, distances = np.full(len(photos), "pixels", object), np.zeros(len(photos))
        rows, is_learned = np.full((len(photos), count), -1), keywords < self.n_learned
        if isinstance(self.learned, ContextModel) and is_learned.any():
            part = self.learned.explain(
                X, context, photos[is_learned], keywords[is_learned], count=count
            )
            kinds[is_learned], rows[is_learned] = part.kinds, part.rows
            distances[is_learned] = part.distances
        return Evidence(kinds.tolist(), rows, distances)

    def to_arrays(self) -> Arrays:
        """Return the arrays of `learned`, and this model's own under a key prefix."""
        arrays: Arrays = {
            "text_vectors": self.scorer.text_vectors,
            "parents": self.scorer.parents,
            "log_frequencies": self.scorer.log_frequencies,
            "counts": np.array([self.scorer.n_reference, self.n_learned]),
            "concept_indices": self.concept_indices,
            "offsets": self.correction.offsets,
            "support_vectors": self.correction.support_vectors,
            "learned_weights": self.learned_weights,
            "uncalibrated": self.uncalibrated,
        }
        matrices = {"dual": self.correction.dual_coefficients, "conflicts": self.conflicts}
        for name, matrix in matrices.items():
            entries = matrix.tocoo()
            arrays |= {f"{name}.values": entries.data, f"{name}.indices": np.array(entries.coords)}
        learned_arrays = self.learned.to_arrays() if self.learned else {}
        return learned_arrays | {_KEY_PREFIX + name: array for name, array in arrays.items()}

    def _extend_mask(self, learned_mask: BoolArray | None) -> BoolArray:
        mask = np.zeros(len(self.concept_indices), bool)
        if learned_mask is not None:
            mask[: self.n_learned] = learned_mask
        return mask & (self.learned_weights >= 0.5)


def restore_model(
    arrays: Mapping[str, NDArray[Any]], load_learned: Callable[[Arrays], KeywordModel]
) -> KeywordModel:
    """Invert `to_arrays`, of an `OpenVocabularyModel` or of the model that `load_learned` reads."""
    learned_arrays = {key: arrays[key] for key in arrays if not key.startswith(_KEY_PREFIX)}
    if len(learned_arrays) == len(arrays):
        return load_learned(learned_arrays)

    def get_array(name: str) -> NDArray[Any]:
        if _KEY_PREFIX + name not in arrays:
            raise ModelError(f"The model lacks the array {name!r}.", remedy="Save the model again.")
        return arrays[_KEY_PREFIX + name]

    def get_matrix(name: str, n_rows: int) -> sparse.csr_array:
        entries = get_array(f"{name}.values"), tuple(get_array(f"{name}.indices"))
        return sparse.csr_array(entries, shape=(n_rows, len(offsets)))

    n_reference, n_learned = get_array("counts").tolist()
    offsets, support_vectors = get_array("offsets"), get_array("support_vectors")
    return OpenVocabularyModel(
        ConceptScorer(
            get_array("text_vectors"),
            get_array("parents"),
            get_array("log_frequencies"),
            n_reference,
        ),
        get_array("concept_indices"),
        FeedbackCorrection(offsets, support_vectors, get_matrix("dual", len(support_vectors))),
        get_matrix("conflicts", len(offsets)),
        get_array("learned_weights"),
        get_array("uncalibrated"),
        load_learned(learned_arrays) if n_learned else None,
        n_learned,
    )
