"""The grid, By keyword, and the mechanisms that all pages share."""

import re

from playwright.sync_api import expect

from tests.web.browser.gestures import (
    TILE_CORNER,
    click_tile,
    double_click_slowly,
    get_grid_size,
    locate_button,
    locate_tiles,
    open_grid,
    press_keys,
    wait_for_decisions,
)
from tests.web.browser.sample_table import MARKUP
from tests.web.servers import run_server


def test_double_click_on_accept_the_rest_accepts_one_keyword(page, app, list_stored):
    keyword, size = open_grid(page, app.build_url()), get_grid_size(page)
    for index in (0, 1, 0):
        click_tile(page, index)
    double_click_slowly(page, locate_button(page, "Accept the rest"))
    expect(page.locator("h1")).not_to_have_text(keyword)
    wait_for_decisions(page)
    assert sorted((entry.keyword, entry.accepted) for entry in list_stored()) == [
        (keyword, False),
        *[(keyword, True)] * (size - 1),
    ]

    press_keys(page, "z")
    expect(page.locator("#toast")).to_contain_text(f"accepted “{keyword}” for {size - 1} photos")
    expect(page.locator("#toast img")).to_have_count(min(size - 1, 6))
    page.get_by_role("link", name="Review again").click()
    expect(page.locator(".heading")).to_contain_text(f"{keyword}{size - 1} to review")
    locate_button(page, "Rejected").click()
    expect(locate_tiles(page, "rejected")).to_have_count(1)
    expect(locate_tiles(page)).to_have_count(1)


def test_undo_reverts_only_the_verdict_that_was_taken_back(page, app, list_stored):
    open_grid(page, app.build_url())
    press_keys(page, "ArrowRight", "ArrowRight", "Enter")
    for key, accepted_count in ((None, 3), ("u", 2), ("z", 3), ("Shift+Z", 2)):
        press_keys(page, *filter(None, [key]))
        expect(locate_tiles(page, "accepted")).to_have_count(accepted_count)
    press_keys(page, "p", "ArrowLeft", "x", "ArrowLeft", "p", "ArrowLeft", "u")
    wait_for_decisions(page)
    assert [entry.accepted for entry in list_stored()] == [True, True]

    locate_tiles(page).first.dblclick(position=TILE_CORNER)
    expect(page.locator("dialog .viewer")).to_be_visible()
    expect(locate_tiles(page, "accepted")).to_have_count(2)
    wait_for_decisions(page)
    assert [entry.accepted for entry in list_stored()] == [True, True]


def test_counts_match_the_grid_after_a_refit(page, app):
    keyword, size = open_grid(page, app.build_url("keywords?precision=0.5")), get_grid_size(page)
    press_keys(page, "x", "x", "x")
    wait_for_decisions(page)
    app.review.wait()
    expect(locate_button(page, "Update the grid")).to_be_visible()
    expect(page.locator(".heading p")).to_contain_text(f"{size - 3} to review")
    expect(page.locator(".keyword-list [aria-current] .count")).to_have_text(str(size - 3))
    press_keys(page, "Shift+Enter")
    expect(page.locator("#toast")).to_have_text(f"Accepted “{keyword}” for {size - 3} photos.")


def test_a_second_tab_updates_the_first_whose_stale_action_does_nothing(
    page, open_tab, app, list_stored
):
    other = open_tab()
    for tab in (other, page):
        open_grid(tab, app.build_url())
    click_tile(other, 1)
    expect(locate_tiles(page, "rejected")).to_have_count(1)

    status = app.client.get("/api/status").json()
    page.route("**/api/status*", lambda route: route.fulfill(json=status))
    click_tile(other, 0)
    wait_for_decisions(other)
    press_keys(page, "p")
    expect(page.locator("#toast")).to_contain_text("Another tab has changed these photos")
    expect(locate_tiles(page, "rejected")).to_have_count(2)
    assert [entry.accepted for entry in list_stored()] == [False, False]


