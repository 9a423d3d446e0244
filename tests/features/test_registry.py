import numpy as np
import pytest

from tagkin.errors import InputError
from tagkin.features import (
    DEFAULT_TEXT_FEATURE,
    FEATURE_NAMES,
    create_extractor,
    get_visual_aspect,
    has_text_encoder,
    parse_feature_names,
)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("name", FEATURE_NAMES)
def test_registry_and_extractor_agree_on_the_text_encoder(name, device):
    extractor = create_extractor(name, device=device, codebook=np.ones((2, 36)))
    expected = name == DEFAULT_TEXT_FEATURE
    assert has_text_encoder(name) == expected
    assert (extractor.get_text_encoder() is not None) == expected


def test_names_are_normalized_deduplicated_and_sorted_text_feature_first():
    expected = ("siglip2", "hsv", "hf:Org/Model")
    assert parse_feature_names("HSV, hf:Org/Model,siglip2,hsv") == expected


@pytest.mark.parametrize("features", ["", "hsv,clip"])
def test_an_unknown_name_lists_the_choices(features):
    with pytest.raises(InputError, match=r"Choose from siglip2, .* or hf:MODEL\."):
        parse_feature_names(features)


def test_the_visual_aspect_defaults_to_content():
    aspects = [get_visual_aspect(name) for name in ("glcm", "fast", "hf:a/b")]
    assert aspects == ["texture", "content", "content"]


def test_versions_match_the_keys_in_existing_caches(monkeypatch):
    monkeypatch.delenv("TAGKIN_MODELS", raising=False)
    expected = {
        "siglip2": "siglip2-3-612923381c76ec5a",
        "fast": "fast-3-ae1e99fcefd534ed",
        **{name: f"{name}-1" for name in ("color-moments", "hsv", "gist", "glcm")},
    }
    assert {name: create_extractor(name).version for name in expected} == expected
    text_encoder = create_extractor("siglip2").get_text_encoder()
    assert text_encoder.version == "siglip2-text-3-612923381c76ec5a"
