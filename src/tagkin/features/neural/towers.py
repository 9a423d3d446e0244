"""Reads SigLIP 2 and DINOv2 checkpoints into one representation of a pre-norm transformer."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

type FloatArray = NDArray[np.float32]
type Color = tuple[float, float, float]


@dataclass(frozen=True)
class Linear:
    """`x @ weight + bias`."""

    weight: FloatArray
    bias: FloatArray

    def fold_input_affine(self, gain: FloatArray, offset: FloatArray) -> Linear:
        """Return the layer with a preceding `x * gain + offset` folded in."""
        return Linear(self.weight * gain[:, None], self.bias + offset @ self.weight)

    def fold_output_gain(self, gain: FloatArray) -> Linear:
        """Return the layer with a following `y * gain` folded in."""
        return Linear(self.weight * gain, self.bias * gain)


@dataclass(frozen=True)
class Block:
    """One transformer layer. Each LayerNorm's gain and offset are folded into the next `Linear`."""

    query: Linear
    key: Linear
    value: Linear
    attention_output: Linear
    mlp_input: Linear
    mlp_output: Linear


@dataclass(frozen=True)
class AttentionPool:
    """SigLIP's vision head: attention pooling with one learned query, followed by an MLP."""

    scores: FloatArray
    value: Linear
    attention_output: Linear
    mlp_input: Linear
    mlp_output: Linear


@dataclass(frozen=True)
class ClassAndMeanPool:
    """DINOv2's pooling: the class token concatenated with the mean patch token."""

    output: Linear


@dataclass(frozen=True)
class LastTokenPool:
    """SigLIP's text head, on the last position."""

    output: Linear


@dataclass(frozen=True)
class Tower:
    """A transformer from input rows (uint8 patches or token embeddings) to one vector.

    `embed.bias` has one row per token and includes the position embeddings. `class_token`, if any,
    is prepended to the embedded rows. `blocks` is lazy, so only one layer is in memory at a time.
    """

    embed: Linear
    class_token: FloatArray | None
    blocks: Iterator[Block]
    pool: AttentionPool | ClassAndMeanPool | LastTokenPool
    n_heads: int
    epsilon: float


class Weights:
    """The tensors of a checkpoint directory, addressed by name relative to `prefix`."""

    def __init__(self, directory: Path, prefix: str = "") -> None:
        self._path = directory / "model.safetensors"
        self._prefix = prefix
        self.config: dict[str, Any] = json.loads((directory / "config.json").read_bytes())

    def __getitem__(self, name: str) -> FloatArray:
        # Reopen on each access, because the pages of a mapped file count as resident memory.
        with safe_open(self._path, "np") as file:
            return np.asarray(file.get_tensor(self._prefix + name), np.float32)

    def read_rows(self, name: str, indices: list[int]) -> FloatArray:
        """Read the rows at `indices` without loading the whole tensor."""
        with safe_open(self._path, "np") as file:
            table = file.get_slice(self._prefix + name)
            rows = {index: table[index : index + 1] for index in set(indices)}
        return np.concatenate([rows[index] for index in indices], dtype=np.float32)

    def read_linear(self, name: str) -> Linear:
        return Linear(self[f"{name}.weight"].T, self[f"{name}.bias"])

    def read_norm(self, name: str) -> tuple[FloatArray, FloatArray]:
        return self[f"{name}.weight"], self[f"{name}.bias"]


def read_siglip_vision_tower(directory: Path, mean: Color, std: Color) -> Tower:
    """Read SigLIP 2's image tower."""
    weights = Weights(directory, "vision_model.")
    config = weights.config.get("vision_config", {})
    n_heads = config.get("num_attention_heads", 12)
    patches = _read_patch_embedding(weights, "embeddings.patch_embedding", mean, std)
    positions = weights["embeddings.position_embedding.weight"]
    return Tower(
        embed=Linear(patches.weight, patches.bias + positions),
        class_token=None,
        blocks=_read_siglip_blocks(weights, config),
        pool=_read_attention_pool(weights, n_heads),
        n_heads=n_heads,
        epsilon=config.get("layer_norm_eps", 1e-6),
    )


def read_siglip_text_tower(directory: Path) -> Tower:
    """Read SigLIP 2's text tower, except for its token embedding table."""
    weights = Weights(directory, "text_model.")
    config = weights.config.get("text_config", {})
    positions = weights["embeddings.position_embedding.weight"]
    return Tower(
        embed=Linear(np.eye(positions.shape[1], dtype=np.float32), positions),
        class_token=None,
        blocks=_read_siglip_blocks(weights, config),
        pool=LastTokenPool(
            weights.read_linear("head").fold_input_affine(*weights.read_norm("final_layer_norm"))
        ),
        n_heads=config.get("num_attention_heads", 12),
        epsilon=config.get("layer_norm_eps", 1e-6),
    )


