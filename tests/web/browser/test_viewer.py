"""By photo and Teach me."""

import re

from playwright.sync_api import expect

from tagkin.catalog.decisions import EntryKind
from tests.web.browser.gestures import (
    double_click_slowly,
    locate_button,
    open_grid,
    open_viewer,
    press_keys,
    wait_for_decisions,
)
from tests.web.browser.sample_table import MARKUP


def test_double_click_on_accept_and_go_on_accepts_one_photo(page, app, list_stored):
    open_viewer(page, app.build_url("photos"))
    double_click_slowly(page, locate_button(page, "and go on"))
    wait_for_decisions(page)
    expect(page.locator(".pager > .muted")).to_contain_text(re.compile("^2 of"))
    assert len({entry.file for entry in list_stored()}) == 1

    name = page.locator(".pager b").inner_text()
    page.get_by_label("Precision").fill("60")
    expect(page).to_have_url(re.compile("precision=0.6"))
    expect(page.locator(".pager b")).to_have_text(name)
    page.reload()
    expect(page.locator(".pager b")).to_have_text(name)


def test_typed_keywords_are_split_and_stay_with_their_photo(page, app):
    open_viewer(page, app.build_url("photos?which=untagged"))
    first, second = (tile.photo for tile in app.review.by_photo("untagged").tiles[:2])
    press_keys(page, "k")
    page.keyboard.insert_text('Rex, "Oslo, Norway"')
    page.locator(".pager").get_by_role("button", name="Next photo").click()
    expect(page.locator(".pager")).to_contain_text("2 of")
    page.keyboard.insert_text("Fido, cafe")
    page.get_by_role("option", name="Café").click()
    expect(page.locator(".chip.accepted")).to_have_count(2)
    assert [[item.keyword for item in app.review.photo(p).keywords] for p in (first, second)] == [
        ["Rex", "Oslo, Norway"],
        ["Fido", "Café"],
    ]


def test_a_chip_shows_the_last_level_of_a_deep_keyword(page, app):
    open_viewer(page, app.build_url("photos?which=all"))
    leaf = page.locator(".chip bdi", has_text="Geiranger")
    assert leaf.evaluate("(element) => element.scrollWidth <= element.clientWidth")
    leaf_box, chip_box = (
        leaf.bounding_box(),
        page.locator(".chip", has_text="Geiranger").bounding_box(),
    )
    assert leaf_box["x"] + leaf_box["width"] < chip_box["x"] + chip_box["width"] <= 1200


def test_evidence_shows_time_and_markup_stays_text(page, app):
    open_grid(page, app.build_url(f"keywords?precision=0.5&keyword={MARKUP.replace('=', '%3D')}"))
    press_keys(page, "Space")
    suggestion = page.locator(".suggestion", has_text=MARKUP)
    relation = suggestion.locator(".evidence .relation")
    expect(relation).to_contain_text(re.compile("earlier|later"))
    was_visible = relation.is_visible()
    press_keys(page, "e")
    expect(relation).to_be_visible(visible=not was_visible)
    expect(page.locator(".pager")).to_contain_text("2024")
    press_keys(page, "k", "<")
    expect(page.get_by_role("option", name=MARKUP)).to_be_visible()
    press_keys(page, "ArrowDown", "Enter")
    expect(page.locator(".chip.accepted")).to_have_text(MARKUP)
    assert page.locator("img[src=x], [onerror]").count() == 0


def test_teach_me_in_an_untagged_library(page, sample_library, start_server, list_stored):
    table = sample_library.directory / "photos.csv"
    rows = [f"{path}," for path in list(sample_library.truth)[:3]]
    table.write_text("\n".join(["photo,keywords", *rows]), encoding="utf-8")
    server = start_server(table)
    page.goto(server.build_url())
    page.get_by_role("link", name="Keyword the first photos").click()
    expect(page.locator(".pager")).to_contain_text("1 of 3")
    for tile in server.review.by_photo("all").tiles:
        server.review.accept(tile.photo, "Rex")
    expect(page.locator(".chip.accepted")).to_have_count(1)

    double_click_slowly(page, page.locator(".actions .primary"))
    expect(page.locator(".pager")).to_contain_text("2 of 3")
    assert list_stored(EntryKind.FINISH) == []
    press_keys(page, "k", "x", "Enter", "Escape", "ArrowRight")
    expect(page.locator(".pager")).to_contain_text("3 of 3")
    assert len(list_stored(EntryKind.FINISH)) == 1

    press_keys(page, "ArrowRight")
    locate_button(page, "Show the skipped photos again").click()
    expect(page.locator(".pager")).to_contain_text("1 of 2")
