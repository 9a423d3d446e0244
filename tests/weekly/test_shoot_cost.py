"""A new shoot reuses the cached model and selections, and gives the result of a cold run."""

import shutil

import pytest

from tagkin import Library
from tagkin.annotate.coherent import CoherentModel
from tagkin.catalog.features import FeatureStore
from tagkin.filesystem.home import get_cache_directory
from tagkin.learning import training_set
from tagkin.learning.fitted_model import get_model


@pytest.fixture
def predicted_counts(monkeypatch):
    predict_blocks, counts = CoherentModel.predict_blocks, []

    def record_count(self, X, context, **options):
        counts.append(len(X))
        return predict_blocks(self, X, context, **options)

    monkeypatch.setattr(CoherentModel, "predict_blocks", record_count)
    return counts


def suggest_pairs(*sources, **options):
    suggestions = Library.open(sources[0]).suggest(*sources[1:], evidence=0, **options)
    return {(s.photo, k.keyword): k.probability for s in suggestions for k in s.keywords}


@pytest.mark.parametrize("options", [{"precision": 0.5}, {"top": 2}])
def test_only_changed_directories_are_predicted(layout, predicted_counts, options):
    suggest_pairs(layout.library, **options)
    predicted_counts.clear()
    # These sort before and after the library's own directories.
    first = layout.shoot.rename(layout.library / "0")
    suggest_pairs(layout.library, first, **options)
    last = layout.second_shoot.rename(layout.library / "z")
    suggest_pairs(layout.library, **options)
    min(last.iterdir()).unlink()
    cached = suggest_pairs(layout.library, **options)
    assert predicted_counts == [6, 6, 5]

    shutil.rmtree(get_cache_directory("results"))
    expected = suggest_pairs(layout.library, **options)
    assert len(expected) > 20 and list(cached) == list(expected)
    assert cached == pytest.approx(expected, abs=1e-5)


def test_a_narrow_vocabulary_refits_only_when_the_untagged_photos_have_grown(
    sample_library, tmp_path, monkeypatch
):
    monkeypatch.setattr(training_set, "_MIN_ROUNDED_UNLABELED_COUNT", 75)
    table, paths = tmp_path / "photos.csv", sorted(sample_library.truth)

    def get_training_set(photo_count):
        rows = [f"{path},{'boat' * (index < 9)}" for index, path in enumerate(paths[:photo_count])]
        # The newest photos come first, so that the table's order cannot stand in for the time.
        table.write_text("\n".join(["photo,keywords", *reversed(rows)]))
        return get_model(Library.open(table)._workspace).training

    trainings = [get_training_set(9 + untagged_count) for untagged_count in (74, 75, 82, 83)]
    assert [len(training.unlabeled[0][1]) for training in trainings] == [74, 75, 75, 82]
    assert [training.key == trainings[1].key for training in trainings] == [
        False,
        True,
        True,
        False,
    ]


def test_a_rescan_queries_only_changed_photos(layout, monkeypatch):
    workspace = Library.open(layout.library)._workspace
    workspace.get_photo_set()
    edited, deleted, *_ = sorted(layout.library.rglob("*.jpg"))
    shutil.copy(min(layout.shoot.iterdir()), edited)
    deleted.unlink()
    get_files, requested = FeatureStore.get_files, []
    monkeypatch.setattr(
        FeatureStore,
        "get_files",
        lambda self, paths: requested.extend(paths) or get_files(self, paths),
    )
    workspace.refresh()
    records = workspace.scan(workspace.features).records
    assert requested == [str(edited)]
    assert records == Library.open(layout.library)._workspace.scan(workspace.features).records
