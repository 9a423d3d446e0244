"""A server's canonical URL, and the keys and identities of its assets."""

import hashlib
from urllib.parse import urlsplit

from tagkin.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}


def normalize_server_url(url: str) -> str:
    """Return the scheme, host and port of `url`. Errors omit `url`, which may hold a secret."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        parts = None
    if (
        parts is None
        or not parts.hostname
        or "@" in parts.netloc
        or parts.query
        or parts.path.rstrip("/") not in ("", "/api", "/photos")
    ):
        raise InputError(
            "The address cannot have a path, query or password. The key goes in IMMICH_API_KEY.",
            remedy="Give only the address of the Immich server, such as "
            "https://photos.example.org.",
        )
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    port_suffix = "" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{host}{port_suffix}"


def format_asset_key(server_url: str, asset_id: str) -> str:
    """Return the asset's `Photo.path`, which is its page in Immich's web app."""
    return f"{server_url}/photos/{asset_id}"


def get_asset_id(key: str) -> str:
    """Return the asset id in `key`."""
    return key.rpartition("/")[2]


def get_asset_identity(key: str) -> str:
    """Return the identity under which decisions are stored: a hash of the server and asset id."""
    return hashlib.sha256(key.encode()).hexdigest()[:32]
