"""The seed, the second method's scores and the cache of `evaluate`."""

from dataclasses import asdict

import pytest

from tagkin import Library
from tagkin.errors import InputError
from tagkin.learning import fitted_model, registry
from tagkin.operations.evaluate import splits
from tagkin.tables.csv_escaping import write_csv


@pytest.fixture
def library(sample_library, monkeypatch):
    """The sample library. Cross-validation stops after two folds, which saves time."""
    monkeypatch.setattr(splits, "_TARGET_TEST_SIZE", 20)
    with Library.open(sample_library.directory, features="color-moments") as opened:
        yield opened


@pytest.fixture
def test_table(sample_library, tmp_path):
    rows = [(str(path), ";".join(words)) for path, words in sample_library.truth.items()][3::4]
    with (tmp_path / "test.csv").open("w", encoding="utf-8") as file:
        write_csv(file, ["photo", "keywords"], rows)
    return tmp_path / "test.csv"


@pytest.fixture
def fitted_methods(monkeypatch):
    """The method of each fit, in order."""
    methods, fit_annotator = [], registry.fit_annotator

    def record_fit(training, method):
        methods.append(method)
        return fit_annotator(training, method)

    for module in (fitted_model, registry):
        monkeypatch.setattr(module, "fit_annotator", record_fit)
    return methods


def test_repeat_fits_nothing_until_the_keywords_change(library, fitted_methods):
    first = library.evaluate(against="svm-uncalibrated")
    assert set(fitted_methods) == {"coherent", "svm-uncalibrated"}
    fitted_methods.clear()
    assert library.evaluate(against="svm-uncalibrated") == first
    assert library.evaluate(against="svm-uncalibrated", top=2).recall < first.recall
    assert library.evaluate(precision=0.7).promises[0].asked == 0.7
    swapped = library.evaluate(method="svm-uncalibrated")
    assert asdict(first.against_scores).items() <= asdict(swapped).items()
    assert not fitted_methods

    excluded = first.keywords[0].keyword
    with Library.open(library.source, features="color-moments", exclude=[excluded]) as changed:
        assert changed.evaluate(method="svm-uncalibrated").n_keywords == first.n_keywords - 1
    assert fitted_methods


def test_baseline_scores_are_cached_for_each_test_source(library, test_table, fitted_methods):
    options = {"method": "svm-uncalibrated", "precision": 0.8}
    first = library.evaluate(test_table, **options)
    fitted_methods.clear()
    assert library.evaluate(test_table, **options) == first
    assert not fitted_methods
    assert library.evaluate(library.source, **options).n_photos == 72


def test_seed_changes_the_folds_and_the_fit(library, test_table):
    for test, method in (None, "svm-uncalibrated"), (test_table, "sdf-pca"):
        first, second, repeated = (
            library.evaluate(test, method=method, seed=seed).scores for seed in (0, 1, 0)
        )
        assert (first != second).any()
        assert (first == repeated).all()
    with pytest.raises(InputError, match="seed must be"):
        library.evaluate(seed=-1)


def test_against_prints_both_methods_and_the_interval(library, test_table, cli):
    result = library.evaluate(test_table, method="sdf", against="svm-uncalibrated", seed=2)
    output = cli(
        *("evaluate", library.source, "--features", "color-moments", "--test", test_table),
        *("--method", "sdf", "--against", "svm-uncalibrated", "--seed", 2),
    ).out
    rows = [line.split() for line in output.splitlines()]
    assert ["F1", f"{result.f1:.3f}", f"{result.against_scores.f1:.3f}"] in rows
    low, high = result.rcc_interval
    assert low < result.rcc < high
    assert f"{result.rcc:.3f} (95% interval {low:.3f} to {high:.3f})" in output
