"""Runs the app with Uvicorn."""

import asyncio
import logging
import signal
import socket
import sys

import uvicorn

from tagkin.review import Review
from tagkin.web.address import Address
from tagkin.web.app import create_app

# During a refit, a request reacquires the GIL many times and waits this long each time.
_SWITCH_INTERVAL_SECONDS = 0.0002


class ReviewServer(uvicorn.Server):
    """Serves one review. Shutdown closes the review first, which releases blocked requests."""

    def __init__(self, review: Review, address: Address) -> None:
        super().__init__(
            uvicorn.Config(
                create_app(review, address),
                log_level="warning",
                access_log=False,  # The logged URLs would contain the token.
                lifespan="off",
                ws="none",
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=3,
            )
        )
        self._review = review

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.to_thread(self._review.close)
        await super().shutdown(sockets)


def serve_review(review: Review, listener: socket.socket, address: Address) -> None:
    """Serve requests until SIGINT or SIGTERM, then raise `KeyboardInterrupt`."""
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = ReviewServer(review, address)
    # Uvicorn would log a traceback for each slow request that the shutdown cancels.
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)
    server.run([listener])
