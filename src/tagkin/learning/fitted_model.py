"""A `KeywordModel` with its keywords and features, fitted or loaded on first use."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, cast

from tagkin.annotate.keyword_model import Block, KeywordModel, Predictor, to_keyword_model
from tagkin.arrays.context import PhotoContext
from tagkin.catalog.model_file import is_model_file
from tagkin.catalog.results import hash_values
from tagkin.errors import InputError
from tagkin.keywords.thesaurus import get_thesaurus
from tagkin.learning.context import build_context
from tagkin.learning.registry import (
    DEFAULT_METHOD,
    METHODS,
    ZERO_SHOT_METHOD,
    calibrate_annotator,
    check_method,
    fit_annotator,
)
from tagkin.learning.saved_model import SavedModel, load_saved_model, save_model
from tagkin.learning.training_set import TrainingSet
from tagkin.workspace.photo_set import PhotoSet, RowIndices
from tagkin.workspace.workspace import Workspace


class _HeldOutEstimator(Protocol):
    """The estimator of a method that declares `has_held_out_predictions`."""

    def held_out_blocks(self, X: Any, Y: Any, *, complete: bool = False) -> Iterator[Block]: ...


class FittedModel:
    """A model that is fitted lazily to a `TrainingSet`, or taken from a `SavedModel`.

    A training set without tagged photos uses the zero-shot method instead of `method`. With
    `use_cache=False` a cross-validation fit does not evict the
    workspace's own model. `training` is None for a saved model.
    """

    def __init__(
        self, source: TrainingSet | SavedModel, method: str, *, use_cache: bool = True
    ) -> None:
        self._source = source
        self._use_cache = use_cache
        self.training = source if isinstance(source, TrainingSet) else None
        self.keyword_index = source.keyword_index
        self.features = source.features
        self.has_examples = self.training is None or bool(self.training.tagged.any())
        self.method = method if self.has_examples else ZERO_SHOT_METHOD
        self.spec = METHODS[self.method]

    @cached_property
    def key(self) -> str:
        """A hash of all inputs of the model."""
        return hash_values(self._source.key, self.method)

    @cached_property
    def keyword_model(self) -> KeywordModel:
        """The model that ranks keywords, from the cache if the method supports that."""
        if isinstance(self._source, SavedModel):
            return self._source.keyword_model
        if self.spec.model_class is None or not self._use_cache:
            return to_keyword_model(self._estimator)
        arrays = self._source.workspace.get_or_compute(
            "model",
            self.key,
            lambda: to_keyword_model(self._estimator).to_arrays(),
            variant=(self.features, self._source.is_coarse, len(self._source.unlabeled)),
        )
        return self.spec.load_model(arrays)

    @cached_property
    def calibrated_model(self) -> KeywordModel:
        """The model whose probabilities are calibrated, as selection by precision requires."""
        if self.spec.is_calibrated:
            return self.keyword_model
        training = self._get_training_set()
        return to_keyword_model(calibrate_annotator(self._estimator, training, self.method))

    def specialize(self, photos: PhotoSet | None = None, *, is_coarse: bool = False) -> FittedModel:
        """Return the model for suggesting keywords for `photos`, or for saving.

        Unlike this model, it may lack columns. See `TrainingSet.drop_singleton_keywords`.
        """
        if self.training is None:
            return self
        training = self.training.drop_singleton_keywords().specialize(photos, is_coarse=is_coarse)
        return self if training is self.training else FittedModel(training, self.method)

    @property
    def directory_hashes(self) -> list[str]:
        """The directories that the model was fitted to. Their indices are the directory codes."""
        return self._source.directory_hashes

    def build_context(self, photos: PhotoSet, rows: RowIndices) -> PhotoContext:
        """Return the context of `rows`, with the directory codes that the model was fitted to."""
        return build_context([(photos, rows)], self.directory_hashes)

    def predict_held_out(self, *, complete: bool = False) -> Iterator[Block]:
        """Yield indices into `training.rows` and their cross-validated probabilities.

        Requires `spec.has_held_out_predictions`. With `complete`, the probabilities are
        conditioned on the keywords that each photo has.
        """
        training, estimator = self._get_training_set(), cast(_HeldOutEstimator, self._estimator)
        return estimator.held_out_blocks(training.X, training.Y, complete=complete)

    def save(self, path: Path) -> None:
        """Write the model to `path`."""
        save_model(path, self.keyword_model, self._get_training_set())

    @cached_property
    def _estimator(self) -> Predictor:
        return fit_annotator(self._get_training_set(), self.method)

    def _get_training_set(self) -> TrainingSet:
        if self.training is None:
            raise InputError(
                "A saved model has no training photos.",
                remedy="Name the library instead of the saved model.",
            )
        return self.training


def get_model(
    workspace: Workspace, method: str = DEFAULT_METHOD, names: Sequence[str] = ()
) -> FittedModel:
    """Return the model of the workspace's source. `names` are extra, zero-shot keywords."""
    method = check_method(method, workspace.features)
    if is_model_file(workspace.source):
        if method != DEFAULT_METHOD or names:
            raise InputError(
                f"{workspace.source} is a saved model, with its own method and keywords.",
                remedy="Leave out --method and --vocabulary.",
            )
        model = FittedModel(load_saved_model(workspace), method)
        thesaurus = get_thesaurus(workspace.options)
        for keyword in model.keyword_index.keywords if thesaurus else ():
            if thesaurus.find_term(keyword) != keyword:
                raise InputError(
                    f"{workspace.source} has the keyword {keyword!r}, which is not a preferred "
                    "term.",
                    remedy="Run `tagkin learn` again with --thesaurus.",
                )
        return model
    if names:
        check_method(ZERO_SHOT_METHOD, workspace.features[:1])
    model = FittedModel(TrainingSet.from_workspace(workspace, names), method)
    check_method(model.method, workspace.features)
    return model
