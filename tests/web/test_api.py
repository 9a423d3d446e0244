import http.client
import mimetypes
import os
import re
import subprocess
import sys
import threading
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import pytest

from tagkin import Library
from tagkin.web import security
from tagkin.web.address import open_in_browser, open_listener


def test_every_route_requires_the_token(client, address):
    paths = client.get("/openapi.json").json()["paths"]
    assert len(paths) > 20
    del client.headers["Authorization"]
    for path, methods in {"/": ["get"], "/openapi.json": ["get"], **paths}.items():
        for method in methods:
            for params in ({}, {"token": "wrong é"}):
                assert client.request(method, path, params=params).status_code == 401, path
    for path in ("/", "/openapi.json", "/api/keywords"):
        response = client.get(path, params={"token": address.token})
        assert response.status_code == 200
        assert "set-cookie" not in response.headers
        assert "default-src 'none'" in response.headers["content-security-policy"]


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(client, address):
    for headers in (
        {"Host": f"example.test:{address.port}"},
        {"Host": f"127.0.0.1.example.test:{address.port}"},
        {"Origin": "http://example.test"},
        {"Origin": f"http://127.0.0.1:{address.port + 1}"},
        {"Origin": "null"},
    ):
        assert client.get("/api/status", headers=headers).status_code == 403, headers
    same_origin = {
        "Host": f"localhost:{address.port}",
        "Origin": f"http://localhost:{address.port}",
    }
    assert client.get("/api/status", headers=same_origin).status_code == 200


def test_photos_are_served_by_id_and_never_by_path(client, sample_library):
    photo = client.get("/api/photos").json()["tiles"][0]["photo"]
    assert client.get(f"/api/photos/{photo}/image").content.startswith(b"\xff\xd8")
    path = next(iter(sample_library.truth))
    for name in (path.name, path.as_posix(), path.as_posix().replace("/", "%2F")):
        assert client.get(f"/api/photos/{name}/image").status_code == 404
    assert client.get("/static/%2E%2E/security.py").status_code == 404
    assert client.get("/docs").status_code == 404


def test_static_media_types_override_the_system_mapping(request, monkeypatch):
    types = {"index.html": "html", "js/main.js": "javascript", "css/grid.css": "css"}
    mimetypes.init()
    for name in types:
        monkeypatch.setitem(mimetypes.types_map, Path(name).suffix, "text/plain")
    client = request.getfixturevalue("client")
    for name, subtype in types.items():
        assert client.get(f"/static/{name}").headers["content-type"].startswith(f"text/{subtype}")


def test_invalid_requests_return_a_status_code_and_detail(client):
    for response, status, text in (
        (client.get("/api/grid?keyword=unicorn"), 400, "'unicorn' is not among"),
        (client.get("/api/keywords?precision=80"), 422, "precision"),
        (client.get("/api/listings/999"), 404, "out of date"),
        (client.post("/api/decisions", json=[{"photo": "x"}]), 422, "keyword"),
        (client.post("/api/plans", content='{"app": "digikam"}'), 422, "Content-Type"),
        (client.post("/api/plans", json={"app": "digikam", "embedd": True}), 422, "'embedd'"),
        (client.post("/api/undo", json={"step": 1}), 422, "'step'"),
        (client.post("/api/undo?revision=1"), 422, "all of client"),
        (
            client.post(
                "/api/decisions", json=[{"photo": "x", "keyword": "y", "accepted": True, "z": 1}]
            ),
            422,
            "0.z",
        ),
        (client.post("/api/suggest", content=b"no photo"), 422, "no known image format"),
        (client.post("/api/suggest", files={"file": b"x"}), 415, "--data-binary"),
    ):
        assert response.status_code == status
        assert text in response.json()["detail"]


def test_upload_matches_suggest_and_is_not_stored(client, sample_library, home, monkeypatch):
    (home / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(home / "temporary"))
    photo = list(sample_library.truth)[3]
    actual = client.post("/api/suggest?top=3", content=photo.read_bytes()).json()["keywords"]
    external_path = photo.rename(sample_library.directory.parent / "outside.jpg")
    (expected,) = Library.open(sample_library.directory, features="color-moments").suggest(
        external_path, top=3
    )
    assert [(entry["keyword"], entry["probability"]) for entry in actual] == [
        (entry.keyword, pytest.approx(entry.probability)) for entry in expected.keywords
    ]
    assert all(entry["evidence"] for entry in actual)
    assert not list((home / "temporary").iterdir())


def test_upload_over_the_size_limit_is_rejected(client, address, monkeypatch):
    assert "200 MB" in client.get("/openapi.json").text
    connection = http.client.HTTPConnection("127.0.0.1", address.port, timeout=60)
    headers = {"Content-Length": str(security.MAX_PHOTO_BYTES + 1)}
    connection.request("POST", f"/api/suggest?token={address.token}", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()
    monkeypatch.setattr(security, "MAX_PHOTO_BYTES", 1000)
    assert client.post("/api/suggest", content=iter([bytes(600)] * 2)).status_code == 413


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such file names")
def test_non_utf8_file_name_is_listed(sample_library, request):
    name = os.fsdecode(b"caf\xe9.jpg")
    list(sample_library.truth)[3].rename(sample_library.directory / name)
    tiles = request.getfixturevalue("client").get("/api/photos?which=untagged").json()["tiles"]
    assert name in [tile["name"] for tile in tiles]


def test_command_prints_the_url_first_and_exits_cleanly(sample_library):
    command = ["review", sample_library.directory, "--features", "color-moments", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "tagkin", *command], **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", url)
            assert "<title>tagkin" in httpx.get(url, timeout=120, trust_env=False).text
        finally:
            process.terminate()
        stdout, stderr = process.communicate(timeout=120)
    assert stdout == "" and "Traceback" not in stderr and url[-43:] not in stderr
    assert process.returncode == 0 or sys.platform == "win32"


def test_port_in_use_is_reported(cli, sample_library):
    with open_listener() as (listener, address):
        assert listener.getsockname()[0] == "127.0.0.1"
        run = cli("review", sample_library.directory, "--port", address.port, "--no-browser")
    assert (run.status, run.out) == (2, "")
    assert f"port {address.port}" in run.err


@pytest.mark.parametrize("has_snaps", [False, True])
def test_the_browser_is_not_given_the_token_as_an_argument(monkeypatch, tmp_path, has_snaps):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    if has_snaps:
        (tmp_path / "snap").mkdir()
    opened_urls, opened = [], threading.Event()
    monkeypatch.setattr(webbrowser, "open", lambda url: (opened_urls.append(url), opened.set()))
    with open_listener() as (_, address), open_in_browser(address):
        assert opened.wait(60) and address.token not in opened_urls[0]
        page = Path(url2pathname(urlsplit(opened_urls[0]).path))
        assert address.url in page.read_text(encoding="utf-8")
        assert (page.parents[1] == tmp_path) == has_snaps and page.parent.name[0] != "."
        assert sys.platform == "win32" or page.parent.stat().st_mode & 0o077 == 0
    assert not page.exists()
