"""Feature extraction: one module per extractor, behind the `Extractor` protocol."""

from tagkin.features.registry import (
    CLASSIC_FEATURES,
    DEFAULT_FEATURES,
    DEFAULT_TEXT_FEATURE,
    FEATURE_NAMES,
    create_extractor,
    get_visual_aspect,
    has_text_encoder,
    needs_codebook,
    parse_feature_names,
)

__all__ = [
    "CLASSIC_FEATURES",
    "DEFAULT_FEATURES",
    "DEFAULT_TEXT_FEATURE",
    "FEATURE_NAMES",
    "create_extractor",
    "get_visual_aspect",
    "has_text_encoder",
    "needs_codebook",
    "parse_feature_names",
]
