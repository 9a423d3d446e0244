"""Attributes each suggestion to the pixels or to one kind of context."""

import numpy as np

from tagkin.annotate.coherent.calibration_features import CalibrationFeatures
from tagkin.annotate.context.features import KERNELS, ContextFeatures
from tagkin.arrays.validation import FloatArray, IndexArray

# Added to every source's skill, so that the estimates decide for a keyword with few examples.
_MIN_SOURCE_WEIGHT = 0.2
# The regression does not see the name, so its score understates the evidence of the pixels.
_NAME_WEIGHT = 0.1


def attribute_sources(
    features: CalibrationFeatures,
    context: ContextFeatures,
    source_skills: FloatArray,
    photos: IndexArray,
    keywords: IndexArray,
) -> IndexArray:
    """Return the index in `SOURCES` of each pair's strongest source.

    A source's strength is its estimate for the pair times its skill for the keyword.
    """
    context_rates = context.build_pair_features(photos, keywords, KERNELS)[1]
    scores, name_scores = features.scores[photos, keywords], features.name_scores[photos, keywords]
    pixel_rates = np.clip(scores + _NAME_WEIGHT * np.maximum(name_scores, 0), 1e-3, 1)
    rates = np.nan_to_num(np.column_stack([pixel_rates, context_rates]))
    sources: IndexArray = np.argmax(rates * (source_skills[keywords] + _MIN_SOURCE_WEIGHT), axis=1)
    return sources
