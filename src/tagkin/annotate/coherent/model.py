"""The fitted default annotator. Prediction does not import scikit-learn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.coherence import Coherence
from tagkin.annotate.coherent.calibration import score_zero_shot
from tagkin.annotate.coherent.calibration_features import CalibrationFeatures
from tagkin.annotate.coherent.evidence import EvidenceIndex
from tagkin.annotate.coherent.explanation import attribute_sources
from tagkin.annotate.coherent.novelty import compute_seen_probabilities, estimate_seen_fraction
from tagkin.annotate.coherent.regime_calibration import RegimeCalibration
from tagkin.annotate.coherent.ridge_model import RidgeModel
from tagkin.annotate.coherent.storage import deserialize_model, serialize_model
from tagkin.annotate.context.capture import Captures
from tagkin.annotate.context.evidence import find_context_examples
from tagkin.annotate.context.features import SOURCES
from tagkin.annotate.context.index import ContextIndex
from tagkin.annotate.context.regimes import TAGGED_SHOOT_REGIMES, Regime
from tagkin.annotate.context.rules import KeywordRules
from tagkin.annotate.keyword_model import Block, Evidence
from tagkin.annotate.unlabeled.coverage import CoverageModel
from tagkin.annotate.unlabeled.periods import PeriodModel
from tagkin.arrays.context import PhotoContext, resolve_context
from tagkin.arrays.validation import (
    BoolArray,
    FloatArray,
    IndexArray,
    check_optional_indicator,
    check_vectors,
)
from tagkin.arrays.vectors import group_indices, iter_blocks, sample_evenly
from tagkin.errors import InputError

# Prior probability of a seen shoot for a single photo whose directory is not known to be new.
_DEFAULT_SEEN_FRACTION = 0.85
_SEEN_FRACTION_SAMPLE_SIZE = 1000
_BLOCK_SIZE = 512


@dataclass(frozen=True)
class CoherentModel:
    """The `ContextModel` that `CoherentAnnotator.fit` produces.

    `coverage` is None unless the vocabulary is narrow, and `periods` is None unless a keyword was
    introduced late or went out of use. `withheld_keywords` marks the keywords that are
    unpredictable in every regime. `source_skills` has a column for each of `SOURCES`.
    """

    ridge_model: RidgeModel
    context_index: ContextIndex
    calibration: RegimeCalibration
    rules: KeywordRules
    coverage: CoverageModel | None
    periods: PeriodModel | None
    coherence: Coherence
    evidence_index: EvidenceIndex
    withheld_keywords: BoolArray
    source_skills: FloatArray

    @property
    def excluded_keywords(self) -> BoolArray:
        """Mask of the keywords never selected by precision: withheld, or without examples."""
        excluded: BoolArray = self.withheld_keywords | (self.ridge_model.keyword_counts == 0)
        return excluded

    def predict_proba(
        self, X: Any, *, known: Any = None, groups: Any = None, context: PhotoContext | None = None
    ) -> FloatArray:
        """Return probabilities, `(n_photos, n_keywords)`, computed independently for each photo.

        `known` marks the keywords that the photos already have. `groups` are directory labels, as
        in `fit`, and `context` is an alternative to them. A directory that is not in the training
        set is a new shoot.
        """
        X = self._check_vectors(X)
        context = resolve_context(len(X), context, groups=groups)
        probabilities = np.empty((len(X), len(self.withheld_keywords)), dtype=np.float32)
        for rows, block in self.predict_blocks(X, context, known=known, use_batch_prior=False):
            probabilities[rows] = block
        return probabilities

    def predict_blocks(
        self, X: Any, context: PhotoContext, *, known: Any = None, use_batch_prior: bool = True
    ) -> Iterator[Block]:
        """Yield row indices and their probabilities. See `KeywordModel.predict_blocks`."""
        X = self._check_vectors(X)
        known = check_optional_indicator(known, (len(X), len(self.withheld_keywords)), "known")
        captures = Captures.from_context(resolve_context(len(X), context))
        regimes = self.calibration.assign_regimes(captures, self.context_index)[1]
        seen_fractions = np.full(len(X), _DEFAULT_SEEN_FRACTION, dtype=np.float32)
        undecided = np.flatnonzero((regimes == Regime.SEEN_SHOOT) & use_batch_prior)
        for indices in group_indices(captures.directories[undecided]):
            seen_fractions[undecided[indices]] = self._estimate_seen_fraction(X, undecided[indices])
        for block in iter_blocks(len(X), _BLOCK_SIZE):
            features = self.ridge_model.compute_features(X[block])
            seen_weights = compute_seen_probabilities(
                self._predict_log_odds(features), seen_fractions[block]
            )
            probabilities = self.predict_from_features(
                features, captures[block], self.context_index, seen_weights
            )
            if self.coverage is not None:
                in_shoot = np.isin(regimes[block], TAGGED_SHOOT_REGIMES)
                corrected = self.coverage.correct(
                    probabilities, X[block], captures[block], in_shoot
                )
                is_untagged = np.diff(known[block].indptr) == 0
                probabilities[is_untagged] = corrected[is_untagged]
            probabilities = self.coherence.condition_on_known(probabilities, known[block])
            rows = np.arange(block.start, block.stop)
            yield rows, self.apply_rules(probabilities, X[block], context[block])

    def predict_from_features(
        self,
        features: CalibrationFeatures,
        captures: Captures,
        index: ContextIndex,
        seen_weights: FloatArray,
    ) -> FloatArray:
        """Return `RegimeCalibration.predict_proba`, and zero-shot scores for unused keywords."""
        probabilities = self.calibration.predict_proba(features, captures, index, seen_weights)
        zero_shot = np.flatnonzero(self.ridge_model.keyword_counts == 0)
        probabilities[:, zero_shot] = score_zero_shot(features.name_scores[:, zero_shot])
        probabilities[:, zero_shot] *= self.ridge_model.name_similarity.has_name[zero_shot]
        return probabilities

    def apply_rules(
        self, probabilities: FloatArray, X: FloatArray, context: PhotoContext
    ) -> FloatArray:
        """Adjust `probabilities` in place for keyword periods, locations and cameras."""
        if self.periods is not None:
            self.periods.apply(probabilities, X, context.times)
        self.rules.apply(probabilities, context)
        return probabilities

    def assign_regimes(self, context: PhotoContext) -> IndexArray:
        """Return each photo's `Regime`."""
        captures = Captures.from_context(context)
        return self.calibration.assign_regimes(captures, self.context_index)[0]

    def explain(
        self, X: Any, context: PhotoContext, photos: Any, keywords: Any, *, count: int = 3
    ) -> Evidence:
        """Return the evidence for `keywords[i]` on row `photos[i]` of `X`, from its main source."""
        X, captures = self._check_vectors(X), Captures.from_context(context)
        rows = self.find_evidence(X, photos, keywords, count=count)
        photos, keywords = np.asarray(photos, dtype=np.intp), np.asarray(keywords, dtype=np.intp)
        sources, distances = np.zeros(len(photos), dtype=np.intp), np.zeros(len(photos))
        is_named = np.zeros(len(photos), dtype=bool)
        for pairs in group_indices(photos // _BLOCK_SIZE):
            block, indices = np.unique(photos[pairs], return_inverse=True)
            is_named[pairs] = self.rules.find_named_locations(context[block])[
                indices, keywords[pairs]
            ]
            if self.context_index.has_context:
                sources[pairs] = attribute_sources(
                    self.ridge_model.compute_features(X[block]),
                    self.context_index.compute_features(captures[block]),
                    self.source_skills,
                    indices,
                    keywords[pairs],
                )
        for source in np.unique(sources[sources > 0]):
            pairs = np.flatnonzero(sources == source)
            cited, extents = find_context_examples(
                self.context_index, SOURCES[source], captures[photos[pairs]], keywords[pairs], count
            )
            is_found = cited[:, 0] >= 0
            rows[pairs[is_found]], distances[pairs] = cited[is_found], extents
            sources[pairs[~is_found]] = 0
        kinds = np.array(SOURCES, dtype=object)[sources]
        kinds[is_named & (sources == 0)] = "gazetteer"
        return Evidence(kinds.tolist(), rows, distances)

    def find_evidence(self, X: Any, photos: Any, keywords: Any, *, count: int = 3) -> IndexArray:
        """Return the nearest training rows that have `keywords[i]`, for each row `photos[i]` of
        `X`.

        The result has shape `(len(photos), count)`, is sorted by distance and is padded with -1.
        """
        X = self._check_vectors(X)
        photos, keywords = np.asarray(photos, dtype=np.intp), np.asarray(keywords, dtype=np.intp)
        if photos.ndim != 1 or photos.shape != keywords.shape or count < 1:
            raise InputError(
                "photos and keywords must be 1-D and equally long, and count at least 1."
            )
        out_of_range = (photos >= len(X)) | (keywords >= len(self.withheld_keywords))
        if np.any(out_of_range | (photos < 0) | (keywords < 0)):
            raise InputError("photos or keywords contains an index that is out of range.")
        unit_vectors = self.ridge_model.projection.transform(X)
        return self.evidence_index.find_nearest(
            self.ridge_model.landmarks, unit_vectors, photos, keywords, count
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the model as named numeric arrays."""
        return serialize_model(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> CoherentModel:
        """Rebuild a model from the output of `to_arrays`. Invalid arrays raise `ModelError`."""
        return deserialize_model(cls, arrays)

    def _check_vectors(self, X: Any) -> FloatArray:
        return check_vectors(X, n_features=len(self.ridge_model.projection.center))

    def _predict_log_odds(self, features: CalibrationFeatures) -> FloatArray:
        return self.calibration.novelty.predict_log_odds(features.novelty_features)

    def _estimate_seen_fraction(self, X: FloatArray, rows: IndexArray) -> float:
        sample = rows[sample_evenly(len(rows), _SEEN_FRACTION_SAMPLE_SIZE)]
        features = self.ridge_model.compute_features(X[sample])
        return estimate_seen_fraction(self._predict_log_odds(features))
