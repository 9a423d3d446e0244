"""Fits all parts of a `CoherentModel`."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagkin.annotate.coherence import Coherence
from tagkin.annotate.coherent.cross_validation import LeaveOneGroupOutPredictor
from tagkin.annotate.coherent.evidence import EvidenceIndex
from tagkin.annotate.coherent.examples import GroupedExamples
from tagkin.annotate.coherent.keyword_screening import find_visual_keywords
from tagkin.annotate.coherent.model import CoherentModel
from tagkin.annotate.coherent.partial_labels import fit_partial_labels, select_fully_labeled_rows
from tagkin.annotate.coherent.regime_training import calibrate_regimes
from tagkin.annotate.coherent.ridge_training import fit_ridge
from tagkin.annotate.context.capture import Captures
from tagkin.annotate.context.index import ContextIndex
from tagkin.annotate.context.rules import KeywordRules
from tagkin.annotate.hierarchy import build_ancestry_matrix, find_ancestor_only_keywords
from tagkin.annotate.projection import SphereProjection
from tagkin.annotate.unlabeled.coverage import is_narrow_vocabulary
from tagkin.annotate.unlabeled.periods import find_periods, find_reviewed_keywords
from tagkin.annotate.unlabeled.training import UnlabeledTrainer
from tagkin.arrays.context import PhotoContext
from tagkin.arrays.validation import BoolArray, FloatArray, check_groups, find_tagged_rows

# In a narrow vocabulary up to this size, a keyword that most tagged photos have may be a flag that
# the owner sets for reasons of their own, so its prevalence does not justify suggesting it.
_MAX_FLAG_VOCABULARY = 20


@dataclass(frozen=True)
class TrainingData:
    """The validated arguments of `CoherentAnnotator.fit`."""

    X: FloatArray
    Y: sparse.csr_array
    context: PhotoContext
    keywords: list[str] | None
    name_vectors: FloatArray
    partial: BoolArray
    accepted: sparse.csr_array
    rejected: sparse.csr_array


def fit_model(
    data: TrainingData,
    rng: np.random.Generator,
    *,
    max_exact: int,
    n_landmarks: int,
    is_coarse: bool,
) -> tuple[CoherentModel, LeaveOneGroupOutPredictor]:
    """Return the model, and the predictor of its examples' held-out features."""
    X, Y = data.X, data.Y
    rows = select_fully_labeled_rows(Y, data.partial)
    captures = Captures.from_context(data.context).drop_default_times()
    stored_captures = (captures.coarsen() if is_coarse else captures)[rows]
    projection = SphereProjection.fit(X, rows)
    directories = check_groups(data.context.directory_codes, len(X))
    examples = GroupedExamples.from_training_data(
        X, Y, rows, projection, directories, captures.times, is_coarse=is_coarse
    )
    predictor = fit_ridge(
        X,
        examples,
        projection,
        data.name_vectors,
        n_landmarks=None if len(rows) <= max_exact else n_landmarks,
        rng=rng,
    )
    index = ContextIndex(
        stored_captures, examples.Y, examples.weights, examples.sessions, rows, is_coarse
    )

    ancestry = build_ancestry_matrix(data.keywords, Y.shape[1])
    is_visual = find_visual_keywords(predictor.ridge_model, int(examples.bursts.max()) + 1)
    trainer = UnlabeledTrainer(X, Y, captures, data.name_vectors)
    is_narrow = is_narrow_vocabulary(examples.Y, ancestry)
    decided_rows = find_tagged_rows(Y + data.rejected)
    untagged_rows = np.setdiff1d(np.arange(len(X)), decided_rows)
    coverage = trainer.fit_coverage(rows, untagged_rows) if is_narrow else None
    has_period, end_times = find_periods(examples.Y, examples.shoots, captures.times[rows])
    accepted = sparse.csr_array(data.accepted + Y.multiply(data.partial[:, None]) > 0)
    accepted.eliminate_zeros()
    has_period = (has_period & is_visual) | find_reviewed_keywords(Y, accepted, rows)
    periods = trainer.fit_periods(has_period, end_times, data.rejected, rows)
    is_small = len(np.unique(examples.Y.indices)) <= _MAX_FLAG_VOCABULARY
    result = calibrate_regimes(
        predictor,
        index,
        X,
        rng,
        is_visual=is_visual,
        requires_skill=is_narrow and is_small and coverage is None,
    )
    rules = KeywordRules.fit(
        data.keywords,
        examples.Y,
        data.context[rows],
        examples.shoots,
        region_coordinates=stored_captures.coordinates,
    )

    partial_rows = np.setdiff1d(decided_rows, rows)
    ridge_model, added_rows = fit_partial_labels(
        predictor.ridge_model, X, partial_rows, Y, data.rejected
    )
    landmark_rows = np.concatenate([rows[predictor.landmark_indices], added_rows])
    model = CoherentModel(
        ridge_model=ridge_model,
        context_index=index,
        calibration=result.calibration,
        rules=rules,
        coverage=coverage,
        periods=periods,
        coherence=Coherence.fit(examples.Y, find_ancestor_only_keywords(Y, ancestry)),
        evidence_index=EvidenceIndex.from_training_data(X, Y, landmark_rows, projection),
        withheld_keywords=result.withheld & ~has_period & ~rules.is_location & (coverage is None),
        source_skills=result.source_skills,
    )
    return model, predictor
