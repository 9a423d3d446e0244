import csv
import io
import json
from pathlib import Path

import pytest

from tagkin import Library
from tagkin.learning import fitted_model
from tests.decisions.builders import record_decision

FEATURES = ("--features", "color-moments")


def open_library(source):
    return Library.open(source, features="color-moments")


def write_table(path, keywords_by_photo):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(photo, ";".join(keywords)) for photo, keywords in keywords_by_photo.items()]
        csv.writer(file).writerows([("photo", "keywords"), *rows])
    return path


def get_keywords(suggestion):
    return [word.keyword for word in suggestion.keywords]


def test_untagged_photos_get_correct_keywords_with_evidence(sample_library):
    suggestions = open_library(sample_library.directory).suggest(precision=0.9)
    assert [Path(suggestion.photo) for suggestion in suggestions] == list(sample_library.truth)[
        3::4
    ]
    is_correct = [
        word in sample_library.truth[Path(s.photo)] for s in suggestions for word in get_keywords(s)
    ]
    assert len(is_correct) >= 20
    assert sum(is_correct) / len(is_correct) >= 0.87
    for word in (word for suggestion in suggestions for word in suggestion.keywords):
        assert word.evidence
        assert all(word.keyword in sample_library.truth[Path(photo)] for photo in word.evidence)


def test_jsonl_and_csv_output_agree(sample_library, cli):
    command = ("suggest", sample_library.directory, *FEATURES, "--top", 3, "--format")
    lines = [json.loads(line) for line in cli(*command, "jsonl").out.splitlines()]
    rows = list(csv.DictReader(io.StringIO(cli(*command, "csv").out)))
    assert len(lines) == 24
    assert all(set(line) == {"photo", "keywords"} and len(line["keywords"]) == 3 for line in lines)
    assert rows == [
        {"photo": line["photo"], "keyword": w["keyword"], "probability": str(w["probability"])}
        for line in lines
        for w in line["keywords"]
    ]
    for line in lines:
        probabilities = [word["probability"] for word in line["keywords"]]
        assert probabilities == sorted(probabilities, reverse=True)


@pytest.mark.parametrize("method", ["logistic", "svm", "sdf"])
def test_baselines_reach_the_target_precision(sample_library, method):
    suggestions = open_library(sample_library.directory).suggest(method=method)
    is_correct = [
        word in sample_library.truth[Path(s.photo)] for s in suggestions for word in get_keywords(s)
    ]
    assert len(is_correct) >= 10
    assert sum(is_correct) / len(is_correct) >= 0.75


def test_existing_and_rejected_keywords_are_not_suggested(sample_library):
    untagged = list(sample_library.truth)[3]
    ground = sample_library.truth[untagged][0]
    record_decision(untagged, ground.upper(), False)
    library = open_library(sample_library.directory)
    existing = {photo.path: set(photo.keywords) for photo in library.keywords().photos}
    existing[str(untagged)] = {ground}
    suggestions = library.suggest(top=20, include_tagged=True)
    assert len(suggestions) == 96
    for suggestion in suggestions:
        assert len(suggestion.keywords) == 13 - len(existing[suggestion.photo])
        assert not existing[suggestion.photo] & set(get_keywords(suggestion))


def test_include_tagged_finds_missing_keywords(sample_library, tmp_path):
    incomplete = [p for p, keywords in sample_library.truth.items() if "night" in keywords][:3]
    tagged = {
        p: [w for w in keywords if w != "night" or p not in incomplete]
        for p, keywords in sample_library.truth.items()
    }
    suggestions = open_library(write_table(tmp_path / "t.csv", tagged)).suggest(
        top=1, include_tagged=True
    )
    assert [get_keywords(s) for s in suggestions if Path(s.photo) in incomplete] == [["night"]] * 3


def test_parent_is_not_suggested_with_its_child(sample_library, tmp_path):
    paths = {"sea": "Water|sea", "meadow": "Land|meadow", "desert": "Land|desert"}
    tagged = {
        photo: [f"Scene|{paths.get(word, word)}" for word in keywords] * (index % 4 != 3)
        for index, (photo, keywords) in enumerate(sample_library.truth.items())
    }
    library = open_library(write_table(tmp_path / "t.csv", tagged))
    for suggestions in (library.suggest(), library.suggest(top=4)):
        assert any("Scene|Land|desert" in get_keywords(suggestion) for suggestion in suggestions)
        for listed in map(get_keywords, suggestions):
            assert "Scene" not in listed
            assert not any(child.startswith(f"{word}|") for word in listed for child in listed)


def test_model_is_cached_until_keywords_change(sample_library, monkeypatch):
    first = open_library(sample_library.directory).suggest()
    monkeypatch.setattr(fitted_model, "fit_annotator", lambda *arguments: 1 / 0)
    assert open_library(sample_library.directory).suggest() == first
    assert len(open_library(sample_library.directory).suggest(top=2)) == 24
    record_decision(next(iter(sample_library.truth)), "new", True)
    with pytest.raises(ZeroDivisionError):
        open_library(sample_library.directory).suggest()


