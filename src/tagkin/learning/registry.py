"""The annotation methods by name: what each one takes, what it supports and how it is fitted."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.keyword_model import KeywordModel, Predictor
from tagkin.catalog.results import Arrays
from tagkin.errors import InputError
from tagkin.features import DEFAULT_TEXT_FEATURE, has_text_encoder
from tagkin.learning.training_set import TrainingSet

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from tagkin.annotate.isotonic_calibration import IsotonicCalibratedPredictor

DEFAULT_METHOD = "coherent"
ZERO_SHOT_METHOD = "zero-shot"
_CALIBRATION_SAMPLE_SIZE = 1000

type FitParameter = Literal[
    "acceptances", "context", "keywords", "name_vectors", "partial", "rejections"
]


@dataclass(frozen=True)
class MethodSpec:
    """The declaration of an annotation method. Classes are named by import path, to load late.

    Attributes:
        estimator_class: The scikit-learn estimator.
        fit_parameters: The keyword arguments that its `fit` receives, in addition to `X` and `Y`.
            With `context`, the training set's `unlabeled` photos are appended as empty rows.
        build_parameters: Computes the constructor arguments that depend on the training set.
        model_class: The `KeywordModel` with `from_arrays`, if models can be cached and saved.
        is_calibrated: Whether its scores are probabilities without further calibration.
        has_evidence: Whether `find_evidence` returns training photos.
        has_held_out_predictions: Whether the estimator implements `held_out_blocks`.
        requires_text_encoder: Whether it works only on a single feature with a text encoder.
    """

    estimator_class: str
    fit_parameters: tuple[FitParameter, ...] = ()
    build_parameters: Callable[[TrainingSet], dict[str, object]] | None = None
    model_class: str | None = None
    is_calibrated: bool = False
    has_evidence: bool = False
    has_held_out_predictions: bool = False
    requires_text_encoder: bool = False

    def load_model(self, arrays: Arrays) -> KeywordModel:
        """Rebuild a model from the output of its `to_arrays`. Requires `model_class`."""
        assert self.model_class is not None
        model: KeywordModel = pkgutil.resolve_name(self.model_class).from_arrays(arrays)
        return model


def _compute_fallback_distances(training: TrainingSet) -> NDArray[Any] | None:
    """Return concept distances measured from the photos, if WordNet lacks any keyword."""
    from tagkin.concepts import ConceptDistance
    from tagkin.lexicon import find_missing_words

    workspace, keywords = training.workspace, training.keyword_index.keywords
    missing = find_missing_words(keywords)
    if not missing:
        return None
    workspace.reporter.note(
        f"WordNet lacks {len(missing):,} of the keywords ({', '.join(missing[:8])}"
        f"{' ...' if len(missing) > 8 else ''}). Their distances are measured from the photos."
    )
    views = {name: training.photos.load_feature(name, training.rows) for name in training.features}
    name_vectors = workspace.encode_keywords(keywords)
    estimator = ConceptDistance()
    try:
        estimator.fit(views, training.Y, keywords=keywords, name_vectors=name_vectors)
    except InputError:  # Too few keywords have enough photos. SDF then treats them as unrelated.
        return None
    return estimator.distances_


def _build_seed_parameters(training: TrainingSet) -> dict[str, object]:
    return {"random_state": training.seed}


def _build_sdf_parameters(training: TrainingSet) -> dict[str, object]:
    distances = _compute_fallback_distances(training)
    return {"fallback_distances": distances, **_build_seed_parameters(training)}


METHODS = {
    DEFAULT_METHOD: MethodSpec(
        "tagkin.annotate.coherent:CoherentAnnotator",
        ("acceptances", "context", "keywords", "name_vectors", "partial", "rejections"),
        build_parameters=lambda training: {
            "coarse_context": training.is_coarse,
            **_build_seed_parameters(training),
        },
        model_class="tagkin.annotate.coherent:CoherentModel",
        is_calibrated=True,
        has_evidence=True,
        has_held_out_predictions=True,
    ),
    "sdf": MethodSpec("tagkin.annotate.sdf:SDFAnnotator", ("keywords",), _build_sdf_parameters),
    "sdf-pca": MethodSpec(
        "tagkin.annotate.sdf:SDFAnnotator.create_pca", ("keywords",), _build_sdf_parameters
    ),
    "svm": MethodSpec(
        "tagkin.annotate.svm:SVMAnnotator",
        build_parameters=_build_seed_parameters,
    ),
    "svm-uncalibrated": MethodSpec(
        "tagkin.annotate.svm:SVMAnnotator.create_uncalibrated",
        build_parameters=_build_seed_parameters,
    ),
    "logistic": MethodSpec("tagkin.annotate.logistic:LogisticAnnotator", ("rejections",)),
    ZERO_SHOT_METHOD: MethodSpec(
        "tagkin.annotate.zero_shot:ZeroShotAnnotator", ("name_vectors",), requires_text_encoder=True
    ),
}


def check_method(method: str, features: tuple[str, ...]) -> str:
    """Return `method` in lower case, or raise `InputError` if it is unknown or lacks features."""
    method = method.lower()
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}.", remedy=f"Choose from {', '.join(METHODS)}.")
    if METHODS[method].requires_text_encoder and not (
        len(features) == 1 and has_text_encoder(features[0])
    ):
        raise InputError(
            f"Keywords are matched by name only with the {DEFAULT_TEXT_FEATURE} features.",
            remedy="Leave out --features, or learn from photos that have keywords.",
        )
    return method


def fit_annotator(training: TrainingSet, method: str) -> Predictor:
    """Return the estimator of `method`, fitted to `training`."""
    spec = METHODS[method]
    workspace, keywords = training.workspace, training.keyword_index.keywords
    unlabeled = training.unlabeled if "context" in spec.fit_parameters else []
    X = training.X
    if unlabeled:
        X = np.vstack([X, *(photos.load_vectors(rows) for photos, rows in unlabeled)])

    def pad_rows(matrix: csr_array) -> csr_array:
        padded = matrix.copy()
        padded.resize(len(X), len(keywords))
        return padded

    loaders: dict[FitParameter, Callable[[], object]] = {
        "acceptances": lambda: pad_rows(training.acceptances),
        "context": lambda: training.context,
        "keywords": lambda: keywords,
        "name_vectors": lambda: workspace.encode_keywords(keywords),
        "partial": lambda: np.pad(training.partial, (0, len(X) - len(training.rows))),
        "rejections": lambda: pad_rows(training.rejections),
    }
    arguments = {name: loaders[name]() for name in spec.fit_parameters}
    with workspace.reporter.progress(f"Learning {len(keywords):,} keywords"):
        parameters = spec.build_parameters(training) if spec.build_parameters else {}
        estimator = pkgutil.resolve_name(spec.estimator_class)(**parameters)
        fitted: Predictor = estimator.fit(X, pad_rows(training.Y), **arguments)
    return fitted


def calibrate_annotator(
    annotator: Predictor, training: TrainingSet, method: str
) -> IsotonicCalibratedPredictor:
    """Calibrate a baseline's scores by cross-validation of `method`, grouped by shoot."""
    from tagkin.annotate.isotonic_calibration import IsotonicCalibratedPredictor

    scores, labels = [], []
    for train, test in training.split_folds():
        rows = slice(None, None, len(test.rows) // _CALIBRATION_SAMPLE_SIZE + 1)
        scores.append(fit_annotator(train, method).predict_proba(test.X[rows]))
        labels.append(test.Y[rows].toarray() > 0)
        if sum(map(len, labels)) >= _CALIBRATION_SAMPLE_SIZE / 2:
            break
    if not scores:
        raise InputError(
            "There are too few tagged photos to measure a precision.",
            remedy="Keyword more photos, or use --top.",
        )
    return IsotonicCalibratedPredictor.fit(annotator, np.vstack(scores), np.vstack(labels))
