"""The timeline, one shoot, and the first scan."""

import re
import threading

from playwright.sync_api import expect

from tagkin.catalog.decisions import EntryKind
from tagkin.review import first_scan
from tests.web.browser.gestures import (
    click_tile,
    get_grid_size,
    locate_button,
    locate_tiles,
    open_grid,
    press_keys,
    wait_for_decisions,
)


def test_a_shoot_is_keyworded_by_range_stack_and_questions(page, app, list_stored):
    page.goto(app.build_url("shoots"))
    cards = page.locator(".shoot")
    expect(cards.locator("h3")).to_have_text([f"trip-0{number}" for number in range(6, 0, -1)])
    expect(cards.first).to_contain_text("12 of 17 tagged · 5 open")
    cards.first.click()
    expect(page.get_by_role("listbox")).to_be_focused()
    assert get_grid_size(page) == 16

    click_tile(page, 1)
    click_tile(page, 3, modifiers=["Shift"])
    press_keys(page, "End", "s", "k")
    expect(page.locator(".stack-size")).to_have_text("\N{MULTIPLICATION SIGN}2")
    page.keyboard.insert_text("Oslo, Rex")
    press_keys(page, "Enter")
    expect(page.locator("#toast")).to_have_text("Accepted “Oslo”, “Rex” for 5 photos.")
    expect(page.locator(".shoot-title")).to_contain_text("15 of 17 tagged")
    locate_button(page, "Remove Rex").click()
    expect(locate_tiles(page).last.locator(".note")).to_have_text("Oslo")

    locate_button(page, "Questions").click()
    expect(page.locator(".pager")).to_contain_text("1 of 1")
    press_keys(page, "k", "x", "Enter", "Escape", "ArrowRight")
    wait_for_decisions(page)
    assert list_stored(EntryKind.FINISH)
    app.review.wait()
    expect(locate_button(page, "Suggestions")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name="Oslo").click()
    expect(page.locator("h1")).to_have_text("Oslo")
    locate_button(page, "less certain").click()
    assert 10 < get_grid_size(page) <= 12


def test_the_app_works_during_the_first_scan(page, sample_library, start_server, monkeypatch):
    release, scan_batch = threading.Event(), first_scan.BatchedScan.scan_batch
    batches = []

    def scan_first_batch_only(self):
        assert not batches or release.wait(120)
        batches.append(scan_batch(self))
        return batches[-1]

    monkeypatch.setattr(first_scan, "FIRST_BATCH_SIZE", 24)
    monkeypatch.setattr(first_scan.BatchedScan, "scan_batch", scan_first_batch_only)
    # The shared cache has no vectors of these features.
    server = start_server(sample_library.directory, incremental=True, features="hsv")
    try:
        shoot = server.review.list_shoots()[0]
        open_grid(page, server.build_url(f"shoots?shoot={shoot.shoot}"))
        expect(page.locator(".activity")).to_have_text("Scanned 24 of 96")
        press_keys(page, "a", "k", "x", "Enter")
        expect(page.locator(".badge")).to_have_text(str(shoot.n_photos))
    finally:
        release.set()
    assert server.client.get("/api/photos?which=all").json()["size"] == 96
    expect(page.locator(".shoot-title")).to_contain_text(re.compile(r"of 16 tagged"))
