"""Routes that write keywords to files or to a table."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Body, Response

from tagkin.review.results import ChangeSummary, PhotoApp
from tagkin.sinks.results import PastApply
from tagkin.tables.reader import XLSX_SUFFIXES
from tagkin.web.routes import CurrentReview

_XLSX_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = APIRouter(prefix="/api", tags=["write"])


@router.get("/apps", name="apps")
def list_photo_apps(review: CurrentReview) -> list[PhotoApp]:
    """Return the photo apps that keywords can be written for."""
    return review.apps()


@router.post("/plans", name="preview")
def preview_apply(
    review: CurrentReview,
    app: Annotated[str | None, Body()] = None,
    precision: Annotated[float | None, Body(gt=0, le=1)] = None,
    embed: Annotated[bool, Body()] = False,
) -> ChangeSummary:
    """Preview writing the decisions, or with `precision` the suggestions, marked unconfirmed."""
    return review.preview(app=app, precision=precision, embed=embed)


@router.get("/applies", name="list_applies")
def list_applies(review: CurrentReview) -> list[PastApply]:
    """Return the writes that can be undone, latest first."""
    return review.list_applies()


@router.post("/plans/undo", name="preview_undo")
def preview_undo(review: CurrentReview, run: int | None = None) -> ChangeSummary:
    """Preview reverting the write `run`, by default the latest."""
    return review.preview_undo(run)


@router.post("/plans/{plan}/write", name="write")
def write_plan(review: CurrentReview, plan: int) -> ChangeSummary:
    """Apply the previewed `plan`."""
    return review.write(plan)


@router.get("/outcome", name="last_outcome")
def get_last_outcome(review: CurrentReview) -> ChangeSummary | None:
    """Return the result of the latest write since the app started."""
    return review.get_last_outcome()


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}, _XLSX_MEDIA_TYPE: {}}}},
    name="export",
)
def download_table(review: CurrentReview, unconfirmed: bool = False) -> Response:
    """Return a CSV or XLSX source with the decisions in it, else all photos' keywords as CSV."""
    name, content = review.export_download(unconfirmed=unconfirmed)
    # RFC 6266: a name that is not plain ASCII is percent-encoded.
    encoded_name = quote(name, errors="replace")
    parameter = f'filename="{name}"' if encoded_name == name else f"filename*=utf-8''{encoded_name}"
    media_type = _XLSX_MEDIA_TYPE if name.lower().endswith(XLSX_SUFFIXES) else "text/csv"
    headers = {"Content-Disposition": f"attachment; {parameter}"}
    return Response(content, media_type=media_type, headers=headers)
