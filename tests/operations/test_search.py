import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tagkin import Library
from tagkin.concepts.search.scoring import score_text_similarity
from tagkin.errors import InputError
from tagkin.operations.search.similarity import has_known_word
from tagkin.workspace.extractor_pool import ExtractorPool

HSV = ("--features", "hsv")
ROWS = [
    *[("red", "Fruit|red cherry")] * 8,  # 0 to 7
    *[("green", "grass")] * 8,  # 8 to 15
    *[("blue", "sea")] * 8,  # 16 to 23
    *[("red green", "Fruit|red cherry;grass")] * 6,  # 24 to 29
    ("red", ""),
    ("red", "2019"),
    ("blue", ""),
]


@pytest.fixture
def table(make_color_table):
    return make_color_table(ROWS)


def get_row_numbers(hits):
    return [int(Path(hit.photo).stem) for hit in hits]


def test_tagged_matches_rank_before_predicted_matches(table):
    library = Library.open(table, features="hsv")
    result = library.search("Red Cherry")
    assert set(get_row_numbers(result)[:14]) == {*range(8), *range(24, 30)}
    assert set(get_row_numbers(result)[14:16]) == {30, 31}
    assert [hit.match for hit in result.hits[13:15]] == ["tagged", "likely"]
    assert result.hits[14].why.startswith("probably Red Cherry")
    assert (result.n_tagged, result.related[0]) == (14, "grass")

    assert set(get_row_numbers(library.search("red cherry grass"))[:6]) == set(range(24, 30))
    assert get_row_numbers(library.search(["red cherry", "grass"])) == get_row_numbers(
        library.search("red cherry, grass")
    )
    for without in (
        library.search("Fruit -grass"),
        library.search("fruit", without="grass"),
        library.search("fruit without any grass or sea"),
    ):
        assert without.n_tagged == 8
        assert not set(get_row_numbers(without)) & {*range(8, 16), *range(24, 30)}
    assert get_row_numbers(library.search("2019")) == [31]  # Not learned, but searchable.
    assert len(library.search("sea", limit=3)) == 3


def test_example_photo_inside_or_outside_the_library(table, tmp_path_factory):
    library = Library.open(table, features="hsv")
    outside = shutil.copy(table.with_name("32.png"), tmp_path_factory.mktemp("other") / "q.png")
    assert set(get_row_numbers(library.search(outside, limit=9))) == {*range(16, 24), 32}
    inside = library.search(str(table.with_name("32.png")), limit=8)
    assert set(get_row_numbers(inside)) == set(range(16, 24))
    assert inside.hits[0].match == "similar"
    assert library.search(outside, without=["sea"]).n_matches == len(ROWS) - 8


def test_free_text_uses_the_text_encoder(table, monkeypatch):
    # Histograms replace the photo encoder, and a blue photo's histogram the text vector.
    get_extractor = ExtractorPool.get_extractor
    monkeypatch.setattr(
        ExtractorPool,
        "get_extractor",
        lambda self, name, paths=(), reader=None: get_extractor(self, "hsv"),
    )
    library = Library.open(table)
    blue = library._workspace.get_photo_set().load_vectors(np.array([32]))

    def encode_keywords(self, texts):
        return np.vstack([blue * (text == "seas") for text in texts])

    monkeypatch.setattr(ExtractorPool, "encode_keywords", encode_keywords)
    result = library.search("seas", limit=9)
    assert set(get_row_numbers(result)) == {*range(16, 24), 32}
    assert (result.hits[0].match, result.hint) == ("text", "Did you mean 'sea'?")
    assert result.related == ("sea",)
    for query in ("xqzzy", "a giraffe", "glaze"):
        result = library.search(query)
        assert (len(result), result.n_matches, result.hint) == (0, 0, "")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("gras", r"Did you mean 'grass'.*\n.*siglip2 features"),
        (" ", "empty"),
        ('-"sea"', "asks for nothing"),
        ("gone.jpg", "does not exist"),
    ],
)
def test_invalid_query_error_names_the_cause(make_color_table, query, message):
    library = Library.open(make_color_table([("blue", "sea"), ("green", "grass")]), features="hsv")
    with pytest.raises(InputError, match=message):
        library.search(query)


def test_a_library_without_keywords_is_searched_by_photo(make_color_table):
    table = make_color_table([("red", ""), ("blue", ""), ("red", "")])
    assert get_row_numbers(
        Library.open(table, features="hsv").search(table.with_name("0.png"))
    ) == [2, 1]


def test_cached_search_imports_no_heavy_module_and_detects_edits(table, cli):
    first = cli("search", table, "sea", "--format", "jsonl", *HSV)
    assert list(json.loads(first.out.splitlines()[0])) == ["photo", "score", "match", "why"]
    assert "Related:" in first.err
    script = (
        "import sys, tagkin; hits = tagkin.Library.open(sys.argv[1], features='hsv').search('sea');"
        "print(len(hits), *{'scipy', 'sklearn', 'numba', 'onnxruntime'} & set(sys.modules))"
    )
    warm = subprocess.run([sys.executable, "-c", script, table], capture_output=True, text=True)
    assert warm.stdout.split() == [str(len(first.out.splitlines()))], warm.stderr

    table.write_text(table.read_text("utf-8").replace("32.png,", "32.png,sea"), "utf-8")
    assert cli("search", table, "sea", *HSV).out.count("tagged sea") == 9


@pytest.mark.parametrize(
    ("text", "similarity", "is_match"),
    [
        ("qwewryu", 0.11, False),
        ("qwewryu", 0.15, True),
        ("two giraffes", 0.11, True),
        ("Flugzeug", 0.11, True),
        ("лошадь", 0.11, True),
    ],
)
def test_a_weak_match_counts_only_for_a_known_word(text, similarity, is_match):
    similarities, baseline = np.array([similarity, 0.02]), np.array([0.07, 0.07])
    term = score_text_similarity(similarities, baseline, has_known_word=has_known_word(text))
    assert term.scores.any() == is_match
