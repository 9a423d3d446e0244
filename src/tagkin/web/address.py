"""The server's socket and URL. It imports no web framework, so the URL prints without delay."""

import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tagkin.errors import InputError
from tagkin.filesystem.home import get_cache_directory

_LOOPBACK_HOST = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    """A loopback port, and the access token that requests must send."""

    port: int
    token: str

    @property
    def url(self) -> str:
        """The URL of the page, including the token."""
        return f"http://{_LOOPBACK_HOST}:{self.port}/?token={self.token}"

    @property
    def allowed_hosts(self) -> set[str]:
        """The valid values of the `Host` header. Browsers omit port 80."""
        return {f"{name}:{self.port}".removesuffix(":80") for name in (_LOOPBACK_HOST, "localhost")}


@contextmanager
def open_listener(port: int = 0) -> Iterator[tuple[socket.socket, Address]]:
    """Yield a loopback socket and its address with a new token. `port=0` selects a free port."""
    try:
        listener = socket.create_server((_LOOPBACK_HOST, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}.",
            remedy="Choose another port with --port, or omit that option.",
        ) from error
    with listener:
        # Nagle's algorithm would delay each response on a keep-alive connection by 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener, Address(listener.getsockname()[1], secrets.token_urlsafe(32))


@contextmanager
def open_in_browser(address: Address) -> Iterator[None]:
    """Open the URL via a private redirect file, since other users can read process arguments."""
    # A browser from a snap can read neither hidden directories nor the system's temporary one.
    parent = Path.home() if (Path.home() / "snap").is_dir() else get_cache_directory()
    with tempfile.TemporaryDirectory(prefix="tagkin-open-", dir=parent) as directory:
        redirect_path = Path(directory, "tagkin.html")
        redirect_path.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0; url={address.url}">'
            f'<title>tagkin</title><a href="{address.url}">Open tagkin</a>',
            encoding="utf-8",
        )
        # With some browsers, `webbrowser.open` blocks until the browser exits.
        threading.Thread(target=webbrowser.open, args=[redirect_path.as_uri()], daemon=True).start()
        yield
