import numpy as np
import pytest
from scipy import sparse, stats

from tagkin import CoherentAnnotator
from tagkin.annotate.coherent import CoherentModel
from tagkin.annotate.hierarchy import build_ancestry_matrix
from tagkin.annotate.unlabeled import coverage, posterior, scoring
from tagkin.annotate.unlabeled.posterior import compute_moments
from tagkin.annotate.unlabeled.scoring import NAME_WEIGHTS, fit_scorer
from tagkin.arrays.context import PhotoContext
from tests.annotate.synthetic_data import (
    PhotoGenerator,
    generate_trips,
    measure_selection,
    select_matrix,
)

GENERATOR = PhotoGenerator()
X, Y, _ = GENERATOR.generate_photos(800, 1, noise=2, shoot_effect=0)
DRAWS = np.random.default_rng(0).random(800)


def select_untagged(labels, vectors=X, context=None, names=None):
    context = context or PhotoContext.from_arrays(len(labels))
    rows = np.flatnonzero(~labels.any(axis=1))
    annotator = CoherentAnnotator().fit(vectors, labels, context=context, name_vectors=names)
    annotator.model_ = CoherentModel.from_arrays(annotator.model_.to_arrays())
    return select_matrix(annotator, vectors[rows], context=context[rows]), rows


@pytest.mark.parametrize(("n_keywords", "min_recall"), [(1, 0.1), (4, 0.3)])
def test_precision_on_untagged_photos_with_a_narrow_vocabulary(n_keywords, min_recall):
    rng, names = np.random.default_rng(1), GENERATOR.name_vectors[:n_keywords]
    selections, truths = [], []
    for rate in 0.3, 0.5, 0.7:
        truth = rng.random((800, n_keywords)) < 0.08
        vectors = truth @ names + rng.normal(0, 2, X.shape)
        selected, rows = select_untagged(truth & (rate > DRAWS)[:, None], vectors, names=names)
        selections.append(selected)
        truths.append(truth[rows])
    precision, recall = measure_selection(np.vstack(selections), np.vstack(truths))
    assert precision > 0.77 and recall > min_recall


@pytest.mark.parametrize("bounds", [[(0, 0.12)], [(0, 0.12)] * 2, [(0, 0.2), (0.18, 0.23)]])
def test_random_flags_are_not_suggested(bounds):
    labels = np.column_stack([(low <= DRAWS) & (high > DRAWS) for low, high in bounds])
    assert not select_untagged(labels)[0].any()


@pytest.mark.parametrize("tagged_trips", [1, 12])
def test_trip_names_alone_spread_along_their_days(tagged_trips):
    trips, times, _ = generate_trips(12, photos_per_day=20)
    truth = np.eye(12, dtype=bool)[trips][:, :tagged_trips]
    context = PhotoContext.from_arrays(720, times=times)
    selected, rows = select_untagged(truth & (DRAWS[:720, None] < 0.5), X[:720], context)
    assert min(measure_selection(selected, truth[rows])) > 0.8


def test_new_photos_get_a_keyword_that_the_owner_always_gives():
    annotator = CoherentAnnotator().fit(X[:600], Y[:600, :1])
    assert min(measure_selection(select_matrix(annotator, X[600:]), Y[600:, :1])) > 0.7


def test_ancestors_do_not_widen_a_vocabulary():
    keywords = ["a", "a|b", "c", "c|d"]
    labels = sparse.csr_array(np.repeat([[1.0, 1, 0, 0], [0, 0, 1, 1]], 20, axis=0))
    assert coverage.is_narrow_vocabulary(labels, build_ancestry_matrix(keywords, 4))
    assert not coverage.is_narrow_vocabulary(labels, build_ancestry_matrix(None, 4))


def test_posterior_recovers_the_labeling_rate(monkeypatch):
    monkeypatch.setattr(posterior, "_MAX_EFFECTIVE_EXAMPLES", np.inf)
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, (20_000, 1, 1)).repeat(len(NAME_WEIGHTS), axis=1)
    labels = rng.random((20_000, 1)) < 0.4 / (1 + np.exp(-1.5 * (scores[:, 0] - 1.5)))
    rates = np.linspace(0.05, 0.95, 19)
    rate = compute_moments(scores, labels, np.ones(20_000), rates, share_rate=True)[1]
    assert rate == pytest.approx(0.4, abs=0.04)


def test_certainty_stops_growing_with_the_number_of_examples():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(800, 1, 1)).repeat(len(NAME_WEIGHTS), axis=1)
    labels = rng.random((800, 1)) < 0.5 / (1 + np.exp(-2 * (scores[:, 0] - 2)))
    few, many, very_many = (
        compute_moments(
            scores, labels, np.full(800, weight), np.arange(1, 10) / 10, share_rate=True
        )
        for weight in (0.2, 10, 100)
    )
    np.testing.assert_allclose(many[0], very_many[0], atol=0.01)
    assert np.abs(few[0] - many[0]).max() > 0.01


@pytest.mark.parametrize("noise_rate", [0, 0.1])
def test_distinct_classes_are_found_among_other_photos(noise_rate):
    rng, names = np.random.default_rng(0), GENERATOR.name_vectors[:2]
    truth = np.eye(4, dtype=bool)[np.arange(800) % 4, :2]
    vectors = 1.5 * truth @ names + rng.normal(size=(800, 64))
    labels = truth & (np.arange(800) < 400)[:, None]
    is_wrong = noise_rate > DRAWS
    labels[is_wrong] = labels[is_wrong, ::-1]
    model = CoherentAnnotator().fit(vectors, labels, name_vectors=names).model_.coverage.model
    is_probable = model.predict_proba(vectors[400:].astype(np.float32)) > 0.8
    assert min(measure_selection(is_probable, truth[400:])) > 0.95


def test_scale_is_that_of_the_other_photos_if_a_keyword_is_common_and_distinct():
    scores = np.random.default_rng(0).normal(3, 2, (5000, 2))
    scores[:500, 1] += 30
    centers, scales = scoring._estimate_null_distribution(scores)
    np.testing.assert_allclose(centers, 3, atol=0.4)
    np.testing.assert_allclose(scales, [2, 2 / scoring._NULL_STD_FRACTION], rtol=0.1)


def test_held_out_scores_match_a_refit_without_the_burst():
    labels, bursts = Y[:100, :1].astype(np.float32), np.arange(100) // 2
    names, keywords = np.empty((1, 0), np.float32), np.arange(1)
    scorer, scores = fit_scorer(X[:100], labels, bursts, names, keywords)
    vectors = scorer.projection.transform(X[:100])
    expected = []
    for row in range(100):
        others = vectors[bursts != bursts[row]]
        gram = others.T @ others + scoring._RIDGE_ALPHA * np.eye(65)
        targets = (labels - labels.mean())[bursts != bursts[row], 0]
        expected.append(vectors[row] @ np.linalg.solve(gram, others.T @ targets))
    np.testing.assert_allclose(stats.zscore(scores[:, 0, 0]), stats.zscore(expected), atol=1e-3)


def test_rank_sum_statistic_matches_scipy():
    values, mask = X[:, 0], DRAWS < 0.3
    expected = stats.ranksums(values[mask], values[~mask]).statistic
    assert coverage._compute_rank_sum_z(values, mask) == pytest.approx(expected)
