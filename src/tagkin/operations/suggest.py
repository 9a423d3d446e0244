"""The `suggest` command: selects keywords for photos by precision or by rank."""

import os
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

from tagkin.catalog.model_file import is_model_file
from tagkin.errors import InputError
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.annotate.selection import Selection
    from tagkin.learning.prediction import Prediction

DEFAULT_PRECISION = 0.8
DEFAULT_TOP = 5


@dataclass(frozen=True, slots=True)
class SuggestedKeyword:
    """`evidence` holds the paths of the tagged photos that support the keyword, nearest first.

    `evidence_kind` is what they share with the photo: `pixels`, `time`, `location`, `directory`,
    `camera`, or `gazetteer` for a location's name. `reason` says it in words, as in `same hour as`.
    """

    keyword: str
    probability: float
    evidence: tuple[str, ...] = ()
    evidence_kind: str = ""
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A photo's path and its suggested keywords, by descending probability. There may be none."""

    photo: str
    keywords: tuple[SuggestedKeyword, ...]


@dataclass(frozen=True)
class Suggestions(Sequence[Suggestion]):
    """A `Suggestion` for each readable photo.

    `precision` is the target precision, or None for a selection by `top`. `withheld` lists the
    keywords that failed on held-out photos and are suggested at no precision. `photos_to_tag` are
    the photos whose tagging would help most, if a directory got almost no suggestions.
    """

    photos: tuple[Suggestion, ...]
    precision: float | None
    withheld: tuple[str, ...]
    photos_to_tag: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.photos)

    @overload
    def __getitem__(self, index: int) -> Suggestion: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Suggestion]: ...
    def __getitem__(self, index: int | slice) -> Suggestion | Sequence[Suggestion]:
        return self.photos[index]


def suggest_keywords(
    workspace: Workspace,
    photos: str | os.PathLike[str] | None = None,
    *,
    precision: float | None = None,
    top: int | None = None,
    method: str = "coherent",
    include_tagged: bool = False,
    vocabulary: str | os.PathLike[str] | None = None,
    evidence: int = 3,
    keys: Set[str] | None = None,
) -> Suggestions:
    """Select keywords for `photos`, or for the untagged photos. See `Library.suggest`.

    `keys` restricts the selection to those photos.
    """
    import numpy as np

    from tagkin.annotate.selection_limit import limit_selection
    from tagkin.learning.prediction import Prediction
    from tagkin.learning.tagging_advice import select_photos_to_tag
    from tagkin.learning.vocabulary_model import VocabularyModel, get_vocabulary_model

    check_selection_options(precision, top)
    if photos is None and is_model_file(workspace.source):
        raise InputError(
            f"{workspace.source} is a saved model.", remedy="Name the photos after the model."
        )
    target = workspace if photos is None else workspace.with_source(photos)
    target.collection  # noqa: B018 - Raise for an unreadable source before fitting.
    model = get_vocabulary_model(workspace, method, vocabulary)

    photo_set = target.get_photo_set(model.features)
    rows = np.arange(len(photo_set))
    if photos is None and not include_tagged:
        rows = rows[~photo_set.is_tagged | photo_set.is_partially_tagged]
    if keys is not None:
        rows = rows[[photo_set.paths[row] in keys for row in rows.tolist()]]
    if not len(rows):
        workspace.reporter.note("Every photo has keywords. --all suggests further ones.")
        return Suggestions((), None, ())
    prediction = Prediction(target, model.specialize(photo_set), photo_set, rows)

    if isinstance(model, VocabularyModel):
        if precision is None and not (model.has_examples or model.vocabulary.is_builtin):
            top = top or DEFAULT_TOP
    elif not model.has_examples:
        precision, top = None, top or DEFAULT_TOP
        workspace.reporter.note(
            "No photo has keywords yet, so no precision can be measured. These are each "
            f"photo's {top} best matches by name, and their scores only rank them."
        )
    if top is not None and precision is None:
        return Suggestions(
            _build_suggestions(prediction, prediction.select_top(top), evidence), None, ()
        )
    precision = precision or DEFAULT_PRECISION
    candidates, withheld = prediction.get_candidates()
    selection = candidates.at(precision)
    if top is not None:
        selection = limit_selection(selection, top, precision)
    suggestions = _build_suggestions(prediction, selection, evidence)
    photos_to_tag = select_photos_to_tag(prediction, selection) if model.training else ()
    return Suggestions(suggestions, precision, tuple(withheld), photos_to_tag)


def check_selection_options(precision: float | None, top: int | None) -> None:
    """Raise `InputError` if `precision` or `top` is out of range."""
    if precision is not None and not 0 < precision <= 1:
        raise InputError(f"Give a precision between 0 and 1, such as 0.9, not {precision:g}.")
    if top is not None and top < 1:
        raise InputError(f"The number of keywords must be 1 or more, not {top}.")


def _build_suggestions(
    prediction: Prediction, selection: Selection, evidence: int
) -> tuple[Suggestion, ...]:
    keywords = prediction.model.keyword_index.keywords
    by_photo: list[list[SuggestedKeyword]] = [[] for _ in prediction.rows]
    for photo, column, probability, explanation in zip(
        selection.photos.tolist(),
        selection.keywords.tolist(),
        selection.probabilities.tolist(),
        prediction.explain(selection.photos, selection.keywords, evidence),
        strict=True,
    ):
        by_photo[photo].append(SuggestedKeyword(keywords[column], probability, *explanation))
    paths = (prediction.photos.paths[row] for row in prediction.rows.tolist())
    return tuple(map(Suggestion, paths, map(tuple, by_photo), strict=True))
