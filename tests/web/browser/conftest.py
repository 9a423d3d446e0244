"""The browser tests share one browser, one TAGKIN_HOME and, where they can, one server."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tagkin.catalog.decisions import Catalog, EntryKind
from tagkin.review import scheduler
from tests.decisions.builders import list_entries
from tests.web.browser.sample_table import write_sample_table
from tests.web.servers import run_server

TIMEOUT_MS = 60_000
OFFLINE_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="session")
def _shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("shared_home")


@pytest.fixture(autouse=True)
def home(_shared_home, monkeypatch):
    """Refits wait for `Review.wait`, which saves their time and makes each test deterministic."""
    monkeypatch.setenv("TAGKIN_HOME", str(_shared_home))
    monkeypatch.setattr(scheduler, "_DEBOUNCE_SECONDS", 3600)
    monkeypatch.setattr(scheduler, "_MAX_REFIT_DELAY_SECONDS", 3600)
    return _shared_home


@pytest.fixture(scope="package")
def _shared_server(_shared_home, _session_library, tmp_path_factory):
    table = write_sample_table(_session_library[1], tmp_path_factory.mktemp("table"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("TAGKIN_HOME", str(_shared_home))
        with run_server(table) as server:
            server.review.wait()
            yield server


@pytest.fixture
def app(_shared_server):
    """The server of the sample table. Each test's steps are undone, and any refit with them."""
    review = _shared_server.review
    version = review.status().version
    yield _shared_server
    while review.undo().number is not None:
        pass
    if review.status().version != version:
        review.wait()


@pytest.fixture
def list_stored():
    """A function that returns this test's log entries of a kind that are in effect."""
    first_step, _ = Catalog().get_revision()
    return lambda kind=EntryKind.DECIDE: [e for e in list_entries(kind) if e.step > first_step]


@pytest.fixture(scope="package")
def context():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("no `chromium` on PATH; on Debian, `apt install chromium`")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE_ARGUMENTS)
        context = browser.new_context(viewport={"width": 1200, "height": 700})
        context.set_default_timeout(TIMEOUT_MS)
        yield context


@pytest.fixture
def open_tab(context):
    """A function that opens a tab, which fails the test on a script error or a foreign request."""
    pages, errors, hosts = [], [], set()

    def record_message(message):
        # Chromium logs each response with an error status, which the app handles.
        if message.type == "error" and "Failed to load resource" not in message.text:
            errors.append(message.text)

    def open_page():
        pages.append(page := context.new_page())
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("console", record_message)
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        return page

    yield open_page
    for page in pages:
        page.close()
    assert (errors, hosts) == ([], {"127.0.0.1"})


@pytest.fixture
def page(app, start_server, open_tab):
    """It depends on the servers so that it closes before them."""
    return open_tab()
