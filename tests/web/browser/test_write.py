"""Write, and changes that other programs make to the files."""

import re
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from tagkin import Library
from tests.web.browser.gestures import (
    double_click_slowly,
    locate_button,
    locate_tiles,
    open_grid,
    open_viewer,
    press_keys,
)
from tests.web.servers import FEATURES

CREATOR_TOOL = b'<CreatorTool xmlns="http://ns.adobe.com/xap/1.0/">Lightroom</CreatorTool>'


@pytest.fixture
def server(start_server, sample_library):
    """A server for two of the sample library's directories."""
    for directory in sorted(sample_library.directory.iterdir())[2:]:
        shutil.rmtree(directory)
    return start_server(sample_library.directory)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def mark_as_saved_by_lightroom(path):
    with Image.open(path) as image:
        end_tag = b"</rdf:Description>"
        xmp = image.info["xmp"].replace(end_tag, CREATOR_TOOL + end_tag)
        image.copy().save(path, xmp=xmp)


def test_write_and_undo_a_past_write(page, sample_library, request):
    mark_as_saved_by_lightroom(list(sample_library.truth)[3])
    server = request.getfixturevalue("server")
    before = read_files(sample_library.directory)
    first, second = (tile.photo for tile in server.review.by_photo("untagged").tiles[:2])
    server.review.accept(first, "Rex")
    page.goto(server.build_url("write"))
    page.get_by_label("Lightroom Classic").press("Space")
    expect(page.locator(".notes")).to_contain_text("tick “Embed in the photo files”")
    page.get_by_label("Embed in the photo files").check()
    expect(page.locator(".steps")).to_contain_text("Save Metadata")
    assert read_files(sample_library.directory) == before
    double_click_slowly(page, locate_button(page, "Write 1 file"))
    expect(page.get_by_role("heading", name="Wrote 1 file")).to_be_visible()
    expect(page.locator(".steps")).to_contain_text("Read Metadata")
    expect(page.locator(".steps")).not_to_contain_text("Save Metadata")
    expect(page.locator(".badge")).to_be_empty()

    server.review.accept(second, "Fido")
    page.get_by_label("Embed in the photo files").uncheck()
    page.get_by_label("digiKam").press("Space")
    expect(page.locator(".changes").last).to_contain_text(".xmp")
    held_requests = []
    page.route("**/write?*", lambda route: held_requests.append(route))
    with page.expect_request("**/write?*"):
        locate_button(page, "Write 1 file").click()
    page.get_by_role("link", name="Shoots").click()
    expect(page.locator(".shoot").first).to_be_visible()
    held_requests[0].continue_()
    page.unroute("**/write?*")
    expect(page.locator("#toast")).to_contain_text("Wrote 1 file")

    page.go_back()
    past_writes = page.get_by_role("list", name="Past writes").get_by_role("listitem")
    expect(past_writes).to_have_text([re.compile("for digiKam"), re.compile("for Lightroom")])
    past_writes.last.get_by_role("button").click()
    expect(page.locator(".changes").last).to_contain_text("Rex")
    locate_button(page, "Restore 1 file").click()
    expect(past_writes).to_have_text([re.compile("for digiKam")])
    past_writes.get_by_role("button").click()
    locate_button(page, "Restore 1 file").click()
    expect(past_writes).to_have_count(0)
    assert read_files(sample_library.directory) == before


def test_a_write_by_another_process_refreshes_the_page(page, sample_library, server):
    open_grid(page, server.build_url("keywords?precision=0.5"))
    with Library.open(sample_library.directory, features=FEATURES) as library:
        library.apply(library.plan_apply(app="digikam", precision=0.5))
    expect(locate_tiles(page).first).to_contain_text("unconfirmed")

    press_keys(page, "g", "w")
    with page.expect_download():
        page.get_by_role("link", name="Download as a table").click()
    expect(page.locator("#toast")).to_contain_text("omits unconfirmed keywords")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download with them").click()
    assert download.value.path().read_bytes() == server.review.table(unconfirmed=True)
    assert server.review.table(unconfirmed=True) != server.review.table()


def test_look_for_changed_files_refreshes_and_reports(page, sample_library, request):
    damaged = next(iter(sample_library.truth))
    content = damaged.read_bytes()
    damaged.write_bytes(b"no photo")
    open_viewer(page, request.getfixturevalue("server").build_url("photos?which=all"))
    expect(page.locator(".pager")).to_contain_text("of 31")
    locate_button(page, "1 skipped").click()
    expect(page.locator(".notes")).to_contain_text(damaged.name)

    damaged.write_bytes(content)
    locate_button(page, "Look for changed files").click()
    expect(page.locator("#toast")).to_have_text("1 photo added.")
    expect(page.locator(".pager")).to_contain_text("2 of 32")
    expect(page.locator(".source")).not_to_contain_text("skipped")
