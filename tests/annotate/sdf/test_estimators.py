import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tagkin import SDFAnnotator, SVMAnnotator
from tagkin.annotate.sdf import cluster
from tagkin.errors import InputError
from tagkin.metrics import top_keywords

KEYWORDS = ["tiger", "grass", "beach", "water", "jet", "sky", "Schnuffi"]
SCENES = np.repeat(np.eye(3, 4, dtype=int), 2, axis=1)[:, :7]

parametrize_annotators = pytest.mark.parametrize(
    "annotator",
    [
        SDFAnnotator(),
        SDFAnnotator(kernel="linear"),
        SDFAnnotator.create_pca(),
        SVMAnnotator(C=(1, 10), gamma=1.0),
    ],
    ids=["sdf", "linear", "pca", "svm"],
)


def make_scenes(count, seed=0, n_features=8):
    """Return photos of three scenes with two keywords each. No photo has the last keyword."""
    scene = np.arange(count) % 3
    noise = np.random.default_rng(seed).normal(0, 0.3, (count, n_features))
    return 2 * np.sin(np.outer(scene + 1, np.arange(1, n_features + 1))) + noise, SCENES[scene]


@parametrize_annotators
@pytest.mark.parametrize("n_features", [2, 40])
def test_predicts_scene_keywords_for_unseen_photos(annotator, n_features):
    X, Y = make_scenes(60, n_features=n_features)
    X_test, y_true = make_scenes(30, 1, n_features)
    fitted = clone(annotator).fit(X, sparse.csr_array(Y), keywords=KEYWORDS)
    probabilities = fitted.predict_proba(X_test)
    assert 0 <= probabilities.min() <= probabilities.max() <= 1
    assert probabilities[:, 6].max() < 1e-9
    np.testing.assert_array_equal(fitted.predict(X_test), y_true)
    np.testing.assert_allclose(fitted.predict_proba(X_test[:1]), probabilities[:1], atol=1e-3)
    assert fitted.predict_proba(X_test[:0]).shape == (0, 7)


@parametrize_annotators
@pytest.mark.parametrize("count", [1, 2, 3, 4, 6, 9])
def test_small_training_set_is_reproduced(annotator, count):
    X, Y = make_scenes(count)
    np.testing.assert_array_equal(top_keywords(clone(annotator).fit(X, Y).predict_proba(X), 2), Y)


@parametrize_annotators
def test_constant_features_predict_keyword_frequencies(annotator):
    Y = np.eye(2)[[0] * 9 + [1] * 3]
    probabilities = clone(annotator).fit(np.zeros((12, 3)), Y).predict_proba(np.zeros((1, 3)))
    assert probabilities[0] == pytest.approx([0.75, 0.25], abs=0.1)


@parametrize_annotators
def test_untagged_rows_are_ignored(annotator):
    X, Y = make_scenes(30)
    padded = clone(annotator).fit(np.vstack([X, -X]), np.vstack([Y, 0 * Y]))
    np.testing.assert_array_equal(
        padded.predict_proba(X), clone(annotator).fit(X, Y).predict_proba(X)
    )


@parametrize_annotators
def test_supports_pipeline_and_grid_search(annotator):
    pipeline = make_pipeline(StandardScaler(), annotator)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__C": [0.1, 1.0]}, cv=2)
    assert search.fit(*make_scenes(36)).best_score_ > 0.99


@parametrize_annotators
def test_invalid_usage_raises(annotator):
    X, Y = make_scenes(9)
    with pytest.raises(NotFittedError):
        clone(annotator).predict_proba(X)
    with pytest.raises(InputError, match="C must be positive"):
        clone(annotator).set_params(C=0).fit(X, Y)
    with pytest.raises(InputError, match="features"):
        clone(annotator).fit(X, Y).predict_proba(X[:, :2])


def test_clusters_match_annotations_and_fuse_by_equation_16():
    X, Y = make_scenes(60)
    annotator = SDFAnnotator().fit(X, Y, keywords=KEYWORDS)
    assert annotator.missing_words_ == ["Schnuffi"]
    assert sorted(sorted(model.members % 3) for model in annotator.clusters_) == [
        [scene] * 20 for scene in range(3)
    ]
    expected = sum(
        np.outer(model.association(annotator.distances(X, k)), Y[model.members[0]] / 2)
        for k, model in enumerate(annotator.clusters_)
    )
    np.testing.assert_allclose(annotator.decision_function(X), expected, atol=1e-6)


def test_synonyms_share_a_cluster():
    X, Y = make_scenes(60)
    labels = SDFAnnotator().fit(X, Y[:, :6:2], keywords=["car", "automobile", "sky"]).labels_
    assert labels[0] == labels[1] != labels[2]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("feature", [0, 1])
