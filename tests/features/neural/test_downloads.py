"""Downloads from a mock Hugging Face Hub on loopback."""

import hashlib
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tagkin.errors import ModelError
from tagkin.features.neural import hub
from tagkin.features.neural.checkpoints import Checkpoint

FILES = {"config.json": b"{}", "model.safetensors": bytes(3_000_000)}
CHECKPOINT = Checkpoint(
    "maker/model", "c" * 40, hashlib.sha256(FILES["model.safetensors"]).hexdigest(), tuple(FILES)
)


@pytest.fixture
def set_hub_port(tmp_path, monkeypatch):
    hub.disable_telemetry()
    from huggingface_hub import constants

    def set_port(port):
        endpoint = f"http://127.0.0.1:{port}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("TAGKIN_MODELS", raising=False)
    return set_port


@pytest.fixture
def hub_recorder(set_hub_port, recorder):
    """Start the mock server and return the reporter, which also records each HTTP method."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            recorder.events.append(self.command)
            data = FILES.get(self.path.rpartition("/")[2], b"")
            self.send_response(200 if data else 404)
            self.send_header("X-Repo-Commit", CHECKPOINT.revision)
            self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(data)

        do_GET = do_HEAD

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        set_hub_port(server.server_port)
        yield recorder
        server.shutdown()


def test_size_is_reported_before_download_and_cached_files_send_no_request(hub_recorder):
    directory = CHECKPOINT.resolve_directory(hub_recorder)
    assert {path.name: path.read_bytes() for path in directory.iterdir()} == FILES
    before_download = hub_recorder.events[: hub_recorder.events.index("GET")]
    assert any("maker/model (3 MB)" in event for event in before_download)
    hub_recorder.events.clear()
    assert CHECKPOINT.resolve_directory(hub_recorder) == directory
    assert hub_recorder.events == []


def test_progress_is_counted_in_megabytes(hub_recorder):
    steps = []
    hub_recorder.progress = contextmanager(lambda task, total: (yield steps.append))
    CHECKPOINT.resolve_directory(hub_recorder)
    assert sum(steps) == 3


def test_corrupt_weights_are_detected(hub_recorder):
    (CHECKPOINT.resolve_directory(hub_recorder) / "model.safetensors").write_bytes(
        b"\1" * 3_000_000
    )
    with pytest.raises(ModelError, match=r"Delete .*\n.* is damaged"):
        CHECKPOINT.resolve_directory(hub_recorder)


def test_http_error_gives_cause_and_remedy(hub_recorder):
    with pytest.raises(ModelError, match=r"TAGKIN_MODELS.*\n.*404"):
        replace(CHECKPOINT, files=("absent.json",)).resolve_directory(hub_recorder)


def test_connection_error_gives_cause_and_remedy(set_hub_port, recorder):
    with socket.socket() as unconnected_socket:
        unconnected_socket.bind(("127.0.0.1", 0))
        set_hub_port(unconnected_socket.getsockname()[1])
        with pytest.raises(ModelError, match=r"TAGKIN_MODELS.*\nCannot download maker/model: "):
            CHECKPOINT.resolve_directory(recorder)
