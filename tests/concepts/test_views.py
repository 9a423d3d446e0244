import numpy as np
import pytest

from tagkin import ConceptDistance
from tagkin.concepts.junk import estimate_inlier_probabilities
from tagkin.concepts.scale import TARGET_MEAN, TARGET_STD
from tests.concepts.synthetic import find_nearest, make_collection


def get_view(fitted, name):
    return fitted.view_distances_[fitted.views_.index(name)]


def test_views_have_target_mean_and_std():
    X, Y, names, _ = make_collection(10, 3)
    blurred = 1000 * X[:, :24] + np.random.default_rng(0).normal(0, 1000, (len(X), 24))
    fitted = ConceptDistance().fit({"sharp": X, "blurred": blurred}, Y, name_vectors=names)
    for name in ("sharp", "blurred", "name"):
        pairs = get_view(fitted, name)[np.triu_indices(30, 1)]
        assert pairs.mean() == pytest.approx(TARGET_MEAN, abs=0.02)
        assert pairs.std() == pytest.approx(TARGET_STD, rel=0.4)


def test_disjoint_keywords_have_graded_distances():
    angles = np.repeat(np.linspace(0, 2 * np.pi, 12, endpoint=False), 6)
    X = np.c_[np.cos(angles), np.sin(angles)] + np.random.default_rng(0).normal(0, 0.01, (72, 2))
    distances = ConceptDistance("visual").fit(X, np.repeat(np.eye(12), 6, axis=0)).distances_
    assert np.all(np.diff(distances[0, :7]) > 0)


def test_near_duplicates_do_not_dominate_keyword_mean():
    X, Y, _, family = make_collection(n_photos=10)
    outlier = np.flatnonzero(Y[:, 11])[0]
    burst = X[outlier] + np.random.default_rng(0).normal(0, 0.05, (15, X.shape[1]))
    X, Y = np.vstack([X, burst]), np.vstack([Y, np.tile(np.eye(12)[0], (15, 1))])
    fitted = ConceptDistance("visual").fit(X, Y)
    means = Y.T @ (X - X.mean(axis=0))
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    assert family[find_nearest(-means @ means.T)[0]] == family[11]
    assert family[find_nearest(get_view(fitted, "X"))[0]] == family[0]


def test_junk_weighting_reduces_label_noise_error():
    X, Y, _, _ = make_collection(10, 3)
    rng, noisy = np.random.default_rng(0), Y.copy()
    for column in range(30):
        noisy[rng.choice(np.flatnonzero(Y[:, column] == 0), 6, replace=False), column] = 1

    def measure_error(junk):
        clean, noisy_view = (
            get_view(ConceptDistance(junk=junk).fit(X, y), "X") for y in (Y, noisy)
        )
        return np.abs(clean - noisy_view).mean()

    assert measure_error(True) < 0.5 * measure_error(False)


def test_inlier_probability_depends_on_junk_rate():
    clean = np.r_[0.3, np.full(99, 0.001)]
    noisy = np.r_[0.3, np.full(49, 0.001), np.linspace(0.01, 0.99, 50)]
    keyword = np.zeros(100, int)
    assert estimate_inlier_probabilities(clean, keyword)[0] > 0.9
    assert estimate_inlier_probabilities(noisy, keyword)[0] < 0.4


def test_incoherent_keyword_shrinks_to_mean_distance():
    X, Y, _, _ = make_collection(8, 3)
    unrelated = np.isin(np.arange(len(X)), np.arange(6) * 80)
    distances = ConceptDistance("visual").fit(X, np.c_[Y, unrelated]).distances_
    assert distances[-1, :-1].std() < 0.4 * distances[0, 1:-1].std()


@pytest.mark.parametrize("same_space", [True, False])
def test_misleading_name_gets_low_weight(same_space):
    X, Y, names, family = make_collection(8, 3)
    names[0] = names[23]
    if not same_space:
        names = names @ np.random.default_rng(0).normal(size=(48, 200))
    fitted = ConceptDistance().fit(X, Y, name_vectors=names)
    name_weights = fitted.weights_[fitted.views_.index("name")]
    assert family[find_nearest(fitted.distances_)[0]] == family[0]
    assert np.median(name_weights[0]) < 0.1
    assert np.median(name_weights[1:, 1:]) > 0.5


def test_name_reliability_uses_best_matching_feature():
    X, Y, names, _ = make_collection()
    features = {"other": X[:, ::-1], "shared": X}
    assert ConceptDistance().fit(features, Y, name_vectors=names).weights_[-1].min() > 0.3


def test_zero_name_vector_gets_zero_weight():
    X, Y, names, _ = make_collection()
    names[3] = 0
    weights = ConceptDistance().fit(X, Y, name_vectors=names).weights_[-1]
    assert weights[3].max() == 0 < weights[4, 5]


def test_second_order_cooccurrence_reduces_distance():
    sea, ocean, boat, desert, cactus = np.eye(5)
    Y = np.repeat([sea + boat, ocean + boat, desert + cactus], 8, axis=0)
    X = np.random.default_rng(0).normal(size=(24, 32))
    cooccurrence = get_view(ConceptDistance().fit(X, Y), "co-occurrence")
    assert cooccurrence[0, 2] < cooccurrence[0, 1] < cooccurrence[0, 3]


def test_fused_equals_visual_without_cooccurrence():
    X, Y, _, _ = make_collection()
    fused, visual = (ConceptDistance(method).fit(X, Y) for method in ("fused", "visual"))
    np.testing.assert_allclose(fused.distances_, visual.distances_, atol=1e-6)
