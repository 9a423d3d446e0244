import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit

from tagkin.annotate.open_vocabulary import feedback
from tagkin.annotate.open_vocabulary.feedback import FeedbackCorrection, sample_decisions


def make_clusters(count):
    """Return `count` photos that alternate between two clusters."""
    noise = np.random.default_rng(0).normal(0, 0.05, (count, 8))
    return (np.eye(8)[np.arange(count) % 2] + noise).astype(np.float32)


def fit_first_keyword(X, accepted, prior_logit=0.0):
    logits = np.full((len(X), 2), prior_logit, np.float32)
    photos = np.arange(len(X))
    return FeedbackCorrection.fit(
        X, logits, photos, np.zeros_like(photos), np.array(accepted, bool)
    )


@pytest.mark.parametrize("prior_scale", [1, 12])
def test_posterior_mode_matches_a_general_optimizer(prior_scale):
    random = np.random.default_rng(1)
    factor = 2 * random.normal(size=(12, 12))
    logits, accepted = prior_scale * random.normal(size=12), random.random(12) < 0.5

    def compute_loss(weights):
        margins = np.where(accepted, 1, -1) * (logits + factor @ weights)
        return np.logaddexp(0, -margins).sum() + weights @ weights / 2

    expected = factor @ optimize.minimize(compute_loss, np.zeros(12), tol=1e-9).x
    kernel = factor @ factor.T
    actual = kernel @ feedback._find_mode(kernel, logits, accepted)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_no_decisions_give_no_correction():
    correction = fit_first_keyword(make_clusters(0), [])
    np.testing.assert_allclose(correction.compute_correction(make_clusters(4)), 0, atol=1e-4)


def test_decisions_separate_similar_photos_and_barely_move_other_keywords():
    X = make_clusters(40)
    correction = fit_first_keyword(X[:20], np.arange(20) % 2 == 0)
    probabilities = expit(correction.compute_correction(X[20:]))
    assert probabilities[::2, 0].min() > 0.85 and probabilities[1::2, 0].max() < 0.15
    np.testing.assert_allclose(probabilities[:, 1], 0.5, atol=0.02)


def test_typed_keywords_do_not_raise_the_prior():
    X = make_clusters(20)
    correction = fit_first_keyword(X, [True] * 20, prior_logit=-4)
    np.testing.assert_allclose(correction.compute_correction(X), 0, atol=1e-4)


def test_acceptances_count_for_less_without_any_rejection():
    X = make_clusters(40)
    with_rejections = fit_first_keyword(X, np.arange(40) % 2 == 0).compute_correction(X[:1])
    without = fit_first_keyword(X[::2], [True] * 20).compute_correction(X[:1])
    assert 0 < without[0, 0] < with_rejections[0, 0] - 0.5


def test_sampling_keeps_the_decisions_of_rare_keywords():
    keywords = np.array([0] * 3 * feedback.MAX_DECISIONS + [1, 1, 2])
    assert np.bincount(keywords[sample_decisions(keywords)]).tolist() == [
        feedback.MAX_DECISIONS - 3,
        2,
        1,
    ]


def test_typing_right_keywords_and_rejecting_only_probable_ones_keeps_a_calibrated_prior():
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 8)).astype(np.float32)
    logits = random.normal(-2, 1.5, (150, 40)).astype(np.float32)
    is_right = random.random(logits.shape) < expit(logits)
    photos, keywords = np.nonzero(is_right | (logits > 0.3))
    correction = FeedbackCorrection.fit(X, logits, photos, keywords, is_right[photos, keywords])
    assert correction.compute_correction(random.normal(size=(100, 8))).mean() < 0.2
