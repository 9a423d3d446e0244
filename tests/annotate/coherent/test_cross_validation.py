"""Compares the closed-form leave-one-group-out results with explicit refits."""

from dataclasses import fields

import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge

from tagkin.annotate.coherent import calibration_set, ridge
from tagkin.annotate.coherent.examples import GroupedExamples
from tagkin.annotate.coherent.kernel import compute_rbf_kernel
from tagkin.annotate.coherent.ridge_training import fit_ridge
from tagkin.annotate.coherent.shoot_profiles import FREQUENCY_PSEUDOCOUNT, compute_shoot_weights
from tagkin.annotate.coherent.splits import iter_group_splits
from tagkin.annotate.projection import SphereProjection
from tests.annotate.synthetic_data import PhotoGenerator

GENERATOR = PhotoGenerator()
X, Y, SHOOTS = GENERATOR.generate_photos(6, 12)
ROWS = np.arange(len(X))
BURSTS = np.unique(np.where(ROWS % 12 < 3, ROWS // 12 * 12, ROWS), return_inverse=True)[1]
EXAMPLES = GroupedExamples(ROWS, sparse.csr_array(Y.astype("f")), BURSTS, BURSTS, SHOOTS, True)
PROJECTION = SphereProjection.fit(X, ROWS)
Z, WEIGHTS = PROJECTION.transform(X), EXAMPLES.weights
BY_LEVEL = pytest.mark.parametrize(
    ("level", "codes"),
    [("burst", BURSTS), ("shoot", SHOOTS), ("forward", np.minimum(ROWS // 43, 1))],
)


def fit_predictor(n_landmarks=None):
    rng = np.random.default_rng(0)
    return fit_ridge(
        X, EXAMPLES, PROJECTION, GENERATOR.name_vectors, n_landmarks=n_landmarks, rng=rng
    )


def create_split(level, codes):
    [split] = iter_group_splits(level, codes, np.ones(len(X), bool), has_context=False)
    return split


def refit_and_predict(in_training, targets):
    regression = KernelRidge(ridge.RIDGE_ALPHA, kernel="rbf", gamma=0.75)
    return regression.fit(
        Z[in_training], targets[in_training], sample_weight=WEIGHTS[in_training]
    ).predict(Z)


def test_exact_solver_matches_scikit_learn():
    np.testing.assert_allclose(
        fit_predictor().ridge_model.compute_features(X).scores,
        refit_and_predict(ROWS, Y),
        atol=1e-4,
    )


@BY_LEVEL
def test_held_out_features_match_a_refit(level, codes):
    fitted = fit_predictor()
    [(indices, features)] = fitted.iter_feature_blocks(X, create_split(level, codes))
    name_scores, one_hot = fitted.ridge_model.name_similarity.compute_z_scores(Z), np.eye(6)[SHOOTS]
    for index in 0, 5, 30, 71:
        photo = indices[index]
        in_training = codes != codes[photo]
        weighted_Y = Y * (WEIGHTS * in_training)[:, None]
        sums = weighted_Y.T @ Z
        frequencies = (
            one_hot.T
            @ weighted_Y
            / (one_hot.T @ (WEIGHTS * in_training) + FREQUENCY_PSEUDOCOUNT)[:, None]
        )
        shoot_scores = refit_and_predict(in_training, one_hot)[[photo]]
        expected = {
            "keyword_counts": weighted_Y.sum(axis=0),
            "shoot_counts": (one_hot.T @ weighted_Y > 0).sum(axis=0),
            "name_score_sums": (weighted_Y * name_scores).sum(axis=0),
            "centroid_cosines": sums @ Z[photo] / np.maximum(np.linalg.norm(sums, axis=1), 1e-9),
            "similar_shoot_frequencies": (compute_shoot_weights(shoot_scores) @ frequencies)[0],
            "max_shoot_scores": shoot_scores.max(),
        }
        if level == "shoot":
            for name in "keyword_counts", "shoot_counts", "name_score_sums":
                full_values = getattr(fitted.ridge_model, name)
                expected[name] = np.where(
                    fitted.ridge_model.shoot_counts > 3, full_values, expected[name]
                )
        for field in fields(features.statistics):
            actual = getattr(features.statistics, field.name)[index]
            np.testing.assert_allclose(actual, expected[field.name], atol=1e-3, err_msg=field.name)
        np.testing.assert_allclose(
            features.scores[index], refit_and_predict(in_training, Y)[photo], atol=1e-4
        )
        assert features.novelty_features[index, 0] == pytest.approx(
            (Z[in_training] @ Z[photo]).max(), abs=1e-5
        )


@BY_LEVEL
def test_nystrom_solver_excludes_the_landmarks_of_the_held_out_group(level, codes, monkeypatch):
    monkeypatch.setattr(ridge, "_BLOCK_SIZE", 25)
    fitted = fit_predictor(n_landmarks=30)
    [(indices, features)] = fitted.iter_feature_blocks(X, create_split(level, codes))
    for index, photo in enumerate(indices):
        in_training = codes != codes[photo]
        landmarks = fitted.landmark_indices[in_training[fitted.landmark_indices]]
        K = compute_rbf_kernel(Z @ Z[landmarks].T).astype(float)
        prior = ridge.RIDGE_ALPHA * (K[landmarks] + ridge._JITTER * np.eye(len(landmarks)))
        weighted_Y = K.T * (WEIGHTS * in_training)
        expected = K[photo] @ np.linalg.solve(weighted_Y @ K + prior, weighted_Y @ Y)
        np.testing.assert_allclose(features.scores[index], expected, atol=1e-3)


def test_burst_medoid_is_the_original_photo():
    copied = X.copy()
    shift = np.random.default_rng(0).standard_normal(X.shape[1]) * X.std()
    copied[0], copied[2] = X[1] + shift, X[1] - shift
    is_medoid = calibration_set._select_burst_medoids(np.array([0, 5]), fit_predictor(), copied)
    assert np.flatnonzero(is_medoid).tolist() == [1, 5]
