"""Encodes the built-in vocabulary. Run it after a change of its prompts or of the text encoder."""

import numpy as np

from tagkin.builtin_vocabulary.text_vectors import VECTORS_FILE, compute_vectors_key, list_prompts
from tagkin.features import DEFAULT_TEXT_FEATURE, create_extractor


def main():
    encoder = create_extractor(DEFAULT_TEXT_FEATURE).get_text_encoder()
    vectors = encoder.encode_texts(list_prompts()).astype(np.float16)
    np.savez_compressed(
        str(VECTORS_FILE), key=compute_vectors_key(encoder.version), vectors=vectors
    )


if __name__ == "__main__":
    main()
