"""A 48 x 48 thumbnail, stored like a feature vector, by which duplicates are found."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image, Resampling

from tagkin.concepts.audit.thumbnails import CHROMA_SIZE, LUMA_SIZE, Thumbnails
from tagkin.features.handcrafted import HandcraftedExtractor

# The feature store holds float32, whose 24-bit significand represents three bytes exactly.
_BYTE_WEIGHTS = np.array([1, 2**8, 2**16], np.uint32)


class ThumbnailExtractor(HandcraftedExtractor):
    """Luma and subsampled chroma, resized without cropping and packed three bytes to a value."""

    version = "thumbnail-1"

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        rows = []
        for image in images:
            luma = image.convert("L").resize((LUMA_SIZE, LUMA_SIZE), Resampling.BICUBIC)
            color = image.resize((CHROMA_SIZE, CHROMA_SIZE), Resampling.BOX).convert("YCbCr")
            rows.append(
                np.concatenate([np.asarray(luma).ravel(), np.asarray(color)[..., 1:].ravel()])
            )
        return (np.reshape(rows, (len(images), -1, 3)) @ _BYTE_WEIGHTS).astype(np.float32)


def unpack_thumbnails(vectors: NDArray[np.float32]) -> Thumbnails:
    """Decode the vectors of `ThumbnailExtractor`."""
    values = vectors.astype("<u4").view(np.uint8).reshape(len(vectors), -1, 4)[..., :3]
    luma, chroma = np.split(values.reshape(len(vectors), -1), [LUMA_SIZE**2], axis=1)
    return Thumbnails(
        luma.reshape(-1, LUMA_SIZE, LUMA_SIZE).astype(np.float32),
        chroma.reshape(-1, CHROMA_SIZE**2, 2).astype(np.float32) - 128,
    )
