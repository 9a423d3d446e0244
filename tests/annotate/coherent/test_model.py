import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tagkin import CoherentAnnotator
from tagkin.annotate.coherent import CoherentModel, calibration_features
from tagkin.annotate.name_similarity import NameSimilarity
from tagkin.annotate.projection import SphereProjection
from tagkin.annotate.selection import predicted_blocks
from tagkin.arrays.vectors import normalize_rows
from tagkin.errors import InputError, ModelError
from tests.annotate.synthetic_data import PhotoGenerator

GENERATOR = PhotoGenerator()
PHOTOS = GENERATOR.generate_photos(10, 30, noise=1.5, shoot_effect=0.5)
TRAIN, TEST = PHOTOS[::2], PHOTOS[1::2]
DIRECTORIES = [f"/home/someone/trip {code}" for code in TRAIN.directories]


@pytest.fixture(scope="module")
def annotator():
    return CoherentAnnotator().fit(
        TRAIN.X, TRAIN.Y, groups=DIRECTORIES, name_vectors=GENERATOR.name_vectors
    )


def test_predict_proba_is_independent_of_the_batch(annotator):
    batch_probabilities = annotator.predict_proba(TEST.X)
    np.testing.assert_allclose(
        annotator.predict_proba(TEST.X[[7]]), batch_probabilities[[7]], atol=1e-4
    )
    assert annotator.predict_proba(TEST.X[:0]).shape == (0, 12)


def test_probabilities_depend_only_on_the_photos_of_the_same_directory(annotator):
    groups = np.array(DIRECTORIES[:75] + [f"new {row // 25}" for row in range(75)])
    expected = np.vstack([block for _, block in predicted_blocks(annotator, TEST.X, groups=groups)])
    for rows in slice(0, 15), slice(100, 125):
        [(_, actual)] = predicted_blocks(annotator, TEST.X[rows], groups=groups[rows])
        np.testing.assert_allclose(actual, expected[rows], atol=1e-4)
    assert not np.allclose(annotator.predict_proba(TEST.X, groups=DIRECTORIES)[75:], expected[75:])


