"""A bag of visual words over local texture descriptors."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL.Image import Image

from tagkin.errors import InputError
from tagkin.features.handcrafted import HandcraftedExtractor, resize_to_square

CELL_SIZE, N_ORIENTATIONS = 8, 9
DESCRIPTOR_LENGTH = 4 * N_ORIENTATIONS
N_WORDS = 256
_MAX_TRAINING_DESCRIPTORS = 20_000


class BagOfVisualWords(HandcraftedExtractor):
    """The square root of the normalized histogram of each patch's nearest visual word."""

    def __init__(self, codebook: ArrayLike) -> None:
        self.codebook = np.ascontiguousarray(codebook, dtype="<f4")
        if self.codebook.shape[1:] != (DESCRIPTOR_LENGTH,) or not len(self.codebook):
            raise InputError(
                f"`codebook` must have shape (n_words, {DESCRIPTOR_LENGTH}), not "
                f"{self.codebook.shape}.",
                remedy="Create the codebook with learn_codebook.",
            )
        self.version = f"bovw-1-{hashlib.sha256(self.codebook.tobytes()).hexdigest()[:16]}"

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        half_squared_norms = (self.codebook**2).sum(axis=1) / 2
        histograms = np.empty((len(images), len(self.codebook)), np.float32)
        for histogram, image in zip(histograms, images, strict=True):
            words = (compute_hog_descriptors(image) @ self.codebook.T - half_squared_norms).argmax(
                axis=1
            )
            histogram[:] = np.sqrt(np.bincount(words, minlength=len(histogram)) / len(words))
        return histograms


def learn_codebook(images: Iterable[Image], n_words: int = N_WORDS) -> NDArray[np.float32]:
    """Cluster the images' descriptors into at most `n_words` visual words by seeded k-means."""
    from sklearn.cluster import KMeans

    descriptors = [compute_hog_descriptors(image) for image in images]
    if not descriptors:
        raise InputError(
            "No photo could be read to learn visual words from.", remedy="Check the source."
        )
    unique_descriptors = np.unique(np.concatenate(descriptors).round(4), axis=0)
    sample = np.random.default_rng(0).permutation(unique_descriptors)[:_MAX_TRAINING_DESCRIPTORS]
    kmeans = KMeans(min(n_words, len(sample)), init="random", n_init=1, max_iter=30, random_state=0)
    return np.asarray(kmeans.fit(sample).cluster_centers_, dtype=np.float32)


def compute_hog_descriptors(image: Image) -> NDArray[np.float32]:
    """Compute L2-normalized histograms of oriented gradients, of shape `(225, 36)`.

    Each row describes one of the overlapping patches of 2 x 2 cells.
    """
    side_length = HandcraftedExtractor.input_size
    gray = resize_to_square(image.convert("L"), side_length).astype(np.float32)
    dy, dx = np.zeros_like(gray), np.zeros_like(gray)
    dy[1:-1] = gray[2:] - gray[:-2]
    dx[:, 1:-1] = gray[:, 2:] - gray[:, :-2]
    # The 1e-5 offset keeps horizontal gradients in bin 0 despite rounding errors in the angle.
    scaled_angles = np.arctan2(dy, dx) * np.float32(N_ORIENTATIONS / np.pi) + np.float32(1e-5)
    orientation = np.floor(scaled_angles).astype(np.int32) % N_ORIENTATIONS
    n_cells, cell_index = side_length // CELL_SIZE, np.arange(side_length) // CELL_SIZE
    bins = (cell_index[:, None] * n_cells + cell_index) * N_ORIENTATIONS + orientation
    magnitude = np.sqrt(dy * dy + dx * dx)
    cells = np.bincount(bins.ravel(), magnitude.ravel(), n_cells**2 * N_ORIENTATIONS)
    grid = cells.astype(np.float32).reshape(n_cells, n_cells, N_ORIENTATIONS)
    patches = np.concatenate([grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]], axis=2)
    patches = patches.reshape(-1, DESCRIPTOR_LENGTH)
    return np.asarray(patches / np.maximum(np.linalg.norm(patches, axis=1, keepdims=True), 1e-6))