def read_dinov2_tower(directory: Path, mean: Color, std: Color, grid_size: int) -> Tower:
    """Read DINOv2 for images of `grid_size` x `grid_size` patches."""
    weights = Weights(directory)
    patches = _read_patch_embedding(weights, "embeddings.patch_embeddings.projection", mean, std)
    positions = weights["embeddings.position_embeddings"][0]
    gain, offset = weights.read_norm("layernorm")
    return Tower(
        embed=Linear(
            patches.weight, patches.bias + _resize_position_embeddings(positions[1:], grid_size)
        ),
        class_token=weights["embeddings.cls_token"].ravel() + positions[0],
        blocks=_read_dinov2_blocks(weights),
        pool=ClassAndMeanPool(Linear(np.diag(gain), offset)),
        n_heads=weights.config["num_attention_heads"],
        epsilon=weights.config.get("layer_norm_eps", 1e-6),
    )


def _read_siglip_blocks(weights: Weights, config: dict[str, Any]) -> Iterator[Block]:
    for index in range(config.get("num_hidden_layers", 12)):
        layer = f"encoder.layers.{index}"
        attention_norm = weights.read_norm(f"{layer}.layer_norm1")
        yield Block(
            query=weights.read_linear(f"{layer}.self_attn.q_proj").fold_input_affine(
                *attention_norm
            ),
            key=weights.read_linear(f"{layer}.self_attn.k_proj").fold_input_affine(*attention_norm),
            value=weights.read_linear(f"{layer}.self_attn.v_proj").fold_input_affine(
                *attention_norm
            ),
            attention_output=weights.read_linear(f"{layer}.self_attn.out_proj"),
            mlp_input=weights.read_linear(f"{layer}.mlp.fc1").fold_input_affine(
                *weights.read_norm(f"{layer}.layer_norm2")
            ),
            mlp_output=weights.read_linear(f"{layer}.mlp.fc2"),
        )


def _read_dinov2_blocks(weights: Weights) -> Iterator[Block]:
    for index in range(weights.config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        attention_norm = weights.read_norm(f"{layer}.norm1")
        attention_output = weights.read_linear(f"{layer}.attention.output.dense")
        mlp_output = weights.read_linear(f"{layer}.mlp.fc2")
        yield Block(
            query=weights.read_linear(f"{layer}.attention.attention.query").fold_input_affine(
                *attention_norm
            ),
            key=weights.read_linear(f"{layer}.attention.attention.key").fold_input_affine(
                *attention_norm
            ),
            value=weights.read_linear(f"{layer}.attention.attention.value").fold_input_affine(
                *attention_norm
            ),
            attention_output=attention_output.fold_output_gain(
                weights[f"{layer}.layer_scale1.lambda1"]
            ),
            mlp_input=weights.read_linear(f"{layer}.mlp.fc1").fold_input_affine(
                *weights.read_norm(f"{layer}.norm2")
            ),
            mlp_output=mlp_output.fold_output_gain(weights[f"{layer}.layer_scale2.lambda1"]),
        )


def _read_attention_pool(weights: Weights, n_heads: int) -> AttentionPool:
    query, key, value = np.split(weights["head.attention.in_proj_weight"], 3)
    query_bias, _, value_bias = np.split(weights["head.attention.in_proj_bias"], 3)
    gain, offset = weights.read_norm("post_layernorm")
    # The query is constant, so it is folded into the key projection: each head's logit is one dot
    # product. Terms that are equal for all tokens cancel in the softmax.
    probe = (query @ weights["head.probe"].ravel() + query_bias).reshape(n_heads, -1)
    scores = np.einsum("hd,hdi->ih", probe, key.reshape(n_heads, -1, len(gain)))
    return AttentionPool(
        scores=scores * gain[:, None] / probe.shape[1] ** 0.5,
        value=Linear(value.T, value_bias).fold_input_affine(gain, offset),
        attention_output=weights.read_linear("head.attention.out_proj"),
        mlp_input=weights.read_linear("head.mlp.fc1").fold_input_affine(
            *weights.read_norm("head.layernorm")
        ),
        mlp_output=weights.read_linear("head.mlp.fc2"),
    )


def _read_patch_embedding(weights: Weights, name: str, mean: Color, std: Color) -> Linear:
    """Read the convolution as a `Linear` on a uint8 patch in (row, column, channel) order."""
    kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0)
    n_pixels = kernel.shape[0] * kernel.shape[1]
    gain = np.tile(1 / (255 * np.array(std)), n_pixels).astype(np.float32)
    offset = np.tile(-np.array(mean) / std, n_pixels).astype(np.float32)
    return Linear(kernel.reshape(3 * n_pixels, -1), weights[f"{name}.bias"]).fold_input_affine(
        gain, offset
    )


def _resize_position_embeddings(positions: FloatArray, grid_size: int) -> FloatArray:
    """Resample a square grid of position embeddings like PyTorch's bicubic interpolation."""
    source_size = round(len(positions) ** 0.5)
    centers = (np.arange(grid_size) + 0.5) * source_size / grid_size - 0.5
    taps = np.floor(centers).astype(int)[:, None] + np.arange(-1, 3)
    x = np.abs(taps - centers[:, None])
    kernel = np.where(x <= 1, (1.25 * x - 2.25) * x**2 + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    resize = np.zeros((grid_size, source_size), np.float32)
    np.add.at(resize, (np.arange(grid_size)[:, None], taps.clip(0, source_size - 1)), kernel)
    position_grid = positions.reshape(source_size, source_size, -1)
    resized: FloatArray = np.einsum("ai,bj,ijd->abd", resize, resize, position_grid, optimize=True)
    return resized.reshape(grid_size * grid_size, -1)
