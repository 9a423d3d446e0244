import csv
import io
import json
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from scipy.stats import pearsonr, spearmanr

from tagkin import ConceptDistance, Library
from tagkin.errors import InputError
from tagkin.operations.related import RelatedKeyword

COLORS = {
    "Fruit|cherry": (200, 20, 30),
    "Fruit|tomatoes": (205, 30, 30),
    "grass": (30, 170, 40),
    "Plants|leaf": (35, 160, 40),
    "Paper|leaf": (240, 240, 230),
    "=zorb,qxt": (20, 40, 200),
}
HSV = ("--features", "hsv")


@pytest.fixture
def table(tmp_path):
    """Thirty photos of six keywords, and a seventh keyword on two of them."""
    rng, lines = np.random.default_rng(0), ["photo,keywords"]
    for index, (keyword, color) in enumerate(list(COLORS.items()) * 5):
        pixels = np.clip(rng.normal(color, 25, (16, 16, 3)), 0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
        lines.append(f'{index}.png,"{keyword}{";picnic" * (index < 2)}"')
    (tmp_path / "photos.csv").write_text("\n".join(lines), "utf-8")
    return tmp_path / "photos.csv"


def parse_csv_rows(run):
    assert run.status == 0, run.err
    return list(csv.DictReader(io.StringIO(run.out)))


def test_distances_lists_each_pair_once_and_names_the_rare_keywords(table, cli):
    run = cli("distances", table, "--method", "adaptive", "--format", "csv")
    rows = parse_csv_rows(run)
    assert list(rows[0]) == ["a", "b", "distance", "hsv", "gist", "glcm", "bovw"]
    pairs = [frozenset((row["a"], row["b"])) for row in rows]
    keywords = {keyword for pair in pairs for keyword in pair}
    assert keywords >= {"Fruit|cherry", "grass", "'=zorb,qxt"} and "picnic" not in keywords
    assert sorted(map(sorted, pairs)) == sorted(map(sorted, combinations(keywords, 2)))
    distances = [float(row["distance"]) for row in rows]
    assert distances == sorted(distances)
    assert [sum(map(float, list(row.values())[3:])) for row in rows] == pytest.approx(
        [1] * len(rows)
    )
    assert "fewer than 5 photos): picnic" in run.err


def test_every_pair_carries_its_own_distance_and_weights(table):
    distance_table = Library.open(table, features="hsv,glcm").distances()
    for a, b, distance, weights in distance_table.pairs():
        row, column = distance_table.get_index(a), distance_table.get_index(b)
        assert distance == distance_table.distances[row, column]
        assert list(weights.values()) == pytest.approx(
            distance_table.compute_weights(row)[:, column]
        )
    aligned = distance_table.reindex_distances(["GRASS", "picnic", "Plants|leaf"])
    assert np.isnan(aligned[1]).all()
    assert (
        aligned[0, 2]
        == distance_table.distances[
            distance_table.get_index("grass"), distance_table.get_index("Plants|leaf")
        ]
    )


def test_the_preset_is_the_papers_settings(table, cli):
    common = ("distances", table, "--features", "hsv,glcm", "--format", "csv")
    explicit = ("--method", "adaptive", "--codes", 100, "--prior", 50, "--beta", 8)
    preset = parse_csv_rows(cli(*common, "--preset", "paper"))
    assert preset == parse_csv_rows(cli(*common, *explicit, "--epsilon", 0.01))
    assert preset != parse_csv_rows(cli(*common, "--method", "adaptive"))


def test_related_returns_nearest_keywords_with_reasons(table, cli):
    run = cli("related", table, "GRASS", *HSV, "--top", 2, "--format", "jsonl")
    first, second = map(json.loads, run.out.splitlines())
    assert first["keyword"] == "Plants|leaf"
    assert first["why"].startswith("alike in colour")
    assert first["distance"] <= second["distance"]
    library = Library.open(table, features="hsv")
    assert library.related("grass", top=1000) == library.related("grass", top=20)


def test_why_joins_aspects_into_a_phrase():
    def format_reason(*views):
        return RelatedKeyword("sea", 0.1, 9, views, {}, {}).why

    assert format_reason("hsv", "glcm") == "alike in colour and texture"
    assert (
        format_reason("name", "siglip2", "siglip2-subject", "gist")
        == "alike in name, content and layout"
    )
    assert format_reason() == "not especially alike"


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("chery", r"Did you mean 'Fruit\|cherry'"),
        ("leaf", "Give the keyword in full"),
        ("picnic", "fewer than 5 photos"),
        ("qqqq", "Choose a keyword from `tagkin keywords`"),
    ],
)
def test_related_explains_a_keyword_that_it_cannot_use(table, word, message):
    with pytest.raises(InputError, match=message):
        Library.open(table, features="hsv").related(word)


