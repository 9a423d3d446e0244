"""The PyTorch extractors, on the CPU. They require the extra `torch`."""

import json
import pickle
from importlib.util import find_spec

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tagkin.errors import InputError, ModelError
from tagkin.features import create_extractor
from tests.features.neural import tiny_models

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs the extra `torch`")


def write_processor_config(directory):
    settings = {"image_processor_type": "SiglipImageProcessor", "resample": 2}
    (directory / "preprocessor_config.json").write_text(json.dumps(settings), encoding="utf-8")
    return f"hf:{directory}"


@pytest.mark.parametrize(
    ("name", "index", "reference"),
    [("siglip2", 0, tiny_models.embed_siglip_image), ("fast", 1, tiny_models.embed_dinov2_image)],
)
def test_a_built_in_model_on_a_device(models, images, name, index, reference):
    extractor = create_extractor(name, device="cpu:0")
    expected = [reference(models[index], image) for image in images]
    np.testing.assert_allclose(extractor.extract_features(images), expected, atol=1e-3)
    assert pickle.loads(pickle.dumps(extractor)).version == create_extractor(name).version


def test_model_from_a_local_directory(models, images):
    name = write_processor_config(models.siglip)
    extractor = create_extractor(name)
    expected = [tiny_models.embed_siglip_image(models.siglip, image) for image in images]
    np.testing.assert_allclose(extractor.extract_features(images), expected, atol=1e-3)
    version = extractor.version
    tiny_models.write_siglip(models.siglip, seed=1)
    assert create_extractor(name).version != version


def test_missing_weights_are_rejected(models, recorder):
    tensors = load_file(models.dinov2 / "model.safetensors")
    del tensors["layernorm.weight"]
    save_file(tensors, models.dinov2 / "model.safetensors")
    with pytest.raises(ModelError, match="lacks layernorm"):
        create_extractor(write_processor_config(models.dinov2)).load_model(recorder)


@pytest.mark.parametrize("device", ["tpu", "cuda:99"])
def test_unavailable_device_is_rejected(models, recorder, device):
    with pytest.raises(InputError, match=device):
        create_extractor("fast", device=device).load_model(recorder)
