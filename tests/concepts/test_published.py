import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax

from tagkin import ConceptDistance
from tagkin.concepts.categorical import (
    MAX_DIVERGENCE,
    compute_empirical_prior,
    compute_map_estimate,
)
from tagkin.concepts.divergence import compute_jensen_shannon, compute_pairwise_jensen_shannon
from tagkin.concepts.fusion import compute_pair_weights
from tests.concepts.synthetic import make_collection


@pytest.mark.parametrize("shape", [(1, 3), (40, 7), (30, 5000)])
def test_divergences_match_scipy(shape):
    counts = np.random.default_rng(0).poisson(0.7, shape) + np.eye(*shape[:2])[:1]
    distributions = counts / counts.sum(axis=1, keepdims=True)
    expected = cdist(distributions, distributions, "jensenshannon") ** 2
    np.testing.assert_allclose(compute_pairwise_jensen_shannon(distributions), expected, atol=1e-7)


def test_map_estimate_maximizes_posterior():
    counts, alpha = np.array([5.0, 0, 2, 9]), 3.0
    best = minimize(lambda z: -(counts + alpha - 1) @ np.log(softmax(z)), np.zeros(4))
    np.testing.assert_allclose(
        compute_map_estimate(counts[None], alpha)[0], softmax(best.x), atol=1e-5
    )


def test_empirical_prior_bounds_divergence_from_collection():
    collection = np.array([0.5, 0.3, 0.2, 0])
    counts = np.array([[5.0, 0, 0, 0], [0, 400, 100, 0], [51, 29, 20, 0]])
    models = compute_map_estimate(counts, compute_empirical_prior(counts, collection))
    np.testing.assert_allclose(
        compute_jensen_shannon(models[:2], collection), MAX_DIVERGENCE, rtol=1e-4
    )
    np.testing.assert_allclose(models[2], counts[2] / 100, atol=1e-8)


@given(arrays(float, 4, elements=st.floats(0, 0.7)), st.floats(0, 40))
def test_weights_follow_equations_23_to_25(dissimilarities, beta):
    raw = (1 / (0.01 + dissimilarities)) ** beta
    np.testing.assert_allclose(compute_pair_weights(dissimilarities, beta, 0.01), raw / raw.sum())


@pytest.mark.parametrize("beta", [1e4, 1e300, np.inf])
def test_large_beta_selects_least_dissimilar_views(beta):
    weights = compute_pair_weights(np.array([[0.3, 0.0], [0.1, 0.0], [0.2, 0.5]]), beta, 1e-9)
    np.testing.assert_allclose(weights, [[0, 0.5], [1, 0.5], [0, 0]])


def test_zero_reliability_gives_zero_weight():
    weights = compute_pair_weights(np.array([0.0, 0.4, 0.5]), np.inf, 0.01, np.array([0.0, 1, 1]))
    assert weights.tolist() == [0, 1, 0]


def test_paper_preset_matches_published_equations():
    # With exactly 100 distinct vectors, the k-means partition is unique.
    rng = np.random.default_rng(1)
    codes = [rng.permutation(np.arange(600) % 100) for _ in range(2)]
    Y = rng.random((600, 5)) < 0.3
    features = {f"feature {i}": np.eye(100)[code] for i, code in enumerate(codes)}
    views = []
    for X in features.values():
        theta = 49 + Y.T @ X
        views.append(cdist(theta, theta, "jensenshannon") ** 2)
    raw = (1 / (0.01 + np.array(views))) ** 8
    weights = raw / raw.sum(axis=0)

    fitted = ConceptDistance.paper().fit(features, Y)
    np.testing.assert_allclose(fitted.weights_, weights, rtol=1e-5)
    np.testing.assert_allclose(fitted.distances_, (weights * views).sum(axis=0), atol=1e-9)
    average = ConceptDistance.paper().set_params(method="average", beta=None).fit(features, Y)
    np.testing.assert_allclose(average.distances_, np.mean(views, axis=0), atol=1e-9)


def measure_subsampling_shift(estimator):
    """Return the relative change in mean distance when keywords lose half of their photos."""
    X, Y, _, _ = make_collection(8, 3, np.tile([12, 24, 60], 8), noise=2)
    halved, selected = Y.copy(), np.arange(24) % 2 == 0
    for column in np.flatnonzero(selected):
        halved[np.flatnonzero(Y[:, column])[::2], column] = 0
    before, after = (
        estimator.fit(X, y).distances_[np.ix_(selected, ~selected)] for y in (Y, halved)
    )
    return after.mean() / before.mean() - 1


@pytest.mark.parametrize("method", ["adaptive", "average", "visual", "fused"])
def test_distances_are_stable_under_subsampling(method):
    assert abs(measure_subsampling_shift(ConceptDistance(method))) < 0.02


def test_paper_prior_distances_shrink_under_subsampling():
    assert measure_subsampling_shift(ConceptDistance.paper()) < -0.2
