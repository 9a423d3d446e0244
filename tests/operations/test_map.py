import shutil
from pathlib import Path

import networkx
import pytest
from lxml import etree
from PIL import Image

from tagkin import Library
from tagkin.tables.word_lists import read_vocabulary_file

HSV = ("--features", "hsv")
MARKUP = "</script><img src=x onerror=a()>"
KEYWORDS = {
    "Fruit|cherry": "red",
    "tomato": "red",
    "Plants|leaf": "green",
    "Paper|leaf": "yellow",
    MARKUP: "blue",
    r"$\frac$ & {x}": "cyan",
}
ROWS = [(color, keyword) for keyword, color in KEYWORDS.items()] * 5 + [("red", "rare")]


@pytest.fixture
def library(make_color_table):
    return Library.open(make_color_table(ROWS), features="hsv")


def test_map_clusters_similar_keywords_and_samples_their_photos(library):
    keyword_map = library.map()
    points = {point.keyword: point for point in keyword_map.points}
    assert (set(points), list(keyword_map.left_out)) == (set(KEYWORDS), ["rare"])
    assert points["tomato"].nearest[0] == "Fruit|cherry"
    assert points["tomato"].cluster == points["Fruit|cherry"].cluster
    assert (points["Fruit|cherry"].label, points["Paper|leaf"].label) == ("cherry", "Paper|leaf")
    for point in keyword_map.points:
        assert {ROWS[int(Path(photo).stem)][1] for photo in point.samples} == {point.keyword}
        assert 0 < point.x < keyword_map.width and 0 < point.y < keyword_map.height


def test_every_output_format_escapes_keywords(library, tmp_path):
    labels = {point.label for point in library.map().points}
    for kind in ("map", "dendrogram", "heatmap"):
        library.save_map(tmp_path / "picture.svg", kind=kind)
        assert labels <= {
            text.text for text in etree.parse(tmp_path / "picture.svg").iter("{*}text")
        }
    library.save_map(tmp_path / "picture.PNG", kind="heatmap")
    assert Image.open(tmp_path / "picture.PNG").format == "PNG"

    library.save_map(tmp_path / "graph.graphml")
    graph = networkx.read_graphml(tmp_path / "graph.graphml")
    graph = networkx.relabel_nodes(graph, dict(graph.nodes(data="label")))
    assert set(graph) == set(KEYWORDS)
    distance = library.related("tomato")[0].distance
    assert graph["tomato"]["Fruit|cherry"]["distance"] == pytest.approx(distance, abs=1e-5)

    library.save_map(tmp_path / "list.txt")
    paths = [keyword.split("|") for keyword in read_vocabulary_file(tmp_path / "list.txt")]
    parents = {path[-1]: path[:-1] for path in paths}
    assert parents["tomato"] == parents["cherry"] != []
    assert parents["rare"] == ["not placed"]
    assert {MARKUP, r"$\frac$ & (x)"} <= set(parents)


def test_page_omits_directory_names_and_optionally_photos(library):
    page = library.map_html(samples=0)
    assert MARKUP not in page and library.source.parent.name not in page
    assert '"photos":[]' in page


def test_the_page_works_offline_in_a_browser(library, tmp_path):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    library.save_map(tmp_path / "map.html", samples=2)
    requests, errors = [], []
    with sync_api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto((tmp_path / "map.html").as_uri())
        page.wait_for_selector(".row")
        page.fill("#find", "IMG SRC")
        page.keyboard.press("Enter")
        assert page.inner_text("h2") == MARKUP
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
        assert page.locator("img").count() == 2

        page.fill("#find", "")
        page.click("#in")
        page.wait_for_function("() => Bokeh.documents[0].is_idle")
        page.evaluate("() => new Promise(requestAnimationFrame)")
        page.click("#map")  # The center, where the found keyword remains.
        assert page.inner_text("h2") == MARKUP
    assert [url for url in requests if not url.startswith("data:")] == [
        (tmp_path / "map.html").as_uri()
    ]
    assert errors == []


@pytest.mark.parametrize("n_keywords", [1, 2])
def test_renders_minimal_vocabularies(make_color_table, tmp_path, n_keywords):
    library = Library.open(make_color_table(ROWS[:n_keywords] * 5), features="hsv")
    for name, kind in (("a.svg", "dendrogram"), ("b.svg", "heatmap"), ("c.txt", "map")):
        library.save_map(tmp_path / name, kind=kind)
        assert "cherry" in (tmp_path / name).read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["map.pdf"], "must end in"),
        (["map.html", "--kind", "heatmap"], ".png or .svg"),
        (["map.png", "--kind", "pie"], "Unknown kind"),
        (["map.html", "--samples", "99"], "from 0 to 12"),
        (["0.png"], "is a photo"),
        (["1.txt"], "tag file or sidecar of 1.png"),
        (["map.html"], "takes 5 photos"),
    ],
)
def test_invalid_arguments_fail_without_writing(make_color_table, cli, arguments, message):
    table = make_color_table(ROWS[:2])
    before = {file: file.read_bytes() for file in table.parent.iterdir()}
    run = cli("map", table, *HSV, "-o", table.with_name(arguments[0]), *arguments[1:])
    assert run.status == 2 and message in run.err
    assert {file: file.read_bytes() for file in table.parent.iterdir()} == before
