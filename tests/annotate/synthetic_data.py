"""Synthetic photo vectors with shoots, keywords and name embeddings."""

from typing import NamedTuple

import numpy as np

from tagkin.annotate.selection import predicted_blocks, selector_for


class Photos(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    directories: np.ndarray

    def __getitem__(self, rows):
        return Photos(self.X[rows], self.Y[rows], self.directories[rows])


class PhotoGenerator:
    """A photo is the sum of its keywords' vectors, a random effect of its shoot, and noise."""

    def __init__(self, seed=0, n_keywords=12, n_features=64):
        self.rng = np.random.default_rng(seed)
        self.name_vectors = self.rng.normal(size=(n_keywords, n_features)).astype(np.float32)

    def generate_photos(
        self, n_shoots, shoot_size, *, noise=2.5, shoot_effect=1.5, first_directory=0
    ):
        rng, (n_keywords, n_features) = self.rng, self.name_vectors.shape
        directories = np.repeat(np.arange(n_shoots), shoot_size)
        keyword_rates = rng.beta(0.35, 1.3, (n_shoots, n_keywords))
        Y = rng.random((len(directories), n_keywords)) < keyword_rates[directories]
        Y[np.arange(len(Y)), keyword_rates[directories].argmax(axis=1)] |= ~Y.any(axis=1)
        X = (
            Y @ self.name_vectors
            + shoot_effect * rng.normal(size=(n_shoots, n_features))[directories]
        )
        X += noise * rng.normal(size=X.shape)
        return Photos(X.astype(np.float32), Y, directories + first_directory)


def generate_trips(n_trips, n_days=3, photos_per_day=8, seed=0):
    """Return each photo's trip, time and coordinates. Trips are 50 days and 1 degree apart."""
    rng = np.random.default_rng(seed)
    days, _ = np.divmod(np.arange(n_trips * n_days * photos_per_day), photos_per_day)
    trips, days = np.divmod(days, n_days)
    times = 1.6e9 + (50 * trips + days) * 86_400 + np.sort(rng.uniform(0, 7200, len(trips)))
    coordinates = np.column_stack([-40 + trips % 6, -130 + trips // 6])
    return trips, times, coordinates + rng.normal(0, 0.002, coordinates.shape)


def select_matrix(annotator, X, precision=0.8, **options):
    """Return the boolean matrix of the suggestions at `precision`."""
    selector = selector_for(annotator, (len(X), len(annotator.withheld_)))
    blocks = predicted_blocks(annotator, X, **options)
    return selector.candidates(blocks).at(precision).to_matrix().toarray() > 0


def measure_selection(selected, truth):
    """Return the precision and the recall of `selected`."""
    n_correct = (selected & truth).sum()
    return n_correct / max(selected.sum(), 1), n_correct / truth.sum()
