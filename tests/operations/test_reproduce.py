import csv
from itertools import combinations
from urllib.parse import unquote

import numpy as np
import pytest
from lxml import html

from tagkin import Library
from tagkin.metrics.intervals import Estimate
from tagkin.operations.reproduce.mei import data as mei_data
from tagkin.operations.reproduce.report import Claim
from tagkin.tables.csv_escaping import write_csv

COLORS = ["red", "green", "blue", "yellow", "cyan", "purple"]
ENGLISH = ["cat", "dog", "horse", "car", "bus", "train"]
FOREIGN = ["Katze", "Hunde", "Pferd", "Wagen", "Autobusse", "Eisenbahn"]
MARKUP = "=<img src=x onerror=alert(1)>"
FEATURES = ("--features", "hsv,glcm")


@pytest.fixture
def make_table(make_color_table):
    """Write photos whose colors determine their keywords. Red photos also have `MARKUP`."""

    def make(photo_count, words=ENGLISH, colors_per_photo=2):
        rng, rows = np.random.default_rng(0), []
        for _ in range(photo_count):
            indices = rng.choice(len(words), colors_per_photo, replace=False)
            keywords = [words[i] for i in indices] + [MARKUP] * (0 in indices)
            rows.append((" ".join(COLORS[i] for i in indices), ";".join(keywords)))
        return make_color_table(rows)

    return make


def write_table(path, header, rows):
    with path.open("w", encoding="utf-8") as file:
        write_csv(file, header, rows)
    return path


def write_ratings(path, words):
    rows = [(*pair, index) for index, pair in enumerate(combinations(words, 2))]
    return write_table(path, ["a", "b", "score"], rows)


def read_rows(path, **labels):
    with path.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if labels.items() <= row.items()]


