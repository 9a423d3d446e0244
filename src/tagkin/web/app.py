"""The ASGI application: routes, static files and error responses."""

import json
import mimetypes
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import APIKeyQuery, HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from tagkin.errors import InputError, ServerError, TagkinError, UnreadablePhotoError
from tagkin.review import Review
from tagkin.review.errors import ReviewClosedError, UnknownIdError
from tagkin.web.address import Address
from tagkin.web.routes import decisions, exploration, output, photos, shoots, upload
from tagkin.web.routes.validation import reject_unknown_fields
from tagkin.web.security import STATIC_PREFIX, SecurityMiddleware

_STATIC_DIRECTORY = Path(__file__).with_name("static")
# The Windows registry can map these suffixes to other types, which browsers refuse to load.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_STATUS_CODES = {
    ReviewClosedError: 503,
    UnknownIdError: 404,
    UnreadablePhotoError: 422,
    InputError: 400,
    ServerError: 502,
}


class AsciiJsonResponse(JSONResponse):
    """ASCII-escaped JSON, since a file name can contain surrogates that UTF-8 cannot encode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode("ascii")


def create_app(review: Review, address: Address) -> ASGIApp:
    """Return the app for `review`, which only accepts the host and token of `address`."""
    app = FastAPI(
        title="tagkin review",
        version=version("tagkin"),
        description="Send the token from the printed URL as `?token=` or as a Bearer header. "
        "All routes except /api/status wait for the first scan. An error's `detail` gives its "
        "cause and remedy.",
        # FastAPI's own documentation pages load their scripts from the network.
        docs_url=None,
        redoc_url=None,
        # FastAPI's telemetry would export keywords and the token.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        default_response_class=AsciiJsonResponse,
        # Each route's `name` is its operation id, which generated clients depend on.
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.review = review
    # These only add the token to the OpenAPI schema; `SecurityMiddleware` checks it.
    security_schemes = [
        Depends(APIKeyQuery(name="token", auto_error=False)),
        Depends(HTTPBearer(auto_error=False)),
    ]
    json_dependencies = [*security_schemes, Depends(reject_unknown_fields)]
    for module in (decisions, exploration, output, photos, shoots):
        app.include_router(module.router, dependencies=json_dependencies)
    app.include_router(upload.router, dependencies=security_schemes)

    @app.get("/", include_in_schema=False)
    def get_index_page() -> FileResponse:
        return FileResponse(_STATIC_DIRECTORY / "index.html")

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount(STATIC_PREFIX, StaticFiles(directory=_STATIC_DIRECTORY))
    for error_type in (TagkinError, OSError, RequestValidationError, Exception):
        app.add_exception_handler(error_type, _create_error_response)
    return SecurityMiddleware(app, address)


def _create_error_response(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        messages = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        return AsciiJsonResponse({"detail": "; ".join(messages)}, 422)
    if isinstance(error, TagkinError | OSError):
        codes = (code for base, code in _STATUS_CODES.items() if isinstance(error, base))
        return AsciiJsonResponse({"detail": str(error)}, next(codes, 500))
    detail = "tagkin failed unexpectedly; its terminal has the details. Your decisions are kept."
    return AsciiJsonResponse({"detail": detail}, 500)
