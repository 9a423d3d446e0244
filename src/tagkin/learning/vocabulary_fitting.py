"""Builds the `OpenVocabularyModel` of a training set whose columns include a vocabulary."""

from functools import cache

import numpy as np
from scipy import sparse

from tagkin.annotate.hierarchy import build_ancestry_matrix
from tagkin.annotate.open_vocabulary.feedback import FeedbackCorrection, sample_decisions
from tagkin.annotate.open_vocabulary.joint_selection import find_conflicts
from tagkin.annotate.open_vocabulary.model import OpenVocabularyModel
from tagkin.annotate.open_vocabulary.scoring import ConceptScorer, compute_log_frequencies
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import normalize_rows
from tagkin.builtin_vocabulary.concepts import build_paths, load_concepts
from tagkin.keywords import LEVEL_SEPARATOR
from tagkin.learning.training_set import TrainingSet
from tagkin.learning.vocabulary_columns import MergedVocabulary

# The prior's weight decays by a factor of e with this many examples of a keyword. An example on a
# partially tagged photo counts for less, because it gives the learned model no negatives.
_EXAMPLES_PER_DECAY = 5
_PARTIAL_EXAMPLE_WEIGHT = 0.01


def build_scorer(
    builtin_vectors: FloatArray,
    extra_keywords: list[str] | None = None,
    extra_vectors: FloatArray | None = None,
) -> ConceptScorer:
    """Return the scorer of the built-in concepts, followed by `extra_keywords`."""
    concepts, extra_keywords = load_concepts(), extra_keywords or []
    parents = [
        -1 if concept.parent is None or concepts[concept.parent].is_category else concept.parent
        for concept in concepts
    ]
    vectors = [builtin_vectors] if extra_vectors is None else [builtin_vectors, extra_vectors]
    return ConceptScorer(
        normalize_rows(np.vstack(vectors)),
        np.array(parents + [-1] * len(extra_keywords), np.intp),
        np.concatenate([_get_builtin_log_frequencies(), compute_log_frequencies(extra_keywords)]),
        n_reference=len(concepts),
    )


def fit_prior_model(training: TrainingSet, vocabulary: MergedVocabulary) -> OpenVocabularyModel:
    """Return the model for all columns of `training`, without its `learned` component."""
    keywords, photos = training.keyword_index.keywords, training.photos
    matches = [vocabulary.find_concept(keyword) for keyword in keywords]
    concept_indices = np.array([-1 if index is None else index for index in matches], np.intp)
    is_matched = concept_indices >= 0
    is_listed = training.keyword_index.to_matrix([vocabulary.names]).toarray()[0] > 0
    is_own = np.isin(keywords, photos.keywords)
    # The remaining columns are hierarchy levels that neither the user nor the vocabulary gives.
    is_extra = ~is_matched & (is_own | is_listed)
    extra_keywords = [keywords[column] for column in np.flatnonzero(is_extra)]
    extra_vectors = training.workspace.encode_keywords(extra_keywords) if extra_keywords else None
    scorer = build_scorer(vocabulary.text_vectors, extra_keywords, extra_vectors)
    concept_indices[is_extra] = scorer.n_reference + np.arange(len(extra_keywords))

    n_complete, n_partial = ~training.partial @ training.Y.astype(float), training.Y.sum(axis=0)
    n_examples = n_complete + _PARTIAL_EXAMPLE_WEIGHT * (n_partial - n_complete)
    weights = -np.expm1(-n_examples / _EXAMPLES_PER_DECAY) * (concept_indices >= 0)
    # The calibration does not hold for names of people, places or trips.
    weights[is_extra & is_own & ((n_complete > 0) | ~is_listed)] = 1
    return OpenVocabularyModel(
        scorer,
        concept_indices,
        _fit_correction(training, scorer, concept_indices),
        _find_keyword_conflicts(training, scorer, concept_indices),
        learned_weights=weights.astype(np.float32),
        uncalibrated=~is_matched & ~is_own,
        learned=None,
        n_learned=0,
    )


def list_decided_pairs(training: TrainingSet) -> tuple[IndexArray, IndexArray, BoolArray]:
    """Return the row of `training.photos`, the column and the verdict of each decision.

    An accepted keyword also accepts its ancestors.
    """
    decisions, keyword_index = training.photos.decisions, training.keyword_index
    rows = np.array([row for row, items in enumerate(decisions) if items], np.intp)

    def list_keywords(accepted: bool) -> list[list[str]]:
        return [[d.keyword for d in decisions[row] if d.accepted == accepted] for row in rows]

    accepted = keyword_index.to_matrix_with_ancestors(list_keywords(True))
    verdicts = (2 * accepted - keyword_index.to_matrix(list_keywords(False))).tocoo()
    return rows[verdicts.row], verdicts.col.astype(np.intp), verdicts.data > 0


@cache
def _get_builtin_log_frequencies() -> FloatArray:
    # A top-level category, such as `Objects`, would select rare WordNet senses.
    return compute_log_frequencies([p.split(LEVEL_SEPARATOR, 1)[-1] for p in build_paths("en")])


def _fit_correction(
    training: TrainingSet, scorer: ConceptScorer, concept_indices: IndexArray
) -> FeedbackCorrection:
    rows, columns, accepted = list_decided_pairs(training)
    with_prior = np.flatnonzero(concept_indices[columns] >= 0)
    sample = with_prior[sample_decisions(columns[with_prior])]
    unique_rows, photos = np.unique(rows[sample], return_inverse=True)
    X = training.photos.load_vectors(unique_rows) if len(sample) else scorer.text_vectors[:0]
    logits = scorer.compute_logits(X)[:, concept_indices]
    return FeedbackCorrection.fit(X, logits, photos, columns[sample], accepted[sample])


def _find_keyword_conflicts(
    training: TrainingSet, scorer: ConceptScorer, concept_indices: IndexArray
) -> sparse.csr_array:
    keywords, concepts = training.keyword_index.keywords, load_concepts()
    center = scorer.text_vectors[: scorer.n_reference].mean(axis=0)
    vectors = (scorer.text_vectors - center)[concept_indices] * (concept_indices >= 0)[:, None]
    matches = [concepts[i] if 0 <= i < len(concepts) else None for i in concept_indices.tolist()]
    # Keywords that the user gave to one photo do not conflict.
    Y = training.Y.astype(bool)
    return find_conflicts(
        vectors,
        [concept.exclusive_group if concept else "" for concept in matches],
        [concept.lookalike_group if concept else "" for concept in matches],
        compatible=build_ancestry_matrix(keywords, len(keywords)) + Y.T @ Y,
    )
