"""Tests that use `account` run on a real server if TAGKIN_TEST_IMMICH_URL names one.

TAGKIN_TEST_IMMICH_ADMIN_KEY holds its administrator's API key. The tests leave users and photos
behind, so the server must be disposable.
"""

import os
from contextlib import closing

import pytest

from tagkin.apps.immich import client
from tagkin.sinks.immich import writer
from tests.immich.account import Account
from tests.immich.fake_server import FakeServer
from tests.immich.real_server import RealServer


def _open_account(server, monkeypatch):
    account = Account(server)
    monkeypatch.setenv("IMMICH_API_KEY", account.create_key(client.WRITE_PERMISSIONS))
    with closing(server), account.http:
        yield account


@pytest.fixture
def fake_account(monkeypatch):
    monkeypatch.setattr(writer, "POLL_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(client, "RETRY_DELAYS_SECONDS", (0.01, 0.01))
    yield from _open_account(FakeServer(), monkeypatch)


@pytest.fixture
def account(request, monkeypatch):
    if url := os.environ.get("TAGKIN_TEST_IMMICH_URL"):
        server = RealServer(url, os.environ["TAGKIN_TEST_IMMICH_ADMIN_KEY"])
        yield from _open_account(server, monkeypatch)
    else:
        yield request.getfixturevalue("fake_account")


class RequestLog(list):
    """The client's requests as (method, path). Those that `should_fail` selects raise."""

    should_fail = None


@pytest.fixture
def requests(monkeypatch):
    log, send = RequestLog(), client.ImmichClient._send_with_retries

    def send_and_log(self, method, path, **arguments):
        if log.should_fail and log.should_fail(method, path):
            raise client.ServerError("The server is stopped.")
        log.append((method, path))
        return send(self, method, path, **arguments)

    monkeypatch.setattr(client.ImmichClient, "_send_with_retries", send_and_log)
    return log
