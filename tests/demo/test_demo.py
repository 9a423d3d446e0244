"""The whole pipeline with a real encoder, which the first run downloads."""

import re
import socket

from tagkin.filesystem.home import get_cache_directory


def test_demo_reaches_its_precision_and_recall_and_later_scans_run_offline(cli, monkeypatch):
    run = cli("demo")
    assert run.status == 0, run.err
    n_correct, n_suggested, n_expected = map(
        int, re.search(r"(\d+) of (\d+) right, out of (\d+)", run.out).groups()
    )
    assert n_correct >= 0.9 * n_suggested
    assert n_correct >= 0.7 * n_expected

    def reject_connection(*arguments):
        raise AssertionError("a connection was opened")

    monkeypatch.setattr(socket.socket, "connect", reject_connection)
    (get_cache_directory() / "features.sqlite").unlink()
    photo = next((get_cache_directory() / "demo").rglob("*.jpg"))
    assert "1 computed" in cli("scan", photo, "--features", "fast").out
