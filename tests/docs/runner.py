"""Runs a page's `sh` and `python` blocks in order, with `tagkin` commands in this process."""

import io
import os
import re
import shlex
import subprocess
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path

from tagkin import Library
from tagkin.apps.immich.client import WRITE_PERMISSIONS
from tagkin.features import DEFAULT_FEATURES
from tests.immich.account import Account
from tests.immich.fake_server import FakeServer
from tests.web.servers import run_server

IMMICH_URL = "https://photos.example.org"
REVIEW_URL = "http://127.0.0.1:8765"
_EXTERNAL_PROGRAMS = ("cat", "cp", "curl", "head", "mkdir", "mv")


def list_commands(script):
    """Split a shell script into the words of each command, without comments."""
    lines = script.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


class ExampleRunner(ExitStack):
    """Answers yes to each prompt, and stops `review` and `watch` after their first result."""

    def __init__(self, scenes, cli, monkeypatch):
        super().__init__()
        self.namespace = {}
        self._scenes, self._cli, self._monkeypatch = scenes, cli, monkeypatch
        watch = Library.watch
        monkeypatch.setattr(Library, "watch", lambda *a, **k: islice(watch(*a, **k), 1))
        monkeypatch.setattr("tagkin.web.server.serve_review", _accept_first_suggestions)
        monkeypatch.setattr("webbrowser.open", lambda url: True)
        Path(".curlrc").write_text('fail\nnoproxy = "*"\n', "utf-8")

    def run_block(self, block):
        urls = set(re.findall(r"\w+://[\w.:-]+", block.code))
        assert urls <= {IMMICH_URL, REVIEW_URL}, "Only these addresses have a test server."
        code = block.code.replace("--port 8765", "--port 0")
        if IMMICH_URL in urls:
            code = code.replace(IMMICH_URL, self._immich_url)
        if REVIEW_URL in urls:
            code = code.replace(REVIEW_URL, self._review_url)
        if block.language == "python":
            exec(code, self.namespace)
        else:
            for words in list_commands(code):
                self._run_command([os.path.expandvars(os.path.expanduser(w)) for w in words])

    def _run_command(self, words):
        match words:
            case ["export", assignment] if assignment.startswith("IMMICH_API_KEY="):
                assert self._immich_url  # Sets the variable to the fake server's key.
            case ["export", assignment]:
                self._monkeypatch.setenv(*assignment.split("=", 1))
            case ["tagkin", *arguments, ">", path]:
                output = self._run_tagkin(arguments)
                assert output, words
                Path(path).write_text(output, "utf-8")
            case ["tagkin", *arguments]:
                self._run_tagkin(arguments)
            case _:
                assert words[0] in _EXTERNAL_PROGRAMS, f"List {words} in PARSED_BLOCKS."
                subprocess.run(words, check=True, capture_output=True, timeout=60)

    def _run_tagkin(self, arguments):
        self._monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
        result = self._cli(*arguments)
        assert result.status == 0, f"{shlex.join(arguments)}\n{result.err}"
        assert result.out or result.err, arguments
        for option, value in pairwise(arguments):
            assert option not in ("-o", "--output", "--plot") or Path(value).exists()
        return result.out

    @cached_property
    def _immich_url(self):
        self._monkeypatch.setattr("tagkin.sinks.immich.writer.POLL_INTERVAL_SECONDS", 0.01)
        account = Account(self.enter_context(closing(FakeServer())))
        self.enter_context(account.http)
        self._monkeypatch.setenv("IMMICH_API_KEY", account.create_key(WRITE_PERMISSIONS))
        for scene in self._scenes[:64]:
            asset_id = account.server.upload_photo(account.user, scene.path.read_bytes())
            if scene.is_tagged:
                tags = account.request("PUT", "/tags", tags=scene.keywords).json()
                tag_ids = [tag["id"] for tag in tags]
                account.request("PUT", "/tags/assets", tagIds=tag_ids, assetIds=[asset_id])
        return account.url

    @cached_property
    def _review_url(self):
        server = self.enter_context(run_server("~/Pictures", features=DEFAULT_FEATURES))
        self._monkeypatch.setenv("TOKEN", server.address.token)
        return f"http://127.0.0.1:{server.address.port}"


def _accept_first_suggestions(review, listener, address):
    """Act as the user of `tagkin review`, so that a later `apply` has something to write."""
    review.wait_for_scan()
    review.wait()
    for count in review.overview(0.5).keywords[:1]:
        review.decide_down_to(review.by_keyword(count.keyword, 0.5).listing, 0)
