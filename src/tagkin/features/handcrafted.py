"""The base class and preprocessing of the handcrafted extractors that the two papers use."""

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image, Resampling

from tagkin.reporting import Reporter


class HandcraftedExtractor:
    """The members of the `Extractor` protocol that all handcrafted extractors share."""

    input_size = 128
    batch_size = 16

    def load_model(self, reporter: Reporter) -> None:
        """Do nothing: handcrafted features have no model."""

    def get_text_encoder(self) -> None:
        """Return None: handcrafted features have no text encoder."""


def resize_to_square(image: Image, side_length: int) -> NDArray[np.uint8]:
    """Resize without cropping, so that textures are compared at one scale."""
    return np.asarray(image.resize((side_length, side_length), Resampling.BILINEAR))
