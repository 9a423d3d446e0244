"""The model of a library's own keywords together with the built-in vocabulary or a word list."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tagkin.annotate.keyword_model import Block, KeywordModel
from tagkin.catalog.model_file import is_model_file
from tagkin.catalog.results import hash_values
from tagkin.errors import InputError
from tagkin.learning.fitted_model import FittedModel, get_model
from tagkin.learning.registry import DEFAULT_METHOD, ZERO_SHOT_METHOD, check_method
from tagkin.learning.saved_model import save_model
from tagkin.learning.training_set import TrainingSet
from tagkin.learning.vocabulary_choice import (
    GENERIC_PRECISION_NOTE,
    VocabularyChoice,
    can_match_names,
    choose_vocabulary,
)
from tagkin.learning.vocabulary_columns import MergedVocabulary, merge_vocabulary, remove_excluded
from tagkin.workspace.photo_set import PhotoSet
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.annotate.open_vocabulary.model import OpenVocabularyModel

_UNKNOWN_WORDS_NOTE = (
    "Listed words that neither a photo nor the built-in vocabulary has come only with --top, and "
    "in the review of a single photo."
)


class VocabularyModel(FittedModel):
    """`training` has the columns of `learned`, then the other keywords of `vocabulary`.

    `learned` is None if no photo is tagged.
    """

    def __init__(
        self, training: TrainingSet, vocabulary: MergedVocabulary, learned: FittedModel | None
    ) -> None:
        super().__init__(training, DEFAULT_METHOD)
        self.vocabulary = vocabulary
        self._learned = learned

    @cached_property
    def key(self) -> str:
        """A hash of all inputs of the model."""
        training = self._get_training_set()
        photos = training.photos
        decisions = [
            (appearance, [(decision.keyword, decision.accepted) for decision in decisions])
            for appearance, decisions in zip(photos.appearances, photos.decisions, strict=True)
            if decisions
        ]
        learned_key = self._learned.key if self._learned else training.key
        return hash_values(learned_key, self.vocabulary.names, self.vocabulary.language, decisions)

    def specialize(self, photos: PhotoSet | None = None, *, is_coarse: bool = False) -> FittedModel:
        """See `FittedModel.specialize`."""
        if self._learned is None:
            return self
        training = self._get_training_set().drop_singleton_keywords()
        learned = self._learned.specialize(photos, is_coarse=is_coarse)
        return VocabularyModel(training, self.vocabulary, learned)

    @property
    def directory_hashes(self) -> list[str]:
        """The directories of the learned model, if there is one."""
        return super().directory_hashes if self._learned is None else self._learned.directory_hashes

    def save(self, path: Path) -> None:
        """Write the model to `path`."""
        training = (self._learned or self)._get_training_set()
        save_model(path, self._mixture, training, self.keyword_index.keywords)

    @cached_property
    def keyword_model(self) -> KeywordModel:
        """The mixture of the zero-shot prior and the learned model."""
        return self._mixture

    @cached_property
    def calibrated_model(self) -> KeywordModel:
        """The same as `keyword_model`, since both of its components are calibrated."""
        return self._mixture

    def predict_held_out(self, *, complete: bool = False) -> Iterator[Block]:
        """See `FittedModel.predict_held_out`."""
        assert self._learned is not None
        training = self._get_training_set()
        blocks = self._learned.predict_held_out(complete=complete)
        return self._mixture.mix_blocks(blocks, training.X, training.Y if complete else None)

    @cached_property
    def _mixture(self) -> OpenVocabularyModel:
        from tagkin.learning.vocabulary_fitting import fit_prior_model

        model = fit_prior_model(self._get_training_set(), self.vocabulary)
        if (learned := self._learned) is None:
            return model
        return replace(model, learned=learned.keyword_model, n_learned=len(learned.keyword_index))


def get_vocabulary_model(
    workspace: Workspace,
    method: str = DEFAULT_METHOD,
    vocabulary: str | os.PathLike[str] | None = None,
) -> FittedModel:
    """Return the source's model, extended by `vocabulary` (default: the workspace's option)."""
    method = check_method(method, workspace.features)
    return _create_model(workspace, method, choose_vocabulary(workspace, method, vocabulary))


def find_vocabulary_model(workspace: Workspace) -> FittedModel | None:
    """Return the default method's model, or None if there is no keyword and no vocabulary."""
    choice = choose_vocabulary(workspace, DEFAULT_METHOD)
    if choice is None and not workspace.get_photo_set().is_tagged.any():
        return None
    return _create_model(workspace, DEFAULT_METHOD, choice)


def _create_model(
    workspace: Workspace, method: str, choice: VocabularyChoice | None
) -> FittedModel:
    if choice is None:
        return get_model(workspace, method)
    if is_model_file(workspace.source):
        raise InputError(
            f"Leave out --vocabulary: {workspace.source} is a saved model, with its own keywords."
        )
    if choice.words is None or can_match_names(workspace):
        check_method(ZERO_SHOT_METHOD, workspace.features)
        if method == DEFAULT_METHOD:
            workspace.reporter.note(GENERIC_PRECISION_NOTE)
            if choice.words:
                workspace.reporter.note(_UNKNOWN_WORDS_NOTE)
            vocabulary = merge_vocabulary(workspace, choice)
            training = TrainingSet.from_workspace(workspace, vocabulary.names)
            learned = get_model(workspace) if training.tagged.any() else None
            return VocabularyModel(training, vocabulary, learned)
        names = merge_vocabulary(workspace, choice).names
    else:
        names = remove_excluded(workspace, choice.words)
    workspace.reporter.note("With this method or these features, only --top suggests new words.")
    return get_model(workspace, method, names)