@pytest.mark.parametrize("features", ["color-moments", "hsv,bovw"])
def test_saved_model_reproduces_suggestions(sample_library, tmp_path, monkeypatch, features):
    new = (sample_library.directory / "trip-06").rename(tmp_path / "new")
    library = Library.open(sample_library.directory, features=features)
    library.learn(tmp_path / "model", exact_context=True)
    expected = library.suggest(new, top=3, evidence=0)
    assert not any(part in (tmp_path / "model").read_bytes() for part in (b"trip-", b"scene-"))
    monkeypatch.setenv("TAGKIN_HOME", str(tmp_path / "another-computer"))
    assert Library.open(tmp_path / "model").suggest(new, top=3) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-9], "damaged"),
        (lambda data: data[:-9] + b"x" * 9, "damaged"),
        (lambda data: data.replace(b'format\\": 2', b'format\\": 9'), "newer tagkin"),
    ],
)
def test_a_bad_model_file_is_refused(sample_library, tmp_path, cli, change, message):
    model = tmp_path / "model"
    assert cli("learn", sample_library.directory, *FEATURES, "-o", model).status == 0
    model.write_bytes(change(model.read_bytes()))
    run = cli("suggest", model, sample_library.directory)
    assert run.status == 2
    assert message in run.err


def test_learn_overwrites_no_other_file(sample_library, cli):
    photo = next(iter(sample_library.truth))
    before = photo.read_bytes()
    assert cli("learn", sample_library.directory, *FEATURES, "-o", photo).status == 2
    assert photo.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "does not exist"),
        (["empty"], "empty"),
        (["untagged.csv"], "no keywords to learn from"),
        (["gone.csv"], "can be read"),
        (["library", "--precision", "90"], "such as 0.9"),
        (["library", "--vocabulary", "builtin"], "siglip2"),
        (["library", "--vocabulary", "builtin:it"], "builtin:de"),
        (["library", "--top", "0"], "1 or more"),
        (["library", "--method", "magic"], "Choose from"),
        (["library", "--method", "zero-shot"], "siglip2"),
        (["library", "--features", "sift"], "Choose from"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(
    sample_library, cli, monkeypatch, arguments, message
):
    monkeypatch.chdir(sample_library.directory.parent)
    Path("empty").mkdir()
    write_table(Path("untagged.csv"), dict.fromkeys(sample_library.truth, ()))
    write_table(Path("gone.csv"), {"a.jpg": ["dog"], "b.jpg": ["cat"]})
    run = cli("suggest", *FEATURES, *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_evaluate_scores_the_output_of_suggest(sample_library, tmp_path, cli):
    hidden = dict(list(sample_library.truth.items())[3::4])
    test = write_table(tmp_path / "test.csv", hidden)
    run = cli("evaluate", sample_library.directory, *FEATURES, "--test", test, "--format", "json")
    scores = json.loads(run.out)
    known = {word for keywords in hidden.values() for word in keywords}
    pairs = [
        (s.photo, w)
        for s in open_library(sample_library.directory).suggest(top=5)
        for w in get_keywords(s)
    ]
    correct_count = sum(word in hidden[Path(photo)] for photo, word in pairs)
    suggested_count = sum(word in known for _, word in pairs)
    assert scores["micro_f1"] == pytest.approx(
        2 * correct_count / (suggested_count + sum(map(len, hidden.values())))
    )
    assert {"precision", "recall", "f1", "n_plus", "map"} <= set(scores)
    assert "rcc" not in scores


def test_evaluate_cross_validates_compares_and_plots(sample_library, tmp_path, cli):
    run = cli(
        *(
            "evaluate",
            sample_library.directory,
            *FEATURES,
            "--against",
            "coherent",
            "--format",
            "json",
        ),
        *("--plot", tmp_path / "curves.svg"),
    )
    scores = json.loads(run.out)
    assert (scores["n_photos"], scores["rcc"], scores["rcc_ties"]) == (72, 0, 1)
    assert 0.6 < scores["map"] < 1
    assert "Calibration" in (tmp_path / "curves.svg").read_text("utf-8")


def test_a_keyword_removed_in_the_app_after_it_was_written_stays_removed(sample_library, tmp_path):
    photo = list(sample_library.truth)[3]
    ground, library = sample_library.truth[photo][0], open_library(sample_library.directory)
    record_decision(photo, ground, True)
    library.apply(library.plan_apply(app="darktable"))
    sidecar = Path(f"{photo}.xmp")
    sidecar.write_bytes(sidecar.read_bytes().replace(f">{ground}<".encode(), b">edited<"))

    library = open_library(sample_library.directory)
    library.export(tmp_path / "out.csv")
    assert f"{photo},edited\n" in (tmp_path / "out.csv").read_text("utf-8")
    (suggestion,) = [
        s for s in library.suggest(top=20, include_tagged=True) if s.photo == str(photo)
    ]
    assert ground not in get_keywords(suggestion)
