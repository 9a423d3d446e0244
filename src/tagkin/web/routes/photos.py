"""Routes for the status, keyword counts, listings and single photos."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from tagkin.operations.suggest import DEFAULT_PRECISION
from tagkin.review.listings import PAGE_SIZE
from tagkin.review.results import (
    KeywordUsage,
    ListingCounts,
    Overview,
    Page,
    PhotoDetail,
    Status,
    Verdict,
)
from tagkin.review.suggestions import PhotoFilter
from tagkin.review.thumbnails import THUMBNAIL_SIZE
from tagkin.web.routes import CurrentReview, Precision, ScanningReview

router = APIRouter(prefix="/api", tags=["browse"])

_IMAGE_SIZES = {"thumbnail": THUMBNAIL_SIZE, "large": 2048}


@router.get("/status", name="status")
def get_status(review: ScanningReview) -> Status:
    """Return the progress of scanning and fitting, without waiting for either."""
    return review.status()


@router.post("/rescan", status_code=204, name="rescan")
def rescan_source(review: ScanningReview) -> None:
    """Read the source again, after its files have changed."""
    review.rescan()


@router.get("/keywords", name="overview")
def get_overview(
    review: CurrentReview, precision: Precision = DEFAULT_PRECISION, shoot: str | None = None
) -> Overview:
    """Return each keyword's number of undecided suggestions at `precision`."""
    return review.overview(precision, shoot=shoot)


@router.get("/vocabulary", name="list_keywords")
def list_keywords(review: CurrentReview) -> list[KeywordUsage]:
    """Return every keyword in use, and their ancestors."""
    return review.list_keywords()


@router.get("/completions", name="complete")
def complete_keyword(
    review: CurrentReview, text: str = "", count: Annotated[int, Query(ge=1)] = 8
) -> list[str]:
    """Return the keywords that contain `text`."""
    return review.complete(text, count)


@router.get("/grid", name="by_keyword")
def open_keyword_listing(
    review: CurrentReview,
    keyword: str,
    precision: Precision = DEFAULT_PRECISION,
    shoot: str | None = None,
    stacked: bool = True,
) -> Page:
    """Open a listing of the photos suggested for `keyword`, by descending probability."""
    return review.by_keyword(keyword, precision, shoot=shoot, stacked=stacked)


@router.get("/decided", name="by_verdict")
def open_decided_listing(
    review: CurrentReview, keyword: str, verdict: Verdict, shoot: str | None = None
) -> Page:
    """Open a listing of the photos that have `verdict` on `keyword`."""
    return review.by_verdict(keyword, verdict, shoot=shoot)


@router.get("/photos", name="by_photo")
def open_photo_listing(
    review: CurrentReview,
    which: PhotoFilter = "suggested",
    precision: Precision = DEFAULT_PRECISION,
) -> Page:
    """Open a listing of photos in the library's order."""
    return review.by_photo(which, precision)


@router.get("/listings/{listing}", name="listing_page")
def get_listing_page(
    review: CurrentReview,
    listing: int,
    start: Annotated[int, Query(ge=0)] = 0,
    count: Annotated[int, Query(ge=0, le=1000)] = PAGE_SIZE,
) -> Page:
    """Return up to `count` tiles of `listing` from index `start`."""
    return review.page(listing, start, count)


@router.get("/listings/{listing}/counts", name="count_undecided")
def count_undecided(review: CurrentReview, listing: int) -> ListingCounts:
    """Count the photos of `listing` that meet the precision and have no verdict."""
    return review.count_undecided(listing)


@router.get("/listings/{listing}/position", name="find_position")
def find_position(review: CurrentReview, listing: int, photo: str) -> int | None:
    """Return the index of `photo` in `listing`, or null."""
    return review.find_position(listing, photo)


@router.get("/photos/{photo}", name="photo_detail")
def get_photo_detail(
    review: CurrentReview, photo: str, precision: Precision = DEFAULT_PRECISION
) -> PhotoDetail:
    """Return the keywords and suggestions of the photo with catalog id `photo`."""
    return review.photo(photo, precision)


@router.get(
    "/photos/{photo}/image",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
    name="photo_image",
)
def get_photo_image(
    review: CurrentReview, photo: str, size: Literal["thumbnail", "large"] = "thumbnail"
) -> Response:
    """Return a JPEG of the photo with catalog id `photo`."""
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(
        review.picture(photo, _IMAGE_SIZES[size]), media_type="image/jpeg", headers=headers
    )