def test_user_comparisons_determine_feature_weights(kernel, feature):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(80, 2)), np.ones((80, 1))
    Y[60:] = 0
    triples = np.array([rng.choice(80, 3, replace=False) for _ in range(400)])
    differences = np.abs(X[triples[:, 1:], feature] - X[triples[:, :1], feature])
    triples = np.where(differences[:, :1] < differences[:, 1:], triples, triples[:, [0, 2, 1]])
    annotator = SDFAnnotator(kernel=kernel, n_comparisons=0).fit(X, Y, comparisons=triples)
    members = X[annotator.clusters_[0].members]
    learned = annotator.distances(X, 0).ravel()
    agreement = [
        np.corrcoef(learned, np.abs(X[:, [j]] - members[:, j]).ravel())[0, 1] for j in range(2)
    ]
    assert agreement[feature] > agreement[1 - feature] + 0.3


@pytest.mark.parametrize(
    "comparisons", [[[0, 1]], [[0, 1, 9]], [[0, 1, 1]], [[0.5, 1, 2]], [[0], [1, 2]]]
)
def test_invalid_comparisons_raise(comparisons):
    with pytest.raises(InputError, match="comparison"):
        SDFAnnotator().fit(*make_scenes(9), comparisons=comparisons)


def test_large_training_set_is_subsampled(monkeypatch):
    monkeypatch.setattr(cluster, "MAX_NONMEMBERS", 40)
    X_test, y_true = make_scenes(30, seed=1)
    sdf = SDFAnnotator(max_basis=10).fit(*make_scenes(600))
    svm = SVMAnnotator(max_photos=40).fit(*make_scenes(600))
    assert {model.weights.shape[1] for model in sdf.clusters_} == {10}
    assert len(svm.photos_) == 40
    assert min(sdf.score(X_test, y_true), svm.score(X_test, y_true)) > 0.99


def test_svm_logits_match_sklearn_rbf_svc():
    X, Y = make_scenes(60)
    X += np.random.default_rng(5).normal(0, 2, X.shape)
    annotator = SVMAnnotator(C=2, gamma=3).fit(X, Y)
    scaled = annotator.scaling_(np.float32(X))
    expected = SVC(C=2, gamma=1.5).fit(scaled, Y[:, 0]).decision_function(scaled)
    p = annotator.predict_proba(X)[:, 0]
    assert np.corrcoef(expected, np.log(p / (1 - p)))[0, 1] > 0.9999


def test_rare_keywords_are_recalled_in_small_training_set():
    rng = np.random.default_rng(0)
    Y = rng.permuted(np.tile(np.arange(60) < 3, (50, 1)), axis=1)
    X = Y @ rng.normal(size=(60, 64))
    X_test = X + rng.normal(0, 0.5, X.shape)
    predicted = top_keywords(SDFAnnotator().fit(X, Y).predict_proba(X_test), 3)
    assert predicted[Y].mean() > 0.6


def test_uncalibrated_svm_has_the_decision_values_of_sklearn():
    X, Y = make_scenes(60)
    X += np.random.default_rng(5).normal(0, 2, X.shape)
    annotator = SVMAnnotator.create_uncalibrated().fit(X, Y)
    scaled = annotator.scaling_(np.float32(X))
    expected = SVC(gamma=1 / X.shape[1]).fit(scaled, Y[:, 0]).decision_function(scaled)
    p = annotator.predict_proba(X)[:, 0]
    np.testing.assert_allclose(np.log(p / (1 - p)), expected, atol=5e-3)


def test_learning_improves_the_pca_distance_on_unseen_photos():
    """The keywords vary along one direction of the features, and noise along all of them."""
    rng = np.random.default_rng(0)
    positions = rng.random(360)
    X = np.outer(positions, np.ones(20)) + rng.normal(0, 0.4, (360, 20))
    Y = np.abs(positions[:, None] * 29 - np.arange(30)) < 4
    correlations = []
    for n_comparisons in (0, 500):
        annotator = SDFAnnotator.create_pca(n_comparisons=n_comparisons).fit(X[:300], Y[:300])
        distances = annotator.compute_training_distances(X[300:])
        correlations.append(
            np.mean(
                [
                    np.corrcoef(column, np.abs(positions[300:] - position))[0, 1]
                    for column, position in zip(distances.T, positions[:300], strict=True)
                ]
            )
        )
    assert correlations[1] > correlations[0] + 0.1


def test_shrinkage_moves_the_weights_toward_their_mean():
    first, second = (
        SDFAnnotator.create_pca(shrinkage=value).fit(*make_scenes(30)).clusters_[0].weights
        for value in (0, 0.25)
    )
    assert np.ptp(first) > 0
    np.testing.assert_allclose(second, 0.75 * first + 0.25 * first.mean(), rtol=1e-5)
    with pytest.raises(InputError, match="shrinkage"):
        SDFAnnotator(shrinkage=2).fit(*make_scenes(9))
