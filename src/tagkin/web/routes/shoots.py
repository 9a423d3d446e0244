"""Routes for the timeline of shoots and for one shoot."""

from fastapi import APIRouter

from tagkin.operations.suggest import DEFAULT_PRECISION
from tagkin.review.results import Page, Shoot
from tagkin.web.routes import CurrentReview, Precision

router = APIRouter(prefix="/api", tags=["shoots"])


@router.get("/shoots", name="list_shoots")
def list_shoots(review: CurrentReview, precision: Precision = DEFAULT_PRECISION) -> list[Shoot]:
    """Return the shoots, newest first."""
    return review.list_shoots(precision)


@router.get("/shoots/{shoot}/photos", name="by_shoot")
def open_shoot_listing(review: CurrentReview, shoot: str, stacked: bool = True) -> Page:
    """Open a listing of the photos of `shoot`. With `stacked`, a burst or copies share a tile."""
    return review.by_shoot(shoot, stacked=stacked)


@router.get("/shoots/{shoot}/questions", name="ask_about_shoot")
def open_question_listing(review: CurrentReview, shoot: str, stacked: bool = True) -> Page:
    """Open a listing of the few photos of `shoot` whose keywords say most about the others."""
    return review.ask_about_shoot(shoot, stacked=stacked)
