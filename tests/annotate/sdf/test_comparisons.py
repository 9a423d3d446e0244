import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from tagkin.annotate.sdf.comparisons import draw_triples, order_triples
from tagkin.lexicon import compute_set_distances, word_distances


def test_comparisons_meet_a_condition_of_equation_14(rng):
    X, Y = rng.standard_normal((30, 3), dtype=np.float32), rng.random((30, 3)) < 0.5
    distances, rows = word_distances(["dog", "cat", "sky"]), rng.permutation(30)
    triples = draw_triples(8, 30, 400, rng)
    ordered = order_triples(triples, rows, X, sparse.csr_array(Y), distances)
    assert len(ordered) == len(triples) > 200
    assert ordered[:, 0].max() == 7
    a, b, c = rows[ordered].T
    semantic, visual = compute_set_distances(Y, Y, distances).round(9), cdist(X, X)
    first = semantic[a, c] > semantic[a, b]
    second = (semantic[a, c] == semantic[a, b]) & (visual[a, c] > visual[a, b])
    assert first.any() and second.any() and (first | second).all()
