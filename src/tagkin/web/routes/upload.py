"""The route that suggests keywords for an uploaded photo."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from tagkin.errors import UnreadablePhotoError
from tagkin.review.results import SuggestedKeyword
from tagkin.web import security
from tagkin.web.routes import CurrentReview

router = APIRouter(tags=["suggest"])

_REQUEST_BODY_SCHEMA = {
    "required": True,
    "description": f"The photo file itself, of at most {security.MAX_PHOTO_BYTES // 10**6} MB.",
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


@dataclass(frozen=True)
class SuggestionResponse:
    """A photo's keywords, best first."""

    keywords: tuple[SuggestedKeyword, ...]


@router.post(
    security.UPLOAD_PATH,
    openapi_extra={"requestBody": _REQUEST_BODY_SCHEMA},
    responses={413: {"description": security.format_size_error(security.UPLOAD_PATH)}},
    name="suggest",
)
async def suggest_for_upload(
    review: CurrentReview, request: Request, precision: float | None = None, top: int | None = None
) -> SuggestionResponse:
    """Suggest keywords for the uploaded photo, at `precision` (default 0.8) or the `top` best.

    Nothing about the photo is stored.
    """
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body: curl --data-binary @photo.jpg")
    with tempfile.TemporaryDirectory(prefix="tagkin-") as directory:
        path = Path(directory, "photo")
        with suppress(ClientDisconnect), path.open("wb") as file:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > security.MAX_PHOTO_BYTES:
                    raise HTTPException(413, security.format_size_error(security.UPLOAD_PATH))
                file.write(chunk)
        try:
            suggestions = await run_in_threadpool(
                review.suggest_for, path, precision=precision, top=top
            )
        except UnreadablePhotoError as error:
            raise HTTPException(422, f"The photo cannot be read: {error.reason}.") from error
    return SuggestionResponse(suggestions)