def test_results_are_cached_until_keywords_change(table, monkeypatch):
    before = Library.open(table, features="hsv").related("grass")
    with monkeypatch.context() as patch:
        patch.delattr(ConceptDistance, "fit")
        assert Library.open(table, features="hsv").related("grass") == before
    table.write_text(table.read_text("utf-8").replace("grass", "lawn"), "utf-8")
    assert Library.open(table, features="hsv").related("lawn")[0].keyword == before[0].keyword


def test_corrupt_neighbor_cache_is_rebuilt(table, home):
    before = Library.open(table, features="hsv").related("grass")
    (file,) = home.rglob("related-*")
    file.write_bytes(file.read_bytes().replace(b"0.", b"9."))
    assert Library.open(table, features="hsv").related("grass") == before


def test_cached_related_imports_no_heavy_module(table):
    Library.open(table, features="hsv").related("grass")
    script = (
        "import sys, tagkin; tagkin.Library.open(sys.argv[1], features='hsv').related('grass');"
        "print(*{'scipy', 'sklearn', 'numba', 'onnxruntime'} & set(sys.modules))"
    )
    process = subprocess.run([sys.executable, "-c", script, table], capture_output=True, check=True)
    assert process.stdout.split() == []


def test_against_jcn_correlates_with_the_method_jcn(table, cli):
    run = cli("distances", table, "--method", "jcn", "--format", "csv")
    jcn = {(row["a"], row["b"]): float(row["distance"]) for row in parse_csv_rows(run)}
    assert "WordNet has no such noun): =zorb,qxt" in run.err
    distances = {
        pair[:2]: pair.distance for pair in Library.open(table, features="hsv").distances().pairs()
    }
    scores = json.loads(cli("distances", table, *HSV, "--against", "jcn", "--format", "json").out)
    assert scores["n_pairs"] == len(jcn)
    expected = pearsonr([distances[pair] for pair in jcn], list(jcn.values())).statistic
    assert scores["ccj"] == pytest.approx(expected, abs=1e-5)


def test_against_ratings_matches_leaves_and_plurals(table, cli, tmp_path):
    ratings = tmp_path / "ratings.txt"
    ratings.write_text(
        "cherry tomato 9\ngrass cherry 3\ngrass tomato 4\nleaf grass 8\ncat dog 0\n", "utf-8"
    )
    library = Library.open(table, features="hsv")
    distance_table, scores = library.distances(), library.evaluate_distances(ratings)
    distances = distance_table.reindex_distances(["Fruit|cherry", "Fruit|tomatoes", "grass"])[
        [0, 0, 1], [1, 2, 2]
    ]
    assert (scores.n_pairs, scores.n_ratings, scores.n_similar) == (3, 5, 1)
    assert scores.spearman == pytest.approx(-spearmanr(distances, [9, 3, 4]).statistic)
    ranked = [pair.distance for pair in distance_table.pairs()]
    assert scores.mean_rank == 1 + ranked.index(distances[0])
    assert "mean_rank" in cli("distances", table, *HSV, "--against", ratings).out

    ratings.write_text("cat dog 9\n", "utf-8")
    run = cli("distances", table, *HSV, "--against", ratings)
    assert run.status == 2 and "0 of the 1 rated pairs" in run.err


def test_a_library_without_frequent_keywords_has_no_pairs(table, cli):
    table.write_text("photo,keywords\n0.png,cherry\n1.png,\n", "utf-8")
    run = cli("distances", table, *HSV, "--format", "csv")
    assert (run.status, run.out) == (0, "a,b,distance\n") and "no pairs yet" in run.err
    assert cli("related", table, "cherry", *HSV).status == 2
    assert cli("distances", table, *HSV, "--against", "jcn").status == 2


@pytest.mark.parametrize(
    "options",
    [
        ("--method", "nearest"),
        ("--preset", "mine"),
        ("--prior", 2),
        ("--beta", -1),
        ("--against", "no-such-file"),
    ],
)
def test_bad_options_are_refused_before_any_scan(table, cli, options, monkeypatch):
    monkeypatch.delattr("tagkin.workspace.workspace.Workspace.scan")
    run = cli("distances", table, *HSV, *options)
    assert run.status == 2 and run.err.startswith("Error: ")
