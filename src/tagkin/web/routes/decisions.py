"""Routes that store and revert decisions."""

from dataclasses import astuple, dataclass
from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import with_config

from tagkin.review.results import Step
from tagkin.web.routes import CurrentAction, CurrentReview

router = APIRouter(prefix="/api", tags=["decide"])

_Stack = Annotated[tuple[str, ...], Body(description="Further photo ids to treat alike.")]


@with_config(extra="forbid")
@dataclass
class Decision:
    """A verdict on a keyword, for the photo with this catalog id."""

    photo: str
    keyword: str
    accepted: bool


@router.post("/decisions", name="decide")
def record_decisions(
    review: CurrentReview, action: CurrentAction, decisions: list[Decision]
) -> Step:
    """Store decisions as one step."""
    return review.decide(map(astuple, decisions), action=action)


@router.post("/listings/{listing}/decisions", name="decide_down_to")
def decide_range(
    review: CurrentReview,
    action: CurrentAction,
    listing: int,
    position: Annotated[int, Body()],
    accepted: Annotated[bool, Body()] = True,
) -> Step:
    """Accept or reject the undecided photos of `listing` at indices 0 through `position`."""
    return review.decide_down_to(listing, position, accepted=accepted, action=action)


@router.post("/photos/{photo}/decisions", name="decide_rest")
def decide_remaining_keywords(
    review: CurrentReview,
    action: CurrentAction,
    photo: str,
    keywords: Annotated[list[str], Body()],
    accepted: Annotated[bool, Body()] = True,
    complete: Annotated[bool, Body()] = False,
    stack: _Stack = (),
) -> Step:
    """Accept or reject the undecided `keywords`. `complete` marks the photo as fully tagged."""
    return review.decide_rest(
        photo, keywords, accepted=accepted, complete=complete, stack=stack, action=action
    )


@router.post("/merge", name="merge")
def merge_keywords(
    review: CurrentReview,
    action: CurrentAction,
    keyword: Annotated[str, Body()],
    into: Annotated[str, Body()],
) -> Step:
    """Replace `keyword` with `into` in every photo: a merge, a rename or a move."""
    return review.merge(keyword, into, action=action)


@router.post("/exclusions", name="exclude")
def exclude_keyword(
    review: CurrentReview,
    action: CurrentAction,
    keyword: Annotated[str, Body()],
    excluded: Annotated[bool, Body()] = True,
) -> Step:
    """Stop or resume learning `keyword` and its descendants."""
    return review.exclude(keyword, excluded=excluded, action=action)


@router.post("/reopen", name="reopen")
def clear_verdict(
    review: CurrentReview,
    action: CurrentAction,
    photo: Annotated[str, Body()],
    keyword: Annotated[str, Body()],
    stack: _Stack = (),
) -> Step:
    """Make `keyword` undecided for `photo`."""
    return review.reopen(photo, keyword, stack=stack, action=action)


@router.post("/undo", name="undo")
def undo_step(review: CurrentReview, action: CurrentAction, step: int | None = None) -> Step:
    """Revert `step`, by default the latest."""
    return review.undo(step, action=action)


@router.post("/redo", name="redo")
def redo_step(review: CurrentReview, action: CurrentAction) -> Step:
    """Restore the step that was undone last."""
    return review.redo(action=action)
