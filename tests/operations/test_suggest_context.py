"""`suggest`, `learn` and `evaluate` on tables with times and coordinates."""

import json
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from tagkin import Library
from tagkin.catalog.model_file import read_model
from tagkin.learning import training_set
from tagkin.learning.explanations import describe_evidence
from tagkin.tables.csv_escaping import write_csv

FEATURES = ("--features", "color-moments")
COLORS = {"red": (200, 30, 30), "green": (30, 170, 40), "blue": (30, 50, 200)}
N_TRIPS, TRIP_SIZE = 8, 16
COLUMNS = ["photo", "keywords", "time", "latitude", "longitude"]


def list_true_keywords(path):
    trip, name = str(path).replace("\\", "/").removesuffix(".png").split("/")[-2:]
    return {f"Trips|Summer|{trip}", list(COLORS)[int(name) % 3], f"from {trip}"}


def write_table(path, rows, columns=COLUMNS):
    with path.open("w", encoding="utf-8") as file:
        write_csv(file, columns, (row[: len(columns)] for row in rows))
    return path


@pytest.fixture
def rows(tmp_path):
    """A directory per trip. Every second photo is tagged with its trip and its color."""
    rng, rows = np.random.default_rng(0), []
    for trip, number in np.ndindex(N_TRIPS, TRIP_SIZE):
        photo = f"tour-{'abcdefgh'[trip]}/{number}.png"
        path = tmp_path / "library" / photo
        path.parent.mkdir(parents=True, exist_ok=True)
        color = rng.normal(list(COLORS.values())[number % 3], 25)
        pixels = rng.normal(color, rng.uniform(5, 50), (16, 16, 3))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
        time = datetime(2020, 1, 1, 9, 7, 11) + timedelta(days=40 * trip, minutes=5 * number)
        keywords = ";".join(sorted(list_true_keywords(photo))) * (number % 2 == 0)
        rows.append([photo, keywords, time.isoformat(), 30.1234 + trip, 160.4321])
    return rows


@pytest.fixture
def table(tmp_path, rows):
    return write_table(tmp_path / "library" / "photos.csv", rows)


def open_library(source):
    return Library.open(source, features="color-moments")


def count_suggestions(suggestions):
    """Return the numbers of correct and of wrong suggestions."""
    is_correct = [w.keyword in list_true_keywords(s.photo) for s in suggestions for w in s.keywords]
    return sum(is_correct), is_correct.count(False)


def test_why_names_the_kind_of_evidence(table, cli):
    run = cli("suggest", table, *FEATURES, "--why", "--format", "jsonl")
    words = [word for line in run.out.splitlines() for word in json.loads(line)["keywords"]]
    trips = [word for word in words if word["keyword"].startswith("Trips|Summer|")]
    assert len(trips) > 55
    assert {(word["evidence_kind"], word["reason"]) for word in trips} == {("time", "same hour as")}
    assert all(word["keyword"] in list_true_keywords(p) for word in trips for p in word["evidence"])
    assert {word["reason"] for word in words if word["keyword"] in COLORS} == {"looks like"}
    assert "same hour as " in cli("suggest", table, *FEATURES, "--why").out


@pytest.mark.parametrize(
    ("kind", "distance", "expected"),
    [
        ("time", 3601, "within 2 hours of"),
        ("time", 200_000, "within 3 days of"),
        ("location", 0.15, "within 200 m of"),
        ("location", 0.95, "within 1 km of"),
    ],
)
def test_reason_rounds_the_distance_up(kind, distance, expected):
    assert describe_evidence(kind, distance) == expected


def test_hierarchy_levels_are_suggested_alone_only_if_the_owner_does_so(tmp_path, rows):
    for row in rows[:48:2]:
        row[1] = row[1].replace("Trips|Summer|", "Trips|Winter|")
    for row in rows[48:64:2]:
        row[1] = "Trips|Summer;from tour-d"
    library = open_library(write_table(tmp_path / "library" / "photos.csv", rows))
    suggested = {word.keyword for s in library.suggest(top=20) for word in s.keywords}
    assert "Trips|Summer" in suggested and not suggested & {"Trips", "Trips|Winter"}


def test_saved_model_works_after_the_library_moves(tmp_path, rows):
    table = write_table(tmp_path / "library" / "photos.csv", rows, COLUMNS[:2])
    open_library(table).learn(tmp_path / "model")
    untagged = write_table(table.with_name("untagged.csv"), rows[1::2], COLUMNS[:2])
    expected = count_suggestions(Library.open(tmp_path / "model").suggest(untagged))
    moved = shutil.move(table.parent, tmp_path / "other disk")
    actual = count_suggestions(Library.open(tmp_path / "model").suggest(moved / "untagged.csv"))
    assert actual == expected and actual[0] > 170


