"""The routes of the JSON API, and the parameter types that they share."""

from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from tagkin.review import Review
from tagkin.review.actions import Action

_ACTION_DESCRIPTION = (
    "Any name for the caller. The request does nothing if another client has decided on one of "
    "its photos after `revision`."
)


async def _get_review(request: Request) -> Review:
    review: Review = request.app.state.review
    return review


ScanningReview = Annotated[Review, Depends(_get_review)]


def _get_scanned_review(
    review: ScanningReview,
    partial: Annotated[bool, Query(description="Do not wait for the whole first scan.")] = False,
) -> Review:
    if not partial:
        review.wait_for_scan()
    return review


CurrentReview = Annotated[Review, Depends(_get_scanned_review)]
Precision = Annotated[
    float, Query(gt=0, le=1, description="The expected fraction of correct suggestions.")
]


async def _get_action(
    client: Annotated[str | None, Query(max_length=100, description=_ACTION_DESCRIPTION)] = None,
    action: Annotated[int | None, Query(description="A repeated number does nothing.")] = None,
    revision: Annotated[int | None, Query(description="That of the page that was seen.")] = None,
) -> Action | None:
    if client is not None and action is not None and revision is not None:
        return Action(client, action, revision)
    if (client, action, revision) != (None, None, None):
        raise HTTPException(422, "Give all of client, action and revision, or none of them.")
    return None


CurrentAction = Annotated[Action | None, Depends(_get_action)]
