import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from tagkin import Library
from tagkin.concepts.audit import misclassification

OPTIONS = ("--features", "hsv", "--folder-names")
LABELS = {"red": "cherry", "green": "grass", "blue": "sea", "yellow": "sand", "cyan": "sky"}
CLEAN_ROWS = list(LABELS.items()) * 16
MISLABELED_ROWS = [("red", "sea"), ("green", "sky"), ("blue", "sand")]


@pytest.fixture
def make_class_directories(make_color_table, tmp_path):
    def make_directories(rows):
        make_color_table(rows)
        for index, (_, label) in enumerate(rows):
            (directory := tmp_path / "classes" / label).mkdir(parents=True, exist_ok=True)
            (tmp_path / f"{index}.png").rename(directory / f"{index}.png")
        return tmp_path / "classes"

    return make_directories


def test_relabeling_class_directories_leaves_one_correct_label(
    make_class_directories, cli, tmp_path
):
    rows = MISLABELED_ROWS + CLEAN_ROWS
    directory = make_class_directories(rows)
    assert "relabel sea to cherry" in cli("audit", directory, *OPTIONS).out
    header, *findings = csv.reader(
        io.StringIO(cli("audit", directory, *OPTIONS, "--format", "csv").out)
    )
    assert sorted((Path(row[1]).stem, row[2], row[3]) for row in findings) == [
        ("0", "sea", "cherry"),
        ("1", "sky", "grass"),
        ("2", "sand", "sea"),
    ]
    with (audit := tmp_path / "audit.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *([*row[:-1], "relabel"] for row in findings)])
    output = tmp_path / "fixed"
    cli("export", directory, "--folder-names", "--from", audit, "--format", "classes", "-o", output)
    photos = Library.open(output, folder_names=True).keywords().photos
    assert {int(Path(photo.path).stem): photo.keywords for photo in photos} == {
        index: (LABELS[color],) for index, (color, _) in enumerate(rows)
    }
    assert cli("audit", output, *OPTIONS).out == ""


def test_class_directories_are_not_held_out_whole(make_class_directories, cli):
    directory = make_class_directories(CLEAN_ROWS)
    scores = json.loads(cli("evaluate", directory, *OPTIONS, "--format", "json").out)
    assert scores["accuracy"] == 1
    assert scores["confusion"] == {
        "classes": sorted(LABELS.values()),
        "counts": (16 * np.eye(5, dtype=int)).tolist(),
    }
    assert "Accuracy: 1.000" in cli("evaluate", directory, *OPTIONS).out


def test_confusion_matrix_matches_scikit_learn(make_color_table, tmp_path):
    test_rows = [*MISLABELED_ROWS, *LABELS.items(), ("red", "unknown")]
    header, *lines = make_color_table(test_rows + CLEAN_ROWS).read_text().splitlines()
    (tmp_path / "test.csv").write_text("\n".join([header, *lines[: len(test_rows)]]))
    (tmp_path / "train.csv").write_text("\n".join([header, *lines[len(test_rows) :]]))
    result = Library.open(tmp_path / "train.csv", features="hsv").evaluate(tmp_path / "test.csv")
    expected = confusion_matrix(
        [label for _, label in test_rows],
        [LABELS[color] for color, _ in test_rows],
        labels=result.confusion.classes,
    )
    assert np.array_equal(result.confusion.counts, expected)
    assert result.accuracy == 5 / 9


def test_multi_label_data_has_no_accuracy(make_color_table):
    table = make_color_table([*CLEAN_ROWS, *[("red blue", "cherry;sea")] * 16])
    assert Library.open(table, features="hsv").evaluate().accuracy is None


def test_several_directories_per_class_remain_shoots(make_color_table, tmp_path):
    make_color_table(CLEAN_ROWS)
    lines = ["photo,keywords"]
    for index, (_, label) in enumerate(CLEAN_ROWS):
        (directory := tmp_path / f"shoot-{index % 20}").mkdir(exist_ok=True)
        lines.append(f"{(tmp_path / f'{index}.png').move_into(directory)},{label}")
    (table := tmp_path / "shoots.csv").write_text("\n".join(lines))
    photos = Library.open(table)._workspace.get_photo_set(())
    assert photos.class_labels is not None and len(set(photos.directories)) == 20


@pytest.mark.parametrize("n_classes", [2, 40])
def test_injected_errors_are_found_with_few_landmarks(n_classes, monkeypatch):
    monkeypatch.setattr(misclassification, "_LANDMARK_COUNT", 200)
    rng = np.random.default_rng(0)
    true_labels = np.arange(800) % n_classes
    X = rng.normal(size=(n_classes, 32))[true_labels] + 0.8 * rng.normal(size=(800, 32))
    is_wrong = rng.random(800) < 0.1
    labels = (true_labels + is_wrong * rng.integers(1, n_classes, 800)) % n_classes
    order = rng.permutation(800)
    scores, alternatives = misclassification.find_misclassifications(
        X[order].astype(np.float32), 3 * labels[order]
    )
    assert np.sum((scores >= 0.25) != is_wrong[order]) <= 4
    assert np.mean((alternatives == 3 * true_labels[order])[is_wrong[order]]) > 0.95
