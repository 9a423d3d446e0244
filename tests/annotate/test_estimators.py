import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from tagkin import CoherentAnnotator, LogisticAnnotator, ZeroShotAnnotator
from tagkin.errors import InputError
from tests.annotate.synthetic_data import PhotoGenerator

GENERATOR = PhotoGenerator(n_keywords=5)
X, Y, _ = GENERATOR.generate_photos(30, 3, noise=1, shoot_effect=0)
FOR_EACH_ANNOTATOR = pytest.mark.parametrize(
    "annotator", [CoherentAnnotator(), LogisticAnnotator()], ids=str
)


@FOR_EACH_ANNOTATOR
def test_pipeline_and_grid_search_compatibility(annotator):
    pipeline = make_pipeline(StandardScaler(), annotator)
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True]}, cv=2, error_score="raise")
    fitted = pickle.loads(pickle.dumps(search.fit(X, Y).best_estimator_))
    assert search.best_score_ > 0.9
    assert fitted.predict_proba(X[:7]).shape == (7, 5)
    assert (fitted.predict(X) == Y).mean() > 0.95
    with pytest.raises(NotFittedError):
        clone(annotator).predict_proba(X)
    with pytest.raises(InputError, match="features"):
        fitted[-1].predict_proba(X[:, :3])


@FOR_EACH_ANNOTATOR
def test_untagged_copies_and_sparse_keywords_change_nothing(annotator):
    expected = clone(annotator).fit(X, Y).predict_proba(X)
    padded_Y = sparse.csr_matrix(np.vstack([Y, np.zeros_like(Y)]))
    actual = clone(annotator).fit(np.vstack([X, X]), padded_Y).predict_proba(X)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_logistic_annotator_matches_scikit_learn():
    regression = LogisticRegression(alpha=0.1, class_weight="balanced").fit(normalize(X), Y[:, 2])
    actual = LogisticAnnotator().fit(X, Y).predict_proba(X)[:, 2]
    np.testing.assert_allclose(actual, regression.predict_proba(normalize(X))[:, 1], atol=1e-3)


def test_zero_shot_ranks_by_name_without_a_photo():
    annotator = ZeroShotAnnotator().fit(name_vectors=GENERATOR.name_vectors)
    assert annotator.predict_proba(GENERATOR.name_vectors).argmax(axis=1).tolist() == list(range(5))
    assert annotator.score(X, Y) > 0.9
    with pytest.raises(InputError, match="name vectors"):
        ZeroShotAnnotator().fit(X, Y)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"X": X[:, 0]}, "one vector per row"),
        ({"X": np.where(X > 3, np.nan, X)}, "NaN"),
        ({"X": [["a"]]}, "numbers"),
        ({"Y": Y[:-1]}, "a row for each"),
        ({"Y": Y * 2}, "only 0 and 1"),
        ({"Y": Y * 0}, "No photo has a keyword"),
        ({"groups": [1, 2]}, "groups"),
        ({"times": ["noon"] * len(X)}, "times"),
        ({"keywords": ["one"]}, "keywords were named"),
        ({"rejections": Y[:, :2]}, "rejections"),
        ({"name_vectors": GENERATOR.name_vectors[:2]}, "name_vectors"),
        ({"partial": np.arange(len(X))}, "partial"),
    ],
)
def test_invalid_input_error_names_the_argument(overrides, message):
    with pytest.raises(InputError, match=message):
        CoherentAnnotator().fit(**{"X": X, "Y": Y, **overrides})
