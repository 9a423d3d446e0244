"""The `learn` command: fits the default model and saves it to a file."""

import os
from dataclasses import dataclass

from tagkin.catalog.model_file import is_model_file
from tagkin.filesystem.output_paths import OutputGuard
from tagkin.workspace.workspace import Workspace


@dataclass(frozen=True)
class ModelSummary:
    """A saved model's `path`, its number of training photos, and its keywords."""

    path: str
    n_photos: int
    keywords: tuple[str, ...]


def save_model(
    workspace: Workspace,
    path: str | os.PathLike[str],
    *,
    vocabulary: str | os.PathLike[str] | None = None,
    exact_context: bool = False,
) -> ModelSummary:
    """Fit the default method and write the model to `path`."""
    from tagkin.learning.training_set import require_keywords
    from tagkin.learning.vocabulary_model import get_vocabulary_model

    vocabulary = workspace.options.vocabulary if vocabulary is None else vocabulary
    guard = OutputGuard([workspace.source, vocabulary])
    file = guard.check_file(path, is_own_format=is_model_file)
    if vocabulary is None:
        require_keywords(workspace)
    model = get_vocabulary_model(workspace, vocabulary=vocabulary)
    assert model.training is not None
    n_photos = int(model.training.tagged.sum())
    model = model.specialize(is_coarse=not exact_context)
    model.save(file)
    return ModelSummary(str(file), n_photos, tuple(model.keyword_index.keywords))
