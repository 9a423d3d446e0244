"""Runs the review app in a thread of the test process."""

import threading
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from tagkin import Library
from tagkin.review import Review
from tagkin.web.address import Address, open_listener
from tagkin.web.server import ReviewServer

FEATURES = "color-moments"


class Server(NamedTuple):
    """`client` sends the token."""

    address: Address
    review: Review
    client: httpx.Client

    def build_url(self, fragment=""):
        return f"{self.address.url}#{fragment}"


@contextmanager
def run_server(source, *, port=0, incremental=False, features=FEATURES):
    with open_listener(port) as (listener, address):
        review = Library.open(source, features=features).review(incremental=incremental)
        server = ReviewServer(review, address)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{address.port}",
                headers={"Authorization": f"Bearer {address.token}"},
                timeout=120,
                trust_env=False,
            ) as client:
                yield Server(address, review, client)
        finally:
            server.should_exit = True
            thread.join()
