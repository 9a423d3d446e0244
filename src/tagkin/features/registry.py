"""The registry of feature names. It imports an extractor's module only to create the extractor."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tagkin.errors import InputError
from tagkin.features.extractor import Extractor, TextEncoder

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

HUB_PREFIX = "hf:"


@dataclass(frozen=True)
class _FeatureSpec:
    """What is known about a feature without importing its extractor.

    `factory` and `text_encoder` are `module:attribute` paths relative to this package. The factory
    of a pretrained feature takes its name and a device; one that `needs_codebook`, the codebook.
    """

    factory: str
    aspect: str = "content"
    is_pretrained: bool = False
    needs_codebook: bool = False
    text_encoder: str | None = None


_PRETRAINED_FACTORY = "neural:create_vision_extractor"
_HUB_SPEC = _FeatureSpec(_PRETRAINED_FACTORY, is_pretrained=True)
_SPECS = {
    "siglip2": _FeatureSpec(
        _PRETRAINED_FACTORY, is_pretrained=True, text_encoder="neural.text:SiglipTextEncoder"
    ),
    "fast": _FeatureSpec(_PRETRAINED_FACTORY, is_pretrained=True),
    "color-moments": _FeatureSpec("color_moments:ColorMoments", aspect="colour"),
    "hsv": _FeatureSpec("hsv:HsvHistogram", aspect="colour"),
    "gist": _FeatureSpec("gist:Gist", aspect="layout"),
    "glcm": _FeatureSpec("glcm:Glcm", aspect="texture"),
    "bovw": _FeatureSpec("bovw:BagOfVisualWords", aspect="detail", needs_codebook=True),
}

FEATURE_NAMES = (*_SPECS, f"{HUB_PREFIX}MODEL")
"""The choices to show in help texts and error messages."""
DEFAULT_TEXT_FEATURE = next(name for name, spec in _SPECS.items() if spec.text_encoder)
"""The feature whose text encoder embeds keywords and search queries."""
DEFAULT_FEATURES = (DEFAULT_TEXT_FEATURE,)
CLASSIC_FEATURES = ("hsv", "gist", "glcm", "bovw")
"""The features of Nakamura and Babaguchi."""


def parse_feature_names(features: str | Iterable[str]) -> tuple[str, ...]:
    """Validate and deduplicate feature names, given as an iterable or a comma-separated string.

    A feature with a text encoder is sorted first, because annotators compare the keywords' text
    vectors with the leading columns of `X`.
    """
    items = features.split(",") if isinstance(features, str) else features
    # Hub model names are case-sensitive.
    names = [n if n.startswith(HUB_PREFIX) else n.lower() for n in map(str.strip, items) if n]
    specs = {name: _get_spec(name) for name in names or [""]}
    return tuple(sorted(specs, key=lambda name: specs[name].text_encoder is None))


def has_text_encoder(name: str) -> bool:
    """Return whether text can be embedded in the vector space of the feature `name`."""
    return _get_spec(name).text_encoder is not None


def needs_codebook(name: str) -> bool:
    """Return whether the feature `name` requires a codebook learned from the user's photos."""
    return _get_spec(name).needs_codebook


def get_visual_aspect(name: str) -> str:
    """Return the user-facing word for what the feature `name` measures, such as "texture"."""
    return _get_spec(name).aspect


def create_extractor(
    name: str, *, device: str = "cpu", codebook: NDArray[np.float32] | None = None
) -> Extractor:
    """Create the extractor of the feature `name`, without loading its model.

    `device` applies to pretrained features. `codebook` is required if `needs_codebook(name)`.
    """
    spec = _get_spec(name)
    factory: Callable[..., Extractor] = pkgutil.resolve_name(f"{__package__}.{spec.factory}")
    if spec.is_pretrained:
        return factory(name, device=device)
    return factory(codebook) if spec.needs_codebook else factory()


def create_text_encoder(name: str) -> TextEncoder | None:
    """Create the unloaded text encoder of the feature `name`, or return None if it has none."""
    path = _get_spec(name).text_encoder
    return pkgutil.resolve_name(f"{__package__}.{path}")() if path else None


def _get_spec(name: str) -> _FeatureSpec:
    if name.startswith(HUB_PREFIX):
        return _HUB_SPEC
    if name not in _SPECS:
        choices = f"{', '.join(FEATURE_NAMES[:-1])} or {FEATURE_NAMES[-1]}"
        raise InputError(f"Unknown features {name!r}.", remedy=f"Choose from {choices}.")
    return _SPECS[name]
