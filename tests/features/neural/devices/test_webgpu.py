"""The WebGPU backend, on the software adapter that `.ci/run` installs or on a real GPU."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tagkin.features import create_extractor
from tagkin.features.neural.devices.backend import DeviceError
from tagkin.features.neural.devices.session import DeviceSession
from tagkin.features.neural.devices.webgpu import WebGpuBackend
from tagkin.features.neural.vision import VISION_MODELS
from tests.features.neural import tiny_models

VULKAN_DIRECTORY = Path(__file__).parents[4] / ".vulkan"


def has_adapter():
    session = DeviceSession(WebGpuBackend(), VISION_MODELS["fast"])
    try:
        session.connect()
    except DeviceError:
        return False
    finally:
        session.close()
    return True


@pytest.fixture
def adapter(monkeypatch):
    if drivers := list(VULKAN_DIRECTORY.glob("share/vulkan/icd.d/lvp_icd*.json")):
        monkeypatch.setenv("VK_DRIVER_FILES", str(drivers[0]))
        monkeypatch.setenv("LD_LIBRARY_PATH", str(VULKAN_DIRECTORY / "lib"))
        monkeypatch.setenv("LP_NUM_THREADS", "1")
        monkeypatch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    elif not has_adapter():
        pytest.skip("needs a GPU, or the software adapter that .ci/run installs")


def create_gpu_extractor(name, precisions=WebGpuBackend.precisions):
    extractor = create_extractor(name, device="gpu")
    # A software adapter takes as long for padding as for a photo.
    extractor._backend.batch_size, extractor._backend.precisions = 4, precisions
    return extractor


@pytest.mark.parametrize(
    ("name", "index", "reference"),
    [("siglip2", 0, tiny_models.embed_siglip_image), ("fast", 1, tiny_models.embed_dinov2_image)],
)
@pytest.mark.parametrize(
    ("precisions", "tolerance"), [(WebGpuBackend.precisions, 3e-3), (("float32",), 1e-4)]
)
def test_vectors_match_the_reference_in_any_batch(
    adapter, models, images, name, index, reference, precisions, tolerance
):
    extractor = create_gpu_extractor(name, precisions)
    vectors = extractor.extract_features(images)
    expected = [reference(models[index], image) for image in images]
    np.testing.assert_allclose(vectors, expected, atol=tolerance)
    np.testing.assert_array_equal(extractor.extract_features(images[1:2]), vectors[1:2])
    assert extractor.version == create_extractor(name).version
    extractor.release_device()


@pytest.mark.parametrize("magnitude", [5e3, 5e6], ids=["square overflows", "value overflows"])
def test_activations_beyond_float16_give_correct_vectors(adapter, models, images, magnitude):
    tensors = load_file(models.dinov2 / "model.safetensors")
    tensors["embeddings.position_embeddings"][0, ::20, 5] = magnitude
    save_file(tensors, models.dinov2 / "model.safetensors")
    extractor = create_gpu_extractor("fast")
    expected = [tiny_models.embed_dinov2_image(models.dinov2, image) for image in images]
    np.testing.assert_allclose(extractor.extract_features(images), expected, atol=3e-3)
    extractor.release_device()


def test_without_a_gpu_auto_is_silent_and_gpu_is_an_error(models, sample_library, cli):
    if has_adapter():
        pytest.skip("this machine has a GPU")
    result = cli("scan", sample_library.directory, "--features", "fast", "--device", "gpu")
    assert result.status == 2
    assert "no GPU was found" in result.err
    result = cli("scan", sample_library.directory, "--features", "fast")
    assert (result.status, result.err) == (0, "")
    assert "96 computed" in result.out
