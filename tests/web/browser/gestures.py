"""What a user does in the browser."""

from playwright.sync_api import expect

TILE_CORNER = {"x": 60, "y": 40}


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def locate_tiles(page, verdict=None):
    return page.locator(".tile" if verdict is None else f".tile[data-verdict={verdict}]")


def click_tile(page, index, **options):
    locate_tiles(page).nth(index).click(position=TILE_CORNER, **options)


def get_grid_size(page):
    return int(locate_tiles(page).first.get_attribute("aria-setsize"))


def locate_button(page, name):
    return page.get_by_role("button", name=name)


def open_grid(page, url):
    """Return the page's heading, which By keyword sets to the keyword."""
    page.goto(url)
    expect(page.get_by_role("listbox")).to_be_focused()
    expect(locate_tiles(page).first).to_be_visible()
    return "".join(page.locator("h1").all_inner_texts())


def open_viewer(page, url):
    """Return the name of the photo."""
    page.goto(url)
    expect(page.locator(".actions .primary")).to_be_visible()
    return page.locator(".pager b").inner_text()


def double_click_slowly(page, locator, interval_ms=250):
    """Click twice at one point, as a person does: the page can change between the clicks."""
    locator.hover()
    page.mouse.down()
    page.mouse.up()
    page.wait_for_timeout(interval_ms)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def wait_for_decisions(page):
    page.evaluate("import('/static/js/decisions.js').then((module) => module.waitForDecisions())")
