"""A test double for SigLIP 2, so that the examples need no download."""

import zlib

import numpy as np
from PIL import Image

from tagkin.builtin_vocabulary.matching import find_concept
from tagkin.builtin_vocabulary.text_vectors import load_text_vectors
from tagkin.features import create_extractor


class ConceptTextEncoder:
    """Maps a text to the packaged vector of its built-in concept, or of an arbitrary one."""

    def __init__(self):
        self.version = create_extractor("siglip2").get_text_encoder().version
        self.vectors = load_text_vectors(self.version)

    def load_model(self, reporter):
        pass

    def encode_texts(self, texts):
        return self.vectors[
            [find_concept(t, "en") or zlib.crc32(t.encode()) % len(self.vectors) for t in texts]
        ]


class SceneEncoder:
    """Maps a photo to the keywords' vectors of the nearest scene, at SigLIP 2's cosines."""

    version, input_size, batch_size = "scenes", 32, 16

    def __init__(self, home, scenes):
        self._text_encoder = text = ConceptTextEncoder()
        self._thumbnails = np.array([_compute_thumbnail(Image.open(home / s.path)) for s in scenes])
        center = text.vectors.mean(axis=0)
        # The direction that text uses least serves as the modality gap.
        gap = np.linalg.eigh(text.vectors.T @ text.vectors).eigenvectors[:, 0]
        vectors = np.random.default_rng(0).normal(0, 0.004, (len(scenes), len(center)))
        for vector, scene in zip(vectors, scenes, strict=True):
            cosines = np.full(len(scene.keywords), 0.1)
            signal = np.linalg.lstsq(text.encode_texts(scene.keywords) - center, cosines)[0]
            vector += 0.06 * center + signal + 0.9 * gap
        self._vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f4")

    def load_model(self, reporter):
        pass

    def get_text_encoder(self):
        return self._text_encoder

    def extract_features(self, images):
        distances = (abs(self._thumbnails - _compute_thumbnail(i)).sum(axis=1) for i in images)
        return self._vectors[[row.argmin() for row in distances]]


def _compute_thumbnail(image):
    return np.asarray(image.resize((8, 8)), np.float32).ravel()
