"""Versions, the graph cache, threads and pickles."""

import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

from tagkin.catalog.features import FeatureStore
from tagkin.errors import InputError, ModelError, StorageError
from tagkin.features import create_extractor
from tagkin.features.neural import SiglipTextEncoder
from tagkin.workspace.extractor_pool import ExtractorPool
from tests.features.neural.tiny_models import write_dinov2

BUILD_TASK = "Preparing the encoder"


def test_creating_an_encoder_imports_no_heavy_module():
    code = """
import sys
from tagkin.features import create_extractor
for device in ("auto", "cpu", "gpu", "cuda"):
    for encoder in create_extractor("siglip2", device=device), create_extractor("fast"):
        encoder.version, encoder.input_size, encoder.batch_size
create_extractor("siglip2").get_text_encoder().version, create_extractor("hf:some/model").input_size
print(*{"onnxruntime", "onnx", "huggingface_hub", "tokenizers", "torch", "scipy"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("name", ["siglip2", "fast"])
def test_vectors_are_independent_of_batch_and_thread(models, images, name):
    extractor = create_extractor(name)
    with ThreadPoolExecutor(3) as executor:
        individual_vectors = np.vstack(
            list(executor.map(lambda image: extractor.extract_features([image]), images))
        )
    np.testing.assert_array_equal(
        extractor.extract_features(images[::-1])[::-1], individual_vectors
    )


def test_texts_keep_their_order(models):
    encoder = SiglipTextEncoder()
    np.testing.assert_array_equal(
        encoder.encode_texts(["cat", "dog"])[1:], encoder.encode_texts(["dog"])
    )
    assert encoder.encode_texts([]).shape == (0, 64)


def test_pickle_excludes_the_model(models, images):
    extractor = create_extractor("fast")
    before = pickle.dumps(extractor)
    vectors = extractor.extract_features(images)
    for data in (before, pickle.dumps(extractor)):
        assert len(data) < 2000
        np.testing.assert_array_equal(pickle.loads(data).extract_features(images), vectors)


def test_version_depends_on_the_weights_not_their_path(models, tmp_path, monkeypatch):
    first = create_extractor("fast").version
    monkeypatch.setenv("TAGKIN_MODELS", str(tmp_path / "copy"))
    copy = shutil.copytree(models.dinov2, tmp_path / "copy" / models.dinov2.name)
    assert create_extractor("fast").version == first
    write_dinov2(copy, seed=1)
    second = create_extractor("fast").version
    monkeypatch.delenv("TAGKIN_MODELS")
    assert len({first, second, create_extractor("fast").version}) == 3


def test_worker_with_different_weights_raises(models, recorder):
    extractor = create_extractor("fast")
    assert extractor.version
    write_dinov2(models.dinov2, seed=1)
    with pytest.raises(ModelError, match="same TAGKIN_MODELS"):
        pickle.loads(pickle.dumps(extractor)).load_model(recorder)


def test_concurrent_loads_build_one_graph(models, recorder):
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda _: create_extractor("fast").load_model(recorder), range(4)))
    assert recorder.events == [BUILD_TASK]


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:100_000] + bytes([data[100_000] ^ 1]) + data[100_001:],
    ],
    ids=["empty", "truncated", "one bit"],
)
def test_corrupt_graph_is_rebuilt(models, images, home, recorder, corrupt):
    vectors = create_extractor("fast").extract_features(images)
    (graph,) = home.rglob("*.graph")
    graph.write_bytes(corrupt(graph.read_bytes()))
    extractor = create_extractor("fast")
    extractor.load_model(recorder)
    assert recorder.events == [BUILD_TASK]
    np.testing.assert_array_equal(extractor.extract_features(images), vectors)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_corrupt_and_missing_files_are_reported(models, recorder, name):
    (models.siglip / name).write_bytes(b"<html>Sign in</html>")
    with pytest.raises(ModelError, match=r"Cannot read the model in .*siglip2-base"):
        SiglipTextEncoder().load_model(recorder)
    (models.siglip / name).unlink()
    with pytest.raises(ModelError, match=f"There is no .*{name}"):
        SiglipTextEncoder().load_model(recorder)


def test_checkpoint_of_another_model_is_rejected(models, recorder, home):
    shutil.copytree(models.siglip, models.dinov2, dirs_exist_ok=True)
    with pytest.raises(ModelError, match="belong to another model"):
        create_extractor("fast").load_model(recorder)
    assert not list(home.rglob("*.graph"))


def test_unwritable_cache_raises_storage_error(models, home, recorder):
    (home / "cache").mkdir()
    (home / "cache" / "encoders").touch()
    with pytest.raises(StorageError, match="TAGKIN_HOME"):
        create_extractor("fast").load_model(recorder)


def test_onnx_runtime_telemetry_is_disabled(models, recorder, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    create_extractor("fast").load_model(recorder)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("name", ["clip", "hf:", "hf:not a/name/at all", "hf:~nobody-here/x"])
def test_invalid_names_are_rejected(name):
    with pytest.raises(InputError):
        create_extractor(name).version  # noqa: B018


@pytest.mark.skipif(find_spec("torch") is not None, reason="PyTorch is installed")
@pytest.mark.parametrize(("name", "device"), [("fast", "cuda"), ("hf:some/model", "cpu")])
def test_missing_torch_extra_is_reported(name, device, recorder):
    with pytest.raises(InputError, match=r"\[torch\]"):
        create_extractor(name, device=device).load_model(recorder)


def test_keyword_with_a_lone_surrogate_gets_a_vector(models, recorder):
    extractors = ExtractorPool(FeatureStore(), recorder, device="cpu", cluster=None)
    expected = SiglipTextEncoder().encode_texts(["caf\udce9"])
    np.testing.assert_array_equal(extractors.encode_keywords(["caf\udce9"]), expected)