def test_mei_report_agrees_with_evaluate_and_keeps_keywords_as_text(make_table, tmp_path, cli):
    rows = [tuple(row.values()) for row in read_rows(make_table(60))]
    train = write_table(tmp_path / "train.csv", ["photo", "keywords"], rows[:50])
    test = write_table(tmp_path / "test.csv", ["photo", "keywords"], rows[48:])
    page_path = tmp_path / "a #1.html"
    run = cli(
        "reproduce",
        "mei",
        train,
        "--test",
        test,
        "--seeds",
        1,
        "--features",
        "hsv",
        "-o",
        page_path,
    )
    assert run.status == 0, run.err
    assert "Experiment II is skipped" in run.err and "left out: 2" in run.err

    distinct = write_table(tmp_path / "distinct.csv", ["photo", "keywords"], rows[50:])
    expected = Library.open(train, features="hsv").evaluate(distinct, method="svm-uncalibrated")
    for measure in ("f1", "map", "best_50_recall"):
        [row] = read_rows(tmp_path / "a #1-table-2.csv", method="svm-uncalibrated", measure=measure)
        assert float(row["seed_0"]) == pytest.approx(getattr(expected, measure))
        assert float(row["low"]) <= float(row["mean"]) <= float(row["high"])
    [satisfied] = read_rows(tmp_path / "a #1-comparisons.csv", distance="sdf")
    assert float(satisfied["mean"]) > 0.6

    page = html.parse(page_path).getroot()
    assert any(MARKUP in text for text in page.xpath("//td/text()"))
    assert not page.xpath("//script | //*[@onerror] | //img[not(starts-with(@src, 'data:'))]")
    assert all((tmp_path / unquote(link)).is_file() for link in page.xpath("//a/@href"))
    assert str(tmp_path) not in page_path.read_text("utf-8")
    cells = [cell for row in read_rows(tmp_path / "a #1-annotations.csv") for cell in row.values()]
    assert any(cell.startswith(f"'{MARKUP}") for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


def test_mei_splits_nine_to_one_for_each_seed_within_the_limits(monkeypatch):
    Y = np.random.default_rng(0).random((200, 8)) < 0.5
    dataset = mei_data.Dataset(Y, Y, [], [], (), None, [])
    first, second = (dataset.create_split("II", seed) for seed in (0, 1))
    rows = np.flatnonzero(Y.sum(axis=1) > 3)
    assert sorted([*first.train, *first.test]) == rows.tolist()
    assert len(first.test) == len(rows) // 10 and set(first.test) != set(second.test)
    monkeypatch.setattr(mei_data, "MAX_TRAINING_PHOTOS", 50)
    assert len(dataset.create_split("I", 0).train) == 50


def test_nakamura_report_agrees_with_distances(make_table, tmp_path, cli, monkeypatch):
    table, ratings = make_table(120), write_ratings(tmp_path / "ratings.csv", ENGLISH)
    monkeypatch.chdir(tmp_path)
    run = cli("reproduce", "nakamura", table, *FEATURES, "--ratings", ratings, "--seeds", 2)
    assert run.status == 0, run.err
    assert "adaptive weights beat the average" in run.out

    library = Library.open(table, features=FEATURES[1])
    labels = {"prior": "50", "beta": "8", "method": "adaptive"}
    [row] = read_rows(tmp_path / "nakamura-figure-2.csv", **labels)
    assert float(row["seed_0"]) == pytest.approx(library.evaluate_distances(preset="paper").ccj)
    assert row["seed_0"] != row["seed_1"]
    agreement = library.evaluate_distances(ratings, preset="paper")
    rows = read_rows(tmp_path / "nakamura-table-1.csv", **labels)
    assert {row["measure"]: float(row["seed_0"]) for row in rows} == pytest.approx(
        {"mean_rank": agreement.mean_rank, "spearman": agreement.spearman}
    )
    assert len(html.parse(tmp_path / "nakamura.html").xpath("//img")) == 2


def test_keywords_outside_wordnet_need_ratings(make_table, tmp_path, cli):
    arguments = ("reproduce", "nakamura", make_table(40, FOREIGN), *FEATURES, "--seeds", 1)
    run = cli(*arguments, "-o", tmp_path / "r.html")
    assert run.status == 2 and "--ratings" in run.err and "English nouns" in run.err
    ratings = write_ratings(tmp_path / "ratings.csv", FOREIGN)
    for _ in range(2):  # The second run replaces the files of the first.
        run = cli(*arguments, "--ratings", ratings, "-o", tmp_path / "r.html")
        assert run.status == 0 and "Figures 2 and 3 are skipped" in run.err
    assert read_rows(tmp_path / "r-table-1.csv") and not read_rows(tmp_path / "r-figure-2.csv")


@pytest.mark.parametrize(
    ("arguments", "photo_count", "message"),
    [
        (["mei"], 10, "needs 45 training and 5 test photos"),
        (["mei"], 50, "more than 5 different keywords"),
        (["nakamura"], 10, "need 6 keywords with 5 photos each"),
        (["nakamura", "--features", "hsv"], 1, "two or more features"),
        (["mei", "--seeds", 0], 1, "number of seeds"),
        (["mei", "--ratings", "men.txt"], 1, "only to nakamura"),
    ],
)
def test_unsuitable_input_writes_nothing(
    make_table, tmp_path, cli, arguments, photo_count, message
):
    table = make_table(photo_count, ENGLISH[:4])
    run = cli("reproduce", arguments[0], table, *arguments[1:], "-o", tmp_path / "r.html")
    assert (run.status, run.out) == (2, "") and message in run.err
    assert not list(tmp_path.glob("r[.-]*"))


@pytest.mark.parametrize("name", ["r.html", "r-table-2.csv"])
def test_other_files_are_not_replaced(make_table, tmp_path, cli, name):
    (tmp_path / name).write_text("the user's own text")
    run = cli("reproduce", "mei", make_table(1), "-o", tmp_path / "r.html")
    assert run.status == 2 and "is not an output of this command" in run.err
    assert (tmp_path / name).read_text() == "the user's own text"


def test_verdict_follows_the_interval():
    intervals = (0.1, 0.2), (-0.2, -0.1), (-0.1, 0.1), (np.nan, np.nan)
    verdicts = [Claim("", "", Estimate(0, *interval, ())).verdict for interval in intervals]
    assert verdicts == ["holds", "reversed", "not shown", "not shown"]
