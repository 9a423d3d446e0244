"""Constant-shift embedding (Roth et al., 2003) of annotations, from their distances SD."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import eigh

from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import iter_blocks
from tagkin.lexicon.sets import compute_set_distances

MAX_LANDMARKS = 1200
MAX_DIMENSIONS = 128


def compute_shifted_spectrum(
    distances: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    """Return the eigenvalues (descending) and eigenvectors of -Q D Q / 2, and the shift.

    The points `vectors * sqrt(values + shift)` have the squared distances `D + 2 * shift`. Adding a
    constant to all distances does not change a k-means clustering.
    """
    means = distances.mean(axis=0)
    values, vectors = eigh((means + means[:, None] - means.mean() - distances) / 2, driver="evd")
    return values[::-1], vectors[:, ::-1], max(-float(values[0]), 0.0)


def embed_annotations(
    Y: sparse.csr_array, word_distances: NDArray[np.float64], rng: np.random.Generator
) -> FloatArray:
    """Embed each row of `Y` in at most `MAX_DIMENSIONS` dimensions (landmark MDS).

    At most `MAX_LANDMARKS` rows are decomposed. All rows are then projected from their distances to
    these landmarks, so equal annotations map to equal points.
    """
    landmarks = Y[rng.permutation(Y.shape[0])[:MAX_LANDMARKS]]
    distances = compute_set_distances(landmarks, landmarks, word_distances)
    values, vectors, shift = compute_shifted_spectrum(distances)
    components = np.flatnonzero(values[:MAX_DIMENSIONS] > 1e-6)
    projection = vectors[:, components] * np.sqrt(values[components] + shift) / values[components]
    means = distances.mean(axis=0)
    points = np.empty((Y.shape[0], len(components)), np.float32)
    for block in iter_blocks(len(points)):
        points[block] = (
            (means - compute_set_distances(Y[block], landmarks, word_distances)) @ projection / 2
        )
    return points
