"""Synthetic collections whose keywords form families with similar feature vectors."""

from typing import NamedTuple

import numpy as np


class SyntheticCollection(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    names: np.ndarray
    family: np.ndarray


def make_collection(n_families=4, per_family=3, n_photos=20, noise=1.0, seed=0):
    """Generate one keyword per photo. `n_photos` is one count for all keywords, or one for each."""
    rng = np.random.default_rng(seed)
    family = np.repeat(np.arange(n_families), per_family)
    centers = rng.normal(size=(n_families, 48))[family]
    centers += 0.7 * rng.normal(size=centers.shape)
    labels = np.repeat(np.arange(len(family)), n_photos)
    X = 3 + centers[labels] + noise * rng.normal(size=(len(labels), 48))
    names = centers + 0.5 * rng.normal(size=centers.shape)
    return SyntheticCollection(
        X.astype(np.float32), np.eye(len(family), dtype=int)[labels], names, family
    )


def find_nearest(distances):
    return np.argmin(distances + np.diag(np.full(len(distances), np.inf)), axis=1)
