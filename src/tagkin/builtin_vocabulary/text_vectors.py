"""The precomputed text vectors of the concepts, from `scripts/build_builtin_vectors.py`."""

import hashlib
import json
from importlib import resources

import numpy as np

from tagkin.arrays.validation import FloatArray
from tagkin.builtin_vocabulary.concepts import load_concepts

VECTORS_FILE = resources.files("tagkin.builtin_vocabulary") / "text_vectors.npz"


def list_prompts() -> list[str]:
    """Return the text to encode for each concept."""
    return [concept.prompt for concept in load_concepts()]


def compute_vectors_key(encoder_version: str) -> str:
    """Return a hash of all that determines the vectors: the encoder and the prompts."""
    return hashlib.sha256(json.dumps([encoder_version, list_prompts()]).encode()).hexdigest()


def load_text_vectors(encoder_version: str) -> FloatArray | None:
    """Return a vector per concept, or None if the file is for another encoder or other prompts."""
    with VECTORS_FILE.open("rb") as file, np.load(file) as arrays:
        if arrays["key"].item() != compute_vectors_key(encoder_version):
            return None
        return np.asarray(arrays["vectors"], np.float32)