def test_saved_model_has_exact_context_only_on_request(tmp_path, table, rows, cli):
    untagged = write_table(table.with_name("untagged.csv"), rows[1::2])
    for options in [], ["--exact-context"]:
        assert cli("learn", table, *FEATURES, "-o", tmp_path / "model", *options).status == 0
        arrays = read_model(tmp_path / "model").arrays
        assert np.any(arrays["context.times"] % 86_400) == bool(options)
        assert np.isclose(arrays["context.coordinates"], 160.4321).any() == bool(options)
        n_correct, n_wrong = count_suggestions(Library.open(tmp_path / "model").suggest(untagged))
        assert n_correct > 170 and n_wrong < n_correct / 4


def test_evaluate_reports_regimes_and_predictors(table, cli):
    result = open_library(table).evaluate()
    recalls = {score.regime: score.promises[0].recall for score in result.regimes}
    assert list(recalls) == ["tagged shoot", "untagged shoot", "later shoot"]
    assert recalls["tagged shoot"] > 0.8 > recalls["later shoot"]
    assert {s.predictors for s in result.keywords if s.keyword in COLORS} == {("pixels",)}
    test = write_table(
        table.with_name("test.csv"), [["tour-a/1.png", "Trips|Summer|tour-a"]], COLUMNS[:2]
    )
    [score] = open_library(table).evaluate(test).keywords
    assert "time" in score.predictors and "pixels" not in score.predictors
    assert "tagged shoot" in cli("evaluate", table, *FEATURES, "--test", test).out


def test_advice_names_photos_of_the_shoot_without_suggestions(tmp_path, rows, cli):
    for number, row in enumerate(rows):
        trip = number // TRIP_SIZE
        row[1] = f"a{trip};b{trip}" if row[1] and trip else ""
    table = write_table(tmp_path / "library" / "photos.csv", rows)
    paths = open_library(table).suggest().photos_to_tag
    assert len(set(paths)) == 5 and all("tour-a" in path for path in paths)
    assert "tag these 5 photos" in cli("suggest", table, *FEATURES).err


@pytest.mark.parametrize("is_second_source", [False, True])
def test_narrow_vocabulary_spares_photos_that_deserve_none(tmp_path, rows, is_second_source):
    for number, row in enumerate(rows):
        row[1] = "".join(list_true_keywords(row[0]) & {"red", "green"}) * (number % 2 == 0)
    library_rows = [row for row in rows if row[1] or not is_second_source]
    table = write_table(tmp_path / "library" / "photos.csv", library_rows, COLUMNS[:2])
    photos = write_table(table.with_name("new.csv"), [r for r in rows if not r[1]], COLUMNS[:2])
    suggestions = open_library(table).suggest(photos if is_second_source else None, precision=0.6)
    n_correct, n_wrong = count_suggestions(suggestions)
    assert n_correct >= 20 and n_wrong == 0


def test_many_singleton_keywords_are_not_learned(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(training_set, "_MAX_SINGLETON_KEYWORDS", 10)
    for number, row in enumerate(rows[::2]):
        row[1] += f";word {chr(97 + number // 26)}{chr(97 + number % 26)}"
    library = open_library(write_table(tmp_path / "library" / "photos.csv", rows))
    assert not any("word" in keyword for keyword in library.learn(tmp_path / "model").keywords)
    assert count_suggestions(library.suggest())[0] > 170


def test_keyword_introduced_in_review_reaches_photos_tagged_without_it(tmp_path, rows):
    for row in rows:
        row[1] = ";".join(list_true_keywords(row[0]) - {"blue"})
    table = write_table(tmp_path / "library" / "photos.csv", rows)
    blue = [row[0] for row in rows if "blue" in list_true_keywords(row[0])]
    library = open_library(table)
    with library.review() as review:
        photos = [review.photo_id(table.parent / name) for name in blue[::3][:12]]
        review.decide((photo, "blue", True) for photo in photos)
    suggestions = library.suggest(include_tagged=True)
    found = [s.photo for s in suggestions if any(word.keyword == "blue" for word in s.keywords)]
    assert len(found) >= 14 and all("blue" in list_true_keywords(photo) for photo in found)
