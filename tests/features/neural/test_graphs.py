"""Compares the 8-bit graphs with a floating-point reference transformer."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.numpy import load_file, save_file

from tagkin.features import create_extractor
from tagkin.features.neural import SiglipTextEncoder, quantization
from tagkin.features.neural.graph import GraphBuilder
from tagkin.features.neural.runtime import Session
from tagkin.features.neural.token_merge import merge_tokens
from tagkin.features.neural.towers import Linear, _resize_position_embeddings
from tagkin.features.neural.transformer import build_graph
from tagkin.features.neural.vision import VISION_MODELS
from tests.features.neural import tiny_models


def assert_close(vectors, expected, relative_tolerance):
    """Bound the error relative to the spread, since random networks give similar outputs."""
    expected = np.array(expected)
    spread = np.linalg.norm(expected - expected.mean(0), axis=1).mean()
    assert np.linalg.norm(vectors - expected, axis=1).max() < relative_tolerance * spread


def run_graph(x, operations):
    graph = GraphBuilder(np.float32, (1, *x.shape))
    return Session(graph.serialize(operations(graph))).compute_unit_vector(x.astype(np.float32))


def test_siglip_without_merging(models, images):
    model = VISION_MODELS["siglip2"]
    session = Session(build_graph(model.read_tower(models.siglip), np.uint8))
    vectors = np.array(
        [session.compute_unit_vector(model.extract_patches(image)) for image in images]
    )
    assert_close(vectors, [tiny_models.embed_siglip_image(models.siglip, i) for i in images], 0.25)


def test_siglip_matches_the_reference(models, images):
    vectors = create_extractor("siglip2").extract_features(images)
    assert_close(vectors, [tiny_models.embed_siglip_image(models.siglip, i) for i in images], 0.3)


def test_dinov2_matches_the_reference(models, images):
    vectors = create_extractor("fast").extract_features(images)
    assert_close(vectors, [tiny_models.embed_dinov2_image(models.dinov2, i) for i in images], 0.1)


def test_outlier_channel_preserves_accuracy(models, images):
    tensors = load_file(models.dinov2 / "model.safetensors")
    tensors["embeddings.position_embeddings"][0, ::20, 5] = 500
    save_file(tensors, models.dinov2 / "model.safetensors")
    vectors = create_extractor("fast").extract_features(images)
    assert_close(vectors, [tiny_models.embed_dinov2_image(models.dinov2, i) for i in images], 0.1)


def test_text_is_lowercased_terminated_padded_and_truncated(models):
    start = ["a", "photo", "of", "a"]
    cases = {
        "dog": [*start, "dog", ".", "<eos>"],
        " CHA\u0302TEAU\n": [*start, "château", ".", "<eos>"],
        "cat " * 5000: [*start, *["cat"] * 11, "<eos>"],
        "\udcff": [*start, "<unk>", "<eos>"],
        "": [*start, ".", "<eos>"],
    }
    expected = [tiny_models.embed_siglip_text(models.siglip, words) for words in cases.values()]
    assert_close(SiglipTextEncoder().encode_texts(list(cases)), expected, 0.2)


@pytest.mark.parametrize("name", VISION_MODELS)
@pytest.mark.parametrize("size", [(1, 1), (5000, 1)])
def test_uniform_images_give_unit_vectors(models, name, size):
    vectors = create_extractor(name).extract_features(
        [Image.new("RGB", size, c) for c in ("black", "white")]
    )
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)


@given(st.integers(0, 1000), st.sampled_from([0.0, 1e-8, 1.0, 1e4]))
def test_no_pair_of_products_overflows_16_bits(seed, size):
    weight = (size * np.random.default_rng(seed).standard_t(3, (32, 8))).astype(np.float32)
    integers, scale = quantization.quantize_weights(weight)
    pairs = integers.astype(int).reshape(-1, 2, 8)
    for same_sign in (pairs.clip(min=0), pairs.clip(max=0)):
        assert 255 * np.abs(same_sign.sum(axis=1)).max() < 2**15
    assert np.all(np.abs(integers * scale - weight) <= 0.501 * scale)


def test_outlier_token_preserves_the_precision_of_other_tokens():
    rng = np.random.default_rng(0)
    x = np.maximum(rng.standard_normal((6, 64)), -0.17)
    x[0, 3] = 1600
    linear = Linear(rng.standard_normal((64, 32), np.float32), np.zeros(32, np.float32))
    result = run_graph(
        x,
        lambda graph: quantization.quantize_gelu_tokens(graph, graph.INPUT, 6).apply_linear(linear),
    )
    for actual, expected in zip(result.reshape(6, -1), x @ linear.weight, strict=True):
        assert actual @ expected > 0.999 * np.linalg.norm(actual) * np.linalg.norm(expected)


def test_merging_averages_the_nearest_tokens_only():
    x = np.random.default_rng(0).standard_normal((16, 8))
    x[0], x[2] = x[1] + 0.01, x[1] - 0.03
    x[5] = 3 * x[4]  # The same direction, but far away.
    result = run_graph(x, lambda graph: merge_tokens(graph, graph.INPUT, 16, 2)[0]).reshape(14, 8)
    expected = np.vstack([x[:3].mean(0), x[3:]])
    expected /= np.linalg.norm(expected)
    np.testing.assert_allclose(np.sort(result, axis=0), np.sort(expected, axis=0), atol=1e-6)


def test_merging_equal_tokens_changes_nothing(models):
    tower = VISION_MODELS["siglip2"].read_tower(models.siglip)
    tower = replace(
        tower, embed=replace(tower.embed, bias=0 * tower.embed.bias), blocks=[*tower.blocks]
    )
    patches = np.random.default_rng(0).integers(0, 256, (196, 768), np.uint8)
    patches[:98] = patches[0]
    unmerged, merged = (
        Session(build_graph(tower, np.uint8, token_merge)).compute_unit_vector(patches)
        for token_merge in (None, (1, 40))
    )
    np.testing.assert_allclose(merged, unmerged, atol=0.01)


def test_positions_are_resampled_as_by_pytorch():
    # torch.nn.functional.interpolate of [0, 1, 4, 9, 16] to three samples, mode="bicubic".
    position_grid = np.tile(np.float32([0, 1, 4, 9, 16]), 5)[:, None]
    resized = _resize_position_embeddings(position_grid, 3).reshape(3, 3)
    np.testing.assert_allclose(resized, [[0.1481, 4.0, 14.0741]] * 3, atol=1e-4)