def test_an_expired_grid_reloads_itself(page, app):
    keyword = open_grid(page, app.build_url())
    press_keys(page, "ArrowRight")
    name = page.locator(".tile[aria-selected=true] .name").inner_text()
    expect(page).to_have_url(re.compile("at=1"))
    first_id = locate_tiles(page).first.get_attribute("id")
    listings = [app.review.by_photo() for _ in range(40)]
    app.review.accept(listings[0].tiles[0].photo, "Rex")
    expect(locate_tiles(page).first).not_to_have_id(first_id)
    expect(page.get_by_role("listbox")).to_be_focused()
    press_keys(page, "p")
    expect(page.locator("#toast")).to_have_text(f"Accepted “{keyword}” for {name}.")


def test_state_survives_reload_and_back(page, app):
    open_grid(page, app.build_url())
    effect = page.locator("#effect")
    default_count = int(effect.inner_text().split()[0])
    locate_button(page, "Switch between light and dark").click()
    press_keys(page, ".")
    expect(effect).not_to_contain_text(re.compile(rf"^{default_count} "))
    assert int(effect.inner_text().split()[0]) < default_count
    expect(page.get_by_role("listbox")).to_be_focused()
    keyword = page.locator("h1").inner_text()
    press_keys(page, "ArrowRight", "ArrowRight")
    expect(page).to_have_url(re.compile("at=2"))
    press_keys(page, "n")
    expect(page.locator("h1")).not_to_have_text(keyword)

    for navigate in (page.go_back, page.reload):
        navigate()
        expect(page.locator("h1")).to_have_text(keyword)
        expect(page.locator(".tile[aria-selected=true]")).to_have_attribute("aria-posinset", "3")
        expect(page.get_by_label("Precision")).to_have_value("85")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_after_a_restart_the_old_page_stores_nothing_and_the_new_one_resumes(
    page, app, list_stored
):
    source = app.review.status().source
    with run_server(source) as first:
        keyword = open_grid(page, first.build_url())
        press_keys(page, "x")
        expect(page).to_have_url(re.compile("at=1"))
        wait_for_decisions(page)
        name = page.locator(".tile[aria-selected=true] .name").inner_text()
        fragment = page.url.partition("#")[2]
    with run_server(source, port=first.address.port) as second:
        press_keys(page, "p")
        expect(page.locator("#alert")).to_contain_text("This review has ended")
        expect(locate_tiles(page, "accepted")).to_have_count(0)
        assert len(list_stored()) == 1

        assert open_grid(page, second.build_url(fragment)) == keyword
        expect(page.locator(".tile[aria-selected=true] .name")).to_have_text(name)
        press_keys(page, "z")
        expect(page.locator("#toast")).to_contain_text(f"Undone: rejected “{keyword}”")
        page.goto("about:blank")


def test_a_grid_accepts_the_spelling_that_the_library_mostly_has(page, app, list_stored):
    keyword = app.review.overview().keywords[0].keyword
    app.review.accept(app.review.by_photo("untagged").tiles[-1].photo, f"Nature|{keyword}")
    app.review.wait()
    assert open_grid(page, app.build_url(f"keywords?keyword={keyword}")) == keyword
    press_keys(page, "p", "Enter")
    wait_for_decisions(page)
    assert [entry.keyword for entry in list_stored()] == [f"Nature|{keyword}", keyword, keyword]


def test_find_ranks_exact_matches_first_and_ignores_accents(page, app):
    open_grid(page, app.build_url())
    for text, expected in (("road", "road"), ("cafe", "Café"), ("<img", MARKUP)):
        page.get_by_label("Find a keyword").fill(text)
        press_keys(page, "Enter")
        expect(page.locator("h1")).to_have_text(expected)
    assert page.locator("img[src=x], [onerror]").count() == 0


def test_grid_renders_only_visible_thumbnails(page, app):
    open_grid(page, app.build_url("search?query=railroad"))
    size = get_grid_size(page)
    for key, position in (("End", size), ("Home", 1)):
        press_keys(page, key)
        expect(page.locator(f".tile[aria-posinset='{position}'] img")).to_be_in_viewport()
        assert locate_tiles(page).count() <= 20 < size
        assert page.locator("main img").count() <= locate_tiles(page).count()
