import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from tagkin.annotate.sdf import embedding
from tagkin.lexicon import compute_set_distances


def test_embedding_preserves_non_metric_distances_up_to_a_constant(rng):
    distances = np.triu(rng.random((12, 12)), 1)
    distances += distances.T
    values, vectors, shift = embedding.compute_shifted_spectrum(distances)
    points = vectors * np.sqrt(values + shift)
    assert shift > 0
    expected = distances + 2 * shift * (1 - np.eye(12))
    np.testing.assert_allclose(cdist(points, points, "sqeuclidean"), expected, atol=1e-9)


def test_embedding_projects_non_landmark_rows_exactly(rng, monkeypatch):
    monkeypatch.setattr(embedding, "MAX_LANDMARKS", 30)
    Y = sparse.csr_array(np.eye(4)[np.arange(200) % 4])
    distances = cdist(*[rng.random((4, 3))] * 2, "sqeuclidean")
    points = embedding.embed_annotations(Y, distances, rng)
    actual = cdist(points, points, "sqeuclidean")
    np.testing.assert_allclose(actual, compute_set_distances(Y, Y, distances), atol=1e-5)
