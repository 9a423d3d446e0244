import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from tagkin import ConceptDistance
from tagkin.errors import InputError
from tagkin.lexicon import word_distances
from tests.concepts.synthetic import find_nearest, make_collection

pytestmark = pytest.mark.filterwarnings("error")
parametrize_methods = pytest.mark.parametrize("method", ["fused", "visual", "adaptive", "average"])


@parametrize_methods
@pytest.mark.parametrize("size", [(4, 3, 20), (3, 2, 5)])
def test_distances_are_symmetric_bounded_and_recover_families(method, size):
    X, Y, names, family = make_collection(*size, noise=2 if size[2] > 5 else 1)
    fitted = ConceptDistance(method).fit({"a": X[:, :24], "b": X[:, 24:]}, Y, name_vectors=names)
    distances = fitted.distances_
    assert np.array_equal(distances, distances.T)
    assert not distances.diagonal().any()
    assert distances.min() >= 0 and distances.max() <= 1
    np.testing.assert_allclose(fitted.weights_.sum(axis=0), 1)
    summed = (fitted.weights_ * fitted.view_distances_).sum(axis=0)
    np.testing.assert_allclose(distances, summed, atol=1e-6)
    assert np.array_equal(family[find_nearest(distances)], family)


@parametrize_methods
def test_rare_keywords_get_no_distance(method):
    X, Y, names, _ = make_collection(2, 2, [5, 4, 9, 0])
    fitted = ConceptDistance(method).fit(X, Y, name_vectors=names)
    measured = np.array([True, False, True, False])
    assert np.array_equal(fitted.measured_, measured)
    assert np.array_equal(np.isfinite(fitted.distances_), np.outer(measured, measured))
    assert np.isnan(fitted.weights_[:, 1]).all()


@parametrize_methods
@pytest.mark.parametrize("counts", [[1, 1], [5, 0], [5, 5]])
@pytest.mark.parametrize("all_zero", [False, True])
def test_degenerate_input_gives_finite_distances(method, counts, all_zero):
    X, Y, names, _ = make_collection(2, 1, counts)
    fitted = ConceptDistance(method).fit(X * (not all_zero), Y, name_vectors=names * (not all_zero))
    assert np.isfinite(fitted.distances_).sum() == (np.array(counts) >= 5).sum() ** 2


@parametrize_methods
def test_distances_are_invariant_to_sparsity_and_scale(method):
    X, Y, _, _ = make_collection()
    first = ConceptDistance(method).fit(X, Y)
    second = clone(first).fit(sparse.csr_array(X * 2.0**-20), sparse.csc_matrix(Y))
    np.testing.assert_allclose(first.distances_, second.distances_, atol=1e-4)
    assert np.array_equal(pickle.loads(pickle.dumps(first)).distances_, first.distances_)


def test_high_dimensional_input_recovers_families():
    X, Y, _, family = make_collection(3, 2, 6)
    X_wide = X @ np.random.default_rng(0).normal(size=(48, 2000))
    assert np.array_equal(family[find_nearest(ConceptDistance().fit(X_wide, Y).distances_)], family)


def test_supports_pipeline_and_grid_search():
    X, Y, _, family = make_collection()
    Y = np.c_[Y, Y @ np.eye(4)[family]]  # each photo also has its family's keyword
    pipeline = make_pipeline(PCA(16), ConceptDistance())
    grid = {"conceptdistance__method": ["visual", "adaptive"]}
    search = GridSearchCV(pipeline, grid, cv=KFold(2, shuffle=True, random_state=0)).fit(X, Y)
    assert search.best_score_ > 0.9
    assert search.best_estimator_[-1].distances_.shape == (16, 16)


@pytest.mark.parametrize("method", ["fused", "adaptive"])
def test_input_is_neither_copied_nor_modified(method):
    rng = np.random.default_rng(0)
    X = rng.random((150_000, 64), np.float32)
    X.flags.writeable = False
    Y = sparse.random_array((len(X), 4), density=0.002, rng=rng, format="csr") > 0
    tracemalloc.start()
    ConceptDistance(method, n_codes=10).fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_jcn_matches_wordnet_with_nan_for_missing_words():
    words = ["lion", "xqzzy", "tiger", "bath"]
    distances = ConceptDistance("jcn").fit(None, np.ones((5, 4)), keywords=words).distances_
    known = np.ix_([0, 2, 3], [0, 2, 3])
    np.testing.assert_allclose(distances[known], word_distances(words)[known], atol=1e-7)
    assert np.isnan(distances[1]).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "nearest"}, "Unknown method"),
        ({"method": "jcn"}, "keywords="),
        ({"method": "average", "beta": 2}, "beta of 0"),
        ({"beta": -1}, "beta"),
        ({"beta": np.nan}, "beta"),
        ({"epsilon": 0}, "epsilon"),
        ({"prior": 0.5}, "prior"),
        ({"n_codes": 2.5}, "an integer"),
    ],
)
def test_invalid_parameters_raise(settings, message):
    X, Y, _, _ = make_collection()
    with pytest.raises(InputError, match=message):
        ConceptDistance(**settings).fit(X, Y)


def test_invalid_arrays_raise():
    X, Y, names, _ = make_collection()
    for arguments, message in [
        ({"X": {}}, "at least one feature"),
        ({"X": {"a": X, "b": X[1:]}}, "row for every photo"),
        ({"X": {"name": X}}, "reserved view name"),
        ({"X": {"a": X, "a-subject": X}}, "reserved view name"),
        ({"X": X * np.nan}, "NaN"),
        ({"Y": Y[1:]}, "row for each"),
        ({"name_vectors": names[1:]}, "11 rows"),
    ]:
        with pytest.raises(InputError, match=message):
            ConceptDistance().fit(**{"X": X, "Y": Y, **arguments})
