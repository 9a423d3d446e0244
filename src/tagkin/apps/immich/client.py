"""The calls to Immich's HTTP API, with authentication and retries."""

import os
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import httpx2

from tagkin.errors import InputError, ServerError, summarize_error

API_KEY_VARIABLE = "IMMICH_API_KEY"
READ_PERMISSIONS = ("asset.read", "asset.view", "tag.read", "user.read")
WRITE_PERMISSIONS = (*READ_PERMISSIONS, "tag.create", "tag.asset")
CONCURRENT_REQUEST_COUNT = 8
PAGE_SIZE = 1000
RETRY_DELAYS_SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0)
_TIMEOUT_SECONDS = 60
# Immich answers 400 for an asset that is deleted, locked or not shared with the key's owner.
_MISSING_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND)

type Asset = dict[str, Any]
"""An `AssetResponseDto` of Immich's OpenAPI file."""


def map_concurrently[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Yield the results in order. An exception cancels the calls that have not started."""
    with ThreadPoolExecutor(CONCURRENT_REQUEST_COUNT) as executor:
        yield from executor.map(function, items, buffersize=2 * CONCURRENT_REQUEST_COUNT)


class ImmichClient:
    """Thread-safe. It follows no redirect and uses no proxy, so only `url` receives the key."""

    def __init__(self, url: str) -> None:
        self.url = url
        key = os.environ.get(API_KEY_VARIABLE, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise InputError(
                f"{url} needs a key. Create one in Immich under Account Settings > API Keys.",
                remedy=f"Set {API_KEY_VARIABLE} to an API key.",
            )
        self._http = httpx2.Client(
            base_url=f"{url}/api",
            headers={"x-api-key": key},
            timeout=_TIMEOUT_SECONDS,
            follow_redirects=False,
            transport=httpx2.HTTPTransport(),  # An explicit transport disables HTTP_PROXY.
        )
        weakref.finalize(self, self._http.close)

    def require_permissions(self, permissions: Collection[str]) -> None:
        """Raise `InputError`, naming those of `permissions` that the key lacks."""
        granted = self._request_json("GET", "/api-keys/me")["permissions"]
        missing = [name for name in permissions if name not in granted]
        if missing and "all" not in granted:
            raise InputError(
                f"The key in {API_KEY_VARIABLE} lacks the permissions {', '.join(missing)}.",
                remedy="Add the missing permissions in Immich under Account Settings > API Keys.",
            )

    def get_user(self) -> tuple[str, float]:
        """Return the id of the key's owner, and the server's time in seconds since 1970."""
        response = self._request("GET", "/users/me")
        server_time = parsedate_to_datetime(response.headers["date"]).timestamp()
        return self._parse_json(response)["id"], server_time

    def list_tags(self) -> dict[str, str]:
        """Return the path of each of the owner's tags, by id."""
        return {tag["id"]: tag["value"] for tag in self._request_json("GET", "/tags")}

    def iter_assets(self, **filters: Any) -> Iterator[Asset]:
        """Yield the images that match `filters`, oldest first and without their tags."""
        page: str | None = "1"
        while page:
            result = self._search(page=int(page), size=PAGE_SIZE, **filters)
            yield from result["items"]
            page = result["nextPage"]

    def has_asset_count(self, count: int) -> bool:
        """Return whether `iter_assets()` would yield `count` assets, with one request."""
        result = self._search(page=max(count, 1), size=1)
        return len(result["items"]) == min(count, 1) and not result["nextPage"]

    def get_asset(self, asset_id: str) -> Asset | None:
        """Return the asset with its tags and people, or None if it is inaccessible."""
        response = self._request("GET", f"/assets/{asset_id}", _MISSING_STATUSES)
        return self._parse_json(response) if response.is_success else None

    def get_image(self, asset_id: str, size_name: str) -> bytes | None:
        """Return the encoded `thumbnail` or `preview`, or None if there is none."""
        path, query = f"/assets/{asset_id}/thumbnail", {"size": size_name, "edited": "true"}
        response = self._request("GET", path, _MISSING_STATUSES, params=query)
        return response.content if response.is_success else None

    def upsert_tags(self, paths: Collection[str]) -> dict[str, str]:
        """Create the missing tags and their parents, and return the ids of `paths` by path."""
        tags = self._request_json("PUT", "/tags", json={"tags": sorted(paths)})
        return {tag["value"]: tag["id"] for tag in tags}

    def add_tags(self, asset_id: str, tag_ids: Iterable[str]) -> bool:
        """Add all `tag_ids` in one call, and return whether the asset changed."""
        body = {"tagIds": list(tag_ids), "assetIds": [asset_id]}
        return bool(self._request_json("PUT", "/tags/assets", json=body)["count"])

    def remove_tag(self, asset_id: str, tag_id: str) -> bool:
        """Remove one tag, and return whether the asset changed."""
        results = self._request_json("DELETE", f"/tags/{tag_id}/assets", json={"ids": [asset_id]})
        return any(result["success"] for result in results)

    def _search(self, **query: Any) -> Any:
        body = {"type": "IMAGE", "order": "asc", **query}
        return self._request_json("POST", "/search/metadata", json=body)["assets"]

    def _request_json(self, method: str, path: str, **arguments: Any) -> Any:
        return self._parse_json(self._request(method, path, **arguments))

    def _parse_json(self, response: httpx2.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise InputError(
                f"{self.url} does not answer with JSON.",
                remedy="Give the address of an Immich server, with no login page in front of /api.",
            ) from None

    def _request(
        self, method: str, path: str, allowed_statuses: Collection[int] = (), **arguments: Any
    ) -> httpx2.Response:
        response = self._send_with_retries(method, path, **arguments)
        status = response.status_code
        if response.is_success or status in allowed_statuses:
            return response
        if response.is_redirect:
            raise InputError(
                f"{self.url} redirects to {response.headers.get('location')!r}, and the key is "
                "not sent on.",
                remedy="Give the server's final address.",
            )
        if status == HTTPStatus.UNAUTHORIZED:
            raise InputError(f"{self.url} rejects the key.", remedy=f"Check {API_KEY_VARIABLE}.")
        raise ServerError(
            f"{self.url} answers {method} /api{path} with status {status}.",
            remedy="Check that the address is an Immich server's, and see its log.",
        )

    def _send_with_retries(self, method: str, path: str, **arguments: Any) -> httpx2.Response:
        """Retry with exponential backoff. Every call of this client is idempotent."""
        for delay in (0.0, *RETRY_DELAYS_SECONDS):
            time.sleep(delay)
            try:
                response = self._http.request(method, path, **arguments)
            except httpx2.RequestError as error:
                cause = summarize_error(error)
                continue
            if not (response.is_server_error or response.status_code == 429):
                return response
            cause = f"status {response.status_code} for {method} /api{path}"
        raise ServerError(
            f"{self.url} is unavailable ({cause}).",
            remedy="Run the command again when the server is back; finished work is kept.",
        )
