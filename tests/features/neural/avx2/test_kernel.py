"""Compares the AVX2 kernel with NumPy, SciPy and ONNX Runtime."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llvmlite import binding
from scipy.special import erf

from tagkin.features.neural.avx2 import detection
from tagkin.features.neural.avx2.gelu import apply_gelu
from tagkin.features.neural.avx2.linear import IntegerLinear
from tagkin.features.neural.avx2.session import PartitionedSession
from tagkin.features.neural.graph import GraphBuilder
from tagkin.features.neural.quantization import apply_dynamic_linear, quantize_weights
from tagkin.features.neural.runtime import Session
from tagkin.features.neural.towers import Linear
from tagkin.features.neural.transformer import build_graph
from tagkin.features.neural.vision import VISION_MODELS

requires_avx2 = pytest.mark.skipif(
    not binding.get_host_cpu_features().get("avx2"), reason="the CPU has no AVX2"
)


def create_unscaled_linear(weights):
    n_columns = weights.shape[1]
    return IntegerLinear(weights, np.ones(n_columns, np.float32), np.zeros(n_columns, np.float32))


@requires_avx2
@settings(max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 1000),
    n_rows=st.integers(1, 20),
    depth=st.sampled_from([64, 192]),
    n_columns=st.sampled_from([16, 48]),
    zero_point=st.sampled_from([0, 16, 128, 255]),
    weight_mean=st.sampled_from([0, 10]),
    extreme_share=st.sampled_from([0, 0.2, 1]),
)
def test_products_are_exact(seed, n_rows, depth, n_columns, zero_point, weight_mean, extreme_share):
    rng = np.random.default_rng(seed)
    weights, _ = quantize_weights(rng.normal(weight_mean, 1, (depth, n_columns)))
    inputs = rng.normal(zero_point, 8, (n_rows, depth)).clip(0, 255).astype(np.uint8)
    # With weights of one sign, these rows overflow the 16-bit sums several times over.
    inputs[rng.random(n_rows) < extreme_share] = 255 if zero_point < 128 else 0
    expected = (inputs.astype(np.int64) - zero_point) @ weights
    linear = create_unscaled_linear(weights)
    for _ in range(2):  # After many overflows, the second call uses 32-bit sums alone.
        np.testing.assert_array_equal(linear.apply(inputs, 1.0, zero_point), expected)


@requires_avx2
def test_opposite_overflows_in_one_row_do_not_cancel():
    weights = np.zeros((64, 16), np.int8)
    weights[:, 0], weights[:, 1] = 60, -60
    output = create_unscaled_linear(weights).apply(np.full((1, 64), 20, np.uint8), 1.0, 0)
    np.testing.assert_array_equal(output[0, :3], [76800, -76800, 0])


@requires_avx2
def test_mismatched_shapes_are_rejected():
    with pytest.raises(ValueError, match="Unsupported shape"):
        create_unscaled_linear(np.zeros((60, 16), np.int8))
    with pytest.raises(ValueError, match="Expected 64 columns"):
        create_unscaled_linear(np.zeros((64, 16), np.int8)).apply(np.zeros((6, 4), np.uint8), 1, 0)


def test_gelu_matches_its_definition():
    values = np.concatenate([np.linspace(-8, 8, 4001), [-2000, 2000]], dtype=np.float32)
    output = np.empty_like(values)
    apply_gelu(values, output)
    expected = values * (1 + erf(values.astype(float) / 2**0.5)) / 2
    np.testing.assert_allclose(output, expected, atol=1e-4, rtol=1e-7)


@requires_avx2
def test_unsupported_shapes_stay_in_onnx_runtime():
    rng = np.random.default_rng(0)
    graph = GraphBuilder(np.float32, (1, 7, 64))
    x = graph.INPUT
    for shape in (64, 32), (32, 64), (64, 16):
        linear = Linear(rng.standard_normal(shape, np.float32), rng.random(shape[1], np.float32))
        x = apply_dynamic_linear(graph, x, linear)
    model, rows = graph.serialize(x), rng.standard_normal((7, 64), np.float32)
    expected = Session(model).compute_unit_vector(rows)
    np.testing.assert_allclose(
        PartitionedSession(model).compute_unit_vector(rows), expected, atol=1e-6
    )


@requires_avx2
@pytest.mark.parametrize("name", VISION_MODELS)
def test_encoder_matches_onnx_runtime_on_all_threads(models, images, name):
    model = VISION_MODELS[name]
    tower = model.read_tower(models.siglip if name == "siglip2" else models.dinov2)
    graph = build_graph(tower, np.uint8, model.token_merge)
    photos = [model.extract_patches(image) for image in images]
    expected = np.array(list(map(Session(graph).compute_unit_vector, photos)))
    session = PartitionedSession(graph)
    vectors = np.array(list(map(session.compute_unit_vector, photos)))
    spread = np.linalg.norm(expected - expected.mean(axis=0), axis=1).mean()
    assert np.linalg.norm(vectors - expected, axis=1).max() < 0.15 * spread
    with ThreadPoolExecutor(4) as executor:
        concurrent = list(executor.map(session.compute_unit_vector, photos * 4))
    np.testing.assert_array_equal(concurrent, np.tile(vectors, (4, 1)))


@requires_avx2
@pytest.mark.parametrize(
    ("features", "expected"),
    [("avx2", True), ("sse2", False), ("avx2 avxvnni", False), ("avx2 avx512bw", False)],
)
def test_kernel_is_preferred_only_without_faster_instructions(monkeypatch, features, expected):
    flags = dict.fromkeys(features.split(), True)
    monkeypatch.setattr(binding, "get_host_cpu_features", lambda: flags)
    assert detection.is_kernel_preferred() == expected


def test_kernel_is_not_used_for_a_generic_numba_target():
    code = f"import {detection.__name__} as module; print(module.is_kernel_preferred())"
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"False"
    )
