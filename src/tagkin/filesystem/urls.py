"""Tells the location of a server from a path."""

import os
import re
from pathlib import Path

_ASSET_KEY_PATTERN = re.compile(r"https?://.+/photos/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_url(location: str | os.PathLike[str]) -> bool:
    """Return whether `location` is an HTTP or HTTPS URL."""
    return os.fspath(location).lower().startswith(("http://", "https://"))


def is_asset_key(key: str) -> bool:
    """Return whether `key` is the URL of a photo on an Immich server."""
    return _ASSET_KEY_PATTERN.fullmatch(key) is not None


class UrlPath(Path):
    """A URL in the place of a source's path. It prints as the URL, and names no local file."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._url = url

    def __str__(self) -> str:
        return self._url

    def with_segments(self, *segments: str | os.PathLike[str]) -> Path:  # type: ignore[override]
        return Path(*segments)


def to_source_path(location: str | os.PathLike[str]) -> Path:
    """Return `location` as a `Path`. A plain `Path` would collapse the `//` of a URL."""
    return UrlPath(os.fspath(location)) if is_url(location) else Path(location)