def test_array_round_trip_does_not_import_scikit_learn(annotator, tmp_path):
    file = tmp_path / "model.npz"
    np.savez(
        file, X=TEST.X, expected=annotator.predict_proba(TEST.X), **annotator.model_.to_arrays()
    )
    assert b"someone" not in file.read_bytes().replace(b"\0", b"")
    script = """
import sys, numpy
from tagkin.annotate.coherent import CoherentModel
arrays = dict(numpy.load(sys.argv[1], allow_pickle=False))
found = CoherentModel.from_arrays(arrays).predict_proba(arrays["X"])
assert numpy.allclose(found, arrays["expected"])
assert not {"sklearn", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, file], check=True)


def test_from_arrays_rejects_each_invalid_array(annotator):
    arrays = annotator.model_.to_arrays()
    for name, array in arrays.items():
        damaged = [array[..., None], np.full(array.shape, np.inf if array.size else "")]
        if array.size and array.ndim and not name.endswith(("folders", "library_hashes")):
            damaged.append(array[1:])
        if name.endswith(("indices", "version", "n_examples", "substitutes", "columns")):
            damaged.append(array + 10_000)
        for invalid_array in damaged:
            with pytest.raises(ModelError):
                CoherentModel.from_arrays({**arrays, name: invalid_array})
        with pytest.raises(ModelError):
            CoherentModel.from_arrays({key: arrays[key] for key in arrays.keys() - {name}})


@pytest.mark.parametrize("max_exact", [1000, 0])
def test_evidence_is_the_nearest_photos_with_the_keyword(max_exact):
    X, Y = np.vstack([TEST.X[:5], TRAIN.X]), np.vstack([TEST.Y[:5] * 0, TRAIN.Y])
    model = CoherentAnnotator(max_exact=max_exact, n_landmarks=4).fit(X, Y).model_
    rows = model.find_evidence(TEST.X, np.zeros(12, int), np.arange(12))
    assert (rows >= 0).all() and Y[rows, np.arange(12)[:, None]].all()
    photos, keywords = np.nonzero(Y)
    nearest = model.find_evidence(X, photos, keywords, count=1)[:, 0]
    assert np.array_equal(nearest, photos) == bool(max_exact)
    with pytest.raises(InputError):
        model.find_evidence(X, [0], [12])


def test_held_out_probability_of_a_wrong_label_is_low():
    photo, keyword = np.argwhere(TRAIN.Y == 0)[0]
    X = np.vstack([TRAIN.X, TRAIN.X[[photo] * 3]])
    Y = np.vstack([TRAIN.Y, TRAIN.Y[[photo] * 3]])
    Y[[photo, -1, -2, -3], keyword] = True
    annotator = CoherentAnnotator().fit(X, Y)
    [(rows, held_out), *_] = annotator.held_out_blocks(X, Y)
    assert sorted(rows) == list(range(len(X)))
    assert held_out[rows == photo, keyword] < 0.2 < annotator.predict_proba(X)[photo, keyword]


def test_name_vectors_improve_few_shot_and_zero_shot_ranking():
    subset = TRAIN[::8]
    Y = subset.Y * (np.arange(12) > 0)
    with_names = CoherentAnnotator().fit(subset.X, Y, name_vectors=GENERATOR.name_vectors)
    assert (
        with_names.score(TEST.X, TEST.Y)
        > CoherentAnnotator().fit(subset.X, Y).score(TEST.X, TEST.Y) + 0.1
    )
    assert with_names.model_.excluded_keywords[0] and not with_names.withheld_[0]
    assert (
        with_names.score(TEST.X, TEST.Y * (np.arange(12) == 0) | TEST.Y * (np.arange(12) == 1))
        > 0.8
    )


def test_wrong_name_vectors_barely_lower_the_score(annotator):
    with_wrong_names = CoherentAnnotator().fit(
        TRAIN.X, TRAIN.Y, name_vectors=GENERATOR.name_vectors[::-1, :40]
    )
    assert with_wrong_names.score(TEST.X, TEST.Y) > annotator.score(TEST.X, TEST.Y) - 0.05


def test_rejections_lower_only_their_keyword_on_similar_photos():
    before = CoherentAnnotator().fit(TRAIN.X, TRAIN.Y).predict_proba(TEST.X)
    rejected_rows = np.flatnonzero(TEST.Y[:, 0])
    X = np.vstack([TRAIN.X, TEST.X[rejected_rows] + 0.1])
    Y = np.vstack([TRAIN.Y, TEST.Y[rejected_rows] * 0])
    rejections = np.zeros_like(Y)
    rejections[150:, 0] = 1
    after = CoherentAnnotator().fit(X, Y, rejections=rejections).predict_proba(TEST.X)
    assert after[rejected_rows, 0].mean() < before[rejected_rows, 0].mean() / 2
    assert np.abs(after - before)[:, 1:].mean() < 0.02


def test_partial_labels_train_only_their_keyword():
    extra_photos = GENERATOR.generate_photos(400, 1, noise=1.5, shoot_effect=0.5)
    accepted = extra_photos[extra_photos.Y[:, 0]]
    X = np.vstack([TRAIN.X, accepted.X])
    Y = np.vstack([TRAIN.Y * (np.arange(12) > 0), accepted.Y * (np.arange(12) == 0)])
    before = CoherentAnnotator().fit(X[:150], Y[:150]).predict_proba(TEST.X)
    after = CoherentAnnotator().fit(X, Y, partial=np.arange(len(X)) >= 150).predict_proba(TEST.X)
    assert np.abs(after - before)[:, 1:].mean() < 0.02
    assert after[TEST.Y[:, 0], 0].mean() > 3 * after[~TEST.Y[:, 0], 0].mean()


def test_fit_with_only_partial_labels():
    annotator = CoherentAnnotator().fit(TRAIN.X, TRAIN.Y, partial=np.ones(150, bool))
    assert annotator.score(TEST.X, TEST.Y) > 0.85


def test_shortlist_preserves_the_ranking(annotator, monkeypatch):
    monkeypatch.setattr(calibration_features, "_SHORTLIST_THRESHOLD", 8)
    monkeypatch.setattr(calibration_features, "_SHORTLIST_SIZE", 7)
    shortlisted = CoherentAnnotator().fit(
        TRAIN.X, TRAIN.Y, groups=DIRECTORIES, name_vectors=GENERATOR.name_vectors
    )
    assert shortlisted.score(TEST.X, TEST.Y) > annotator.score(TEST.X, TEST.Y) - 0.02


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "Y"),
    [
        ([[1.0, 2.0]], [[1]]),
        ([[0.0], [1.0]], [[1, 0], [0, 1]]),
        (np.zeros((30, 3)), np.ones((30, 2))),
        (TRAIN.X[:30] * 1e18, TRAIN.Y[:30]),
        (TRAIN.X[:30] * 1e-18, TRAIN.Y[:30]),
    ],
    ids=["one photo", "one feature", "all the same", "huge", "tiny"],
)
def test_degenerate_libraries_give_probabilities(X, Y):
    for max_exact in 0, 100:
        model = CoherentAnnotator(max_exact=max_exact).fit(X, Y).model_
        actual = CoherentModel.from_arrays(model.to_arrays()).predict_proba(np.vstack([X, X]) * 3)
        assert ((actual >= 0) & (actual <= 1)).all()


def test_empty_name_vectors_read_no_uninitialized_memory():
    ridge_model = CoherentAnnotator().fit(TRAIN.X, TRAIN.Y).model_.ridge_model
    nan_backed = np.lib.stride_tricks.as_strided(np.full(4, np.nan, np.float32), (12, 0), (0, 0))
    ridge_model = replace(
        ridge_model, name_similarity=replace(ridge_model.name_similarity, unit_vectors=nan_backed)
    )
    assert ridge_model.name_score_sums.tolist() == [0] * 12


def test_whitening_decorrelates_overlapping_names():
    sample = normalize_rows(np.random.default_rng(0).standard_normal((4000, 9), np.float32))
    vectors = np.eye(8, dtype=np.float32)[:6]
    vectors[0] += vectors[1]  # As "polar bear" contains "bear".
    names = NameSimilarity.fit(vectors, SphereProjection(np.zeros(8, np.float32), 1.0), sample)
    scores = names.compute_whitened_scores(sample)
    np.testing.assert_allclose([scores.mean(axis=0), scores.std(axis=0) - 1], 0, atol=0.01)
    plain_correlation, whitened_correlation = (
        np.corrcoef(s.T)[0, 1] for s in (names.compute_z_scores(sample), scores)
    )
    assert whitened_correlation < plain_correlation - 0.3
