"""Authenticates requests, against other local users and against other origins in the browser.

The token is not a cookie, because browsers send cookies to every port of a host, including other
users' servers.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagkin.web.address import Address

STATIC_PREFIX = "/static"
UPLOAD_PATH = "/api/suggest"
MAX_PHOTO_BYTES = 200 * 10**6
MAX_JSON_BYTES = 32 * 10**6

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class SecurityMiddleware:
    """Validates each request before routing, and adds security headers to each response."""

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self._app = app
        self._address = address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        error_response = self._validate_request(Request(scope)) if scope["type"] == "http" else None
        await (error_response or self._app)(scope, receive, send_with_headers)

    def _validate_request(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        if host not in self._address.allowed_hosts:
            return _create_error_response(
                path, 403, "Invalid Host header. Use the URL that tagkin printed."
            )
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _create_error_response(path, 403, "Cross-origin requests are not allowed.")
        # Static files contain no user data, and JavaScript imports cannot send a token.
        if not path.startswith(f"{STATIC_PREFIX}/") and not self._has_valid_token(request):
            message = (
                "Missing or invalid token. Open the full URL that tagkin printed at this start."
            )
            return _create_error_response(path, 401, message, {"WWW-Authenticate": "Bearer"})
        if "transfer-encoding" in headers and path != UPLOAD_PATH:
            return _create_error_response(path, 411, "Send a Content-Length header.")
        if int(headers.get("content-length", 0)) > _get_size_limit(path):
            return _create_error_response(path, 413, format_size_error(path))
        return None

    def _has_valid_token(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        tokens = [request.query_params.get("token", ""), bearer * (scheme.lower() == "bearer")]
        expected_token = self._address.token.encode()
        return any(secrets.compare_digest(token.encode(), expected_token) for token in tokens)


def format_size_error(path: str) -> str:
    """Return the error message for a request body that exceeds the limit of `path`."""
    limit_mb = _get_size_limit(path) // 10**6
    return f"A request to {path} can be at most {limit_mb} MB. Send a smaller one."


def _get_size_limit(path: str) -> int:
    return MAX_PHOTO_BYTES if path == UPLOAD_PATH else MAX_JSON_BYTES


def _create_error_response(
    path: str, status_code: int, message: str, headers: dict[str, str] | None = None
) -> Response:
    if path == "/":
        return PlainTextResponse(message, status_code, headers)
    return JSONResponse({"detail": message}, status_code, headers)
