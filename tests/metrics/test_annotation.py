import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as reference

from tagkin.errors import InputError
from tagkin.metrics import (
    compute_average_precisions,
    compute_mean_average_precision,
    compute_recall_at_precision,
    score_annotations,
    top_keywords,
)


@pytest.fixture(params=range(3))
def labels_and_scores(request):
    """Ground truth with an absent keyword, and scores with many ties."""
    rng = np.random.default_rng(request.param)
    Y = rng.random((60, 12)) < 0.25
    Y[:, 3] = False
    return Y, np.round(Y + rng.normal(0, 0.5, Y.shape), 1)


def test_top_keywords_break_ties_by_column(labels_and_scores):
    _, scores = labels_and_scores
    expected = np.zeros(scores.shape, bool)
    np.put_along_axis(expected, np.argsort(-scores, axis=1, kind="stable")[:, :5], True, axis=1)
    assert (top_keywords(scores) == expected).all()
    assert top_keywords(scores, 99).all()


def test_scores_agree_with_scikit_learn(labels_and_scores):
    Y, scores = labels_and_scores
    predicted, present = top_keywords(scores), Y.any(axis=0)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        Y[:, present], predicted[:, present], average=None, zero_division=0
    )
    result = score_annotations(sparse.csr_array(Y), scores)
    assert result.precision == pytest.approx(precision.mean())
    assert result.recall == pytest.approx(recall.mean())
    assert result.f1 == pytest.approx(2 / (1 / precision.mean() + 1 / recall.mean()))
    assert (result.n_plus, result.n_keywords) == (np.count_nonzero(recall), 11)
    assert result.micro_f1 == pytest.approx(reference.f1_score(Y, predicted, average="micro"))
    expected_map = reference.average_precision_score(Y[:, present], scores[:, present])
    assert result.map == pytest.approx(expected_map) == compute_mean_average_precision(Y, scores)
    assert np.isnan(compute_average_precisions(Y, scores)[3])
    best = np.argsort(-f1, kind="stable")[:4]
    assert result.average_best_keywords(4) == pytest.approx(
        (precision[best].mean(), recall[best].mean())
    )
    assert result.average_best_keywords(50) == pytest.approx((result.precision, result.recall))


@pytest.mark.parametrize("target_precision", [0.5, 0.8, 1.0])
def test_recall_at_precision_agrees_with_scikit_learn(labels_and_scores, target_precision):
    Y, scores = labels_and_scores
    precision, recall, _ = reference.precision_recall_curve(Y.ravel(), scores.ravel())
    assert compute_recall_at_precision(Y, scores, target_precision) == pytest.approx(
        recall[precision >= target_precision].max()
    )


def test_unlearned_keywords_are_ignored(labels_and_scores):
    Y, scores = labels_and_scores
    learned = np.arange(12) < 9
    assert score_annotations(Y, scores, learned=learned) == score_annotations(
        Y[:, :9], scores[:, :9]
    )


def test_given_predictions_replace_the_top_keywords(labels_and_scores):
    Y, scores = labels_and_scores
    assert score_annotations(Y, scores, predicted=Y).f1 == 1
    assert score_annotations(Y, scores, predicted=np.zeros_like(Y)).f1 == 0


@pytest.mark.parametrize(
    ("Y", "scores", "message"),
    [
        ([[1, 0]], [[0.1, np.nan]], "NaN"),
        ([[1, 0]], [[0.1]], "shape"),
        ([[0.3, 0]], [[1, 0]], "0 and 1"),
        ([[0, 0]], [[1, 0]], "nothing to score"),
    ],
)
def test_invalid_input_raises(Y, scores, message):
    with pytest.raises(InputError, match=message):
        score_annotations(Y, scores)
