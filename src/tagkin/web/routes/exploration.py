"""Routes for active learning, search, the audit and the map."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from tagkin.review.results import AuditResult, DuplicatePage, MapLayout, Page, SearchPage
from tagkin.web.routes import CurrentReview

router = APIRouter(prefix="/api", tags=["explore"])

_Wait = Annotated[
    bool,
    Query(description="If false, use the previous fit, with the later decisions applied to it."),
]


@router.post("/teach", name="teach")
def open_teaching_listing(
    review: CurrentReview,
    count: Annotated[int, Body(ge=1, le=1000)] = 20,
    skip: Annotated[tuple[str, ...], Body()] = (),
    wait: Annotated[bool, Body(description="Wait for a pending refit.")] = True,
) -> Page:
    """Open a listing of the `count` most informative photos to tag, except the ids in `skip`."""
    return review.teach(count, skip=skip, wait=wait)


@router.get("/search", name="search")
def search_by_text(
    review: CurrentReview, query: Annotated[str, Query(max_length=2000)], wait: _Wait = True
) -> SearchPage:
    """Open a listing of the photos that match `query`."""
    return review.search(query, wait=wait)


@router.get("/photos/{photo}/similar", name="similar")
def search_by_photo(review: CurrentReview, photo: str, wait: _Wait = True) -> SearchPage:
    """Open a listing of the photos that are similar to `photo`."""
    return review.similar(photo, wait=wait)


@router.post("/listings/{listing}/keyword", name="ask_about")
def copy_listing_with_keyword(
    review: CurrentReview, listing: int, keyword: Annotated[str, Body(embed=True)]
) -> Page:
    """Open a copy of `listing` in which `keyword` is to be decided on."""
    return review.ask_about(listing, keyword)


@router.get("/audit", name="audit")
def run_audit(
    review: CurrentReview, limit: Annotated[int | None, Query(ge=1)] = None, wait: _Wait = True
) -> AuditResult:
    """Return the findings about keywords. `limit` ignores score cutoffs."""
    return review.audit(limit, wait=wait)


@router.get("/duplicates", name="duplicates")
def find_duplicates(review: CurrentReview, wait: _Wait = True) -> DuplicatePage:
    """Open a listing of the exact and near duplicates. The first call decodes every photo."""
    return review.find_duplicates(wait=wait)


@router.get("/map", name="keyword_map")
def get_map_layout(review: CurrentReview, wait: _Wait = True) -> MapLayout:
    """Return the keywords laid out by their distances."""
    return review.map(wait=wait)
