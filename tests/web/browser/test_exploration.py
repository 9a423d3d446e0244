"""Search, the map, the audit and Keywords."""

import re

from playwright.sync_api import expect

from tests.web.browser.gestures import (
    click_tile,
    locate_button,
    locate_tiles,
    open_grid,
    press_keys,
    wait_for_decisions,
)
from tests.web.browser.sample_table import COPY_NAME, MARKUP


def get_label_font_size(page):
    script = "(text) => text.getAttribute('font-size') * text.getScreenCTM().a"
    return page.locator(".map .selected text").evaluate(script)


def test_search_grid_marks_strikes_and_rejects_a_parent(page, app, list_stored):
    open_grid(page, app.build_url("search?query=horses"))
    press_keys(page, "k")
    page.keyboard.insert_text("Animals")
    press_keys(page, "Enter")
    expect(page.locator(".summary-bar")).to_contain_text("Deciding on Animals")
    expect(page.locator(".tile[data-tagged] .mark:visible")).to_have_count(6)
    click_tile(page, 0)
    expect(locate_tiles(page, "rejected")).to_have_count(1)
    wait_for_decisions(page)
    assert {(entry.keyword, entry.accepted) for entry in list_stored()} == {
        ("Animals", False),
        ("Animals|horses", False),
    }
    click_tile(page, 0)
    wait_for_decisions(page)
    assert list_stored() == []


def test_map_finds_by_prefix_zooms_and_keeps_its_view(page, app):
    page.goto(app.build_url("map"))
    expect(page.locator(".map text", has_text=MARKUP[:12])).to_be_attached()
    page.set_viewport_size({"width": 900, "height": 300})
    locate_button(page, "Show all").click()
    assert get_label_font_size(page) < 10
    page.get_by_role("combobox").fill("horse")
    press_keys(page, "Enter")
    expect(page.locator(".node-details h2")).to_contain_text("horses")
    assert get_label_font_size(page) > 10.9
    page.get_by_role("combobox").fill("cafe")
    press_keys(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("“Café” is left out")

    locate_button(page, "Zoom in").click()
    page.wait_for_timeout(200)
    font_size = get_label_font_size(page)
    page.reload()
    expect(page.locator(".map > svg")).to_have_attribute("viewBox", re.compile("."))
    expect(page.locator(".node-details h2")).to_contain_text("horses")
    assert abs(get_label_font_size(page) - font_size) < 0.1


def test_audit_tabs_follow_a_merge(page, app, list_stored):
    audit = app.client.get("/api/audit", params={"limit": 5}).json()
    page.route("**/api/audit*", lambda route: route.fulfill(json=audit))
    page.goto(app.build_url("audit?tab=synonyms"))
    for key in ("z", None):
        locate_button(page, "Keep only “sea”").click()
        expect(page.get_by_text("ocean is no longer in use")).to_be_visible()
        press_keys(page, *filter(None, [key]))

    for kind, key, name in (("missing", "p", "First"), ("wrong", "x", "Second")):
        app.review.merge(app.review.page(audit[kind]["listing"]).tiles[0].keyword, name)
        merge_step = app.review.status().revision
        locate_button(page, kind.title()).click()
        expect(page.get_by_role("listbox", name=kind.title())).to_be_focused()
        expect(locate_tiles(page).first.locator(".keyword")).to_have_text(name)
        expect(locate_tiles(page).first).to_have_attribute("data-verdict", "")
        press_keys(page, key)
        wait_for_decisions(page)
        stored = [(e.keyword, e.accepted) for e in list_stored() if e.step > merge_step]
        assert stored == [(name, key == "p")]
    expect(page.locator("[data-tool=range]").first).to_have_text("Reject to here")
    page.wait_for_url(re.compile("tab=wrong"))
    page.reload()
    expect(locate_button(page, "Wrong")).to_have_attribute("aria-pressed", "true")


def test_keywords_are_renamed_moved_merged_and_excluded(page, app):
    page.goto(app.build_url("vocabulary"))
    for action, text, expected in (
        ("Rename Animals", "Fauna", "Fauna|horses"),
        ("Move road", "Transport", "Transport|road"),
        ("Merge railroad", "Transport|road", "Transport|road"),
    ):
        button = page.get_by_role("button", name=action, exact=True)
        button.click()
        page.keyboard.insert_text(text)
        press_keys(page, "Enter")
        expect(button).to_have_count(0)
        expect(page.get_by_title(expected, exact=True)).to_be_visible()
    row = page.get_by_role("row", name="Transport|road")
    expect(row.locator(".count")).to_have_text("30")
    for action, text in (("Exclude", "Excluded from learning"), ("Include", "")):
        row.get_by_role("button", name=action).click()
        expect(row.locator("td.muted")).to_have_text(text)
    press_keys(page, "z")
    expect(page.locator("#toast")).to_contain_text("Undone: included “road” in learning")
    expect(row.locator("td.muted")).to_have_text("Excluded from learning")


def test_audit_shows_duplicates_and_thesaurus_findings(page, app, list_stored):
    audit = app.client.get("/api/audit").json()
    finding = {"keyword": "road", "other": "street", "why": "", "n_photos": 6, "examples": []}
    page.route("**/api/audit*", lambda route: route.fulfill(json=audit | {"outside": [finding]}))
    page.goto(app.build_url("audit?tab=outside"))
    locate_button(page, "Replace with “street”").click()
    expect(page.get_by_text("road is no longer in use")).to_be_visible()
    locate_button(page, "Duplicates").click()
    copy = locate_tiles(page).filter(has_text="exact copy in")
    expect(copy).to_contain_text(COPY_NAME)
    copy.click(position={"x": 60, "y": 60})
    press_keys(page, "k", "x", "Enter")
    wait_for_decisions(page)
    assert (list_stored()[-1].keyword, list_stored()[-1].accepted) == ("x", True)


def test_an_outdated_search_is_true_and_offers_its_update(page, app):
    before = app.review.search("road")
    app.review.reject(before.page.tiles[0].photo, "road")
    open_grid(page, app.build_url("search?query=road"))
    expect(page.locator(".search-summary")).to_contain_text(f"{before.n_tagged - 1} tagged")
    expect(page.locator(".update-bar")).to_contain_text("still learning")
    app.review.wait()
    locate_button(page, "Update").click()
    expect(locate_tiles(page).first).to_be_visible()
    expect(page.locator(".update-bar")).to_have_count(0)
