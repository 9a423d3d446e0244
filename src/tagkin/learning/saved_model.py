"""Saves a model with its keywords and feature versions, and loads it into a workspace."""

from dataclasses import dataclass
from pathlib import Path

from tagkin.annotate.keyword_model import KeywordModel
from tagkin.catalog.model_file import ModelFile, read_model, write_model
from tagkin.catalog.results import hash_arrays, hash_values
from tagkin.errors import InputError, ModelError
from tagkin.features import needs_codebook, parse_feature_names
from tagkin.keywords.index import KeywordIndex
from tagkin.learning.context import hash_relative_directories
from tagkin.learning.registry import DEFAULT_METHOD, METHODS
from tagkin.learning.training_set import TrainingSet
from tagkin.learning.vocabulary_choice import GENERIC_PRECISION_NOTE
from tagkin.workspace.workspace import Workspace

_CODEBOOK_KEY = "features.codebook"


@dataclass(frozen=True)
class SavedModel:
    """A model of the default method, loaded from a file. `key` is a hash of its contents."""

    keyword_model: KeywordModel
    keyword_index: KeywordIndex
    features: tuple[str, ...]
    directory_hashes: list[str]
    key: str


def save_model(
    path: Path, model: KeywordModel, training: TrainingSet, keywords: list[str] | None = None
) -> None:
    """Write `model`, which was fitted to `training`. The file contains no photo and no path."""
    workspace, arrays = training.workspace, model.to_arrays()
    if any(map(needs_codebook, training.features)):
        assert workspace.extractors.codebook is not None
        arrays[_CODEBOOK_KEY] = workspace.extractors.codebook
    versions = dict(zip(training.features, workspace.get_extractor_versions(), strict=True))
    keywords = keywords or training.keyword_index.keywords
    directory_hashes = hash_relative_directories(training.directories)
    write_model(path, ModelFile(keywords, versions, directory_hashes, arrays))


def load_saved_model(workspace: Workspace) -> SavedModel:
    """Read the model file `workspace.source`, and give its codebook to the extractors."""
    from tagkin.annotate.open_vocabulary.model import OpenVocabularyModel, restore_model

    file = read_model(workspace.source)
    features = parse_feature_names(file.features)
    key = hash_values(file.keywords, file.features, hash_arrays(*file.arrays.values()))
    if workspace.requested_features not in (None, features):
        raise InputError(
            f"{workspace.source} was learned on the features {','.join(features)}.",
            remedy="Leave out --features.",
        )
    workspace.extractors.codebook = file.arrays.pop(_CODEBOOK_KEY, None)
    for name, version in file.features.items():
        if workspace.extractors.get_extractor(name).version != version:
            workspace.reporter.note(
                f"{workspace.source} was learned on another version of the {name} features, "
                "so its precision may be off. `tagkin learn` renews it."
            )
    try:
        model = restore_model(file.arrays, METHODS[DEFAULT_METHOD].load_model)
    except ModelError as error:
        raise ModelError(f"{workspace.source}: {error.cause}", remedy=error.remedy) from error
    if isinstance(model, OpenVocabularyModel):
        workspace.reporter.note(GENERIC_PRECISION_NOTE)
    return SavedModel(model, KeywordIndex(file.keywords), features, file.directory_hashes, key)
