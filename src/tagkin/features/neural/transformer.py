"""Converts a `Tower` to an ONNX graph: 8-bit for the CPU, or batched floating point for a GPU.

Two function-preserving changes of basis keep both accurate without calibration data. Every output
to the residual stream is centered, which reduces LayerNorm to RMSNorm. The stream is then rotated
by an orthogonal transform, which preserves norms and spreads outliers over all channels.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.fft import dct

from tagkin.features.neural import quantization
from tagkin.features.neural.graph import GraphBuilder
from tagkin.features.neural.token_merge import merge_tokens
from tagkin.features.neural.towers import (
    AttentionPool,
    Block,
    ClassAndMeanPool,
    FloatArray,
    LastTokenPool,
    Linear,
    Tower,
)


def build_graph(
    tower: Tower, dtype: type[np.generic], token_merge: tuple[int, int] | None = None
) -> bytes:
    """Build an 8-bit graph from one input of shape `(1, n_rows, row_length)` to its embedding.

    `token_merge` is `(layer_index, n_merged)`: that many tokens are merged before that layer.
    """
    return _QuantizedBuilder(tower, dtype, token_merge).build()


def build_float_graph(tower: Tower, batch_size: int, precision: type[np.floating]) -> bytes:
    """Build a graph from uint8 patches, `(batch_size, n_rows, row_length)`, to their embeddings.

    The transformer layers compute in `precision`. The patch embedding, whose weights are near the
    smallest normal float16, and the pooling are always float32. On 20 COCO photos the largest
    activation is 1,890 for `siglip2` and 352 for `fast`; float16 overflows at 65,504.
    """
    return _FloatBuilder(tower, batch_size, precision).build()


class _TransformerBuilder(ABC):
    """Adds the embedding and the pooling. Subclasses add the layers in their number format."""

    def __init__(self, tower: Tower, dtype: type[np.generic], batch_size: int) -> None:
        n_rows, self._width = tower.embed.bias.shape
        self._n_tokens = n_rows + (tower.class_token is not None)
        self._tower = tower
        self._batch_size = batch_size
        self._log_sizes: str | None = None
        self._graph = GraphBuilder(dtype, (batch_size, n_rows, len(tower.embed.weight)))

    def build(self) -> bytes:
        graph, tower = self._graph, self._tower
        x = graph.add_linear(graph.cast_to_float(graph.INPUT), _rotate_output(tower.embed))
        if tower.class_token is not None:
            class_tokens = np.tile(_center_and_rotate(tower.class_token), (self._batch_size, 1, 1))
            x = graph.add_op("Concat", class_tokens, x, axis=1)
        return graph.serialize(self._add_pooling(self._add_layers(x)))

    @abstractmethod
    def _add_layers(self, x: str) -> str:
        """Apply `tower.blocks` to float32 tokens of shape `(batch_size, n_tokens, width)`."""

    @abstractmethod
    def _add_pooling_linear(self, x: str, linear: Linear) -> str:
        """Apply `linear` to a float32 tensor without outliers."""

    def _add_pooling(self, x: str) -> str:
        graph, n_tokens = self._graph, self._n_tokens
        x = self._add_layer_norm(x)
        match self._tower.pool:
            case LastTokenPool(output):
                last = graph.add_op("Gather", x, np.array([n_tokens - 1]), axis=1)
                return graph.add_linear(last, _rotate_input(output))
            case ClassAndMeanPool(output):
                token_weights = np.zeros((2, n_tokens), np.float32)
                token_weights[0, 0], token_weights[1, 1:] = 1, 1 / (n_tokens - 1)
                return graph.add_linear(
                    graph.add_op("MatMul", token_weights, x), _rotate_input(output)
                )
            case AttentionPool() as pool:
                return self._add_attention_pooling(x, pool)

    def _add_attention_pooling(self, x: str, pool: AttentionPool) -> str:
        graph, n_heads, width = self._graph, self._tower.n_heads, self._width
        scores = graph.add_op("MatMul", x, _rotate(pool.scores, axis=0))
        scores = graph.add_op("Transpose", scores, perm=[0, 2, 1])
        if self._log_sizes:
            scores = graph.add_op("Add", scores, self._log_sizes)
        token_weights = graph.add_op("Softmax", scores)
        # Averaging before the value projection needs one product per head, not one per token.
        averages = graph.add_op("MatMul", token_weights, x)
        averages = graph.reshape(averages, self._batch_size, n_heads, 1, width)
        value = _rotate_input(pool.value)
        by_head = value.weight.reshape(width, n_heads, -1).transpose(1, 0, 2)
        values = graph.add_op("MatMul", averages, by_head)
        values = graph.reshape(values, self._batch_size, 1, width)
        y = self._add_pooling_linear(graph.add_op("Add", values, value.bias), pool.attention_output)
        ones = np.ones(width, np.float32)
        normalized = graph.add_op("LayerNormalization", y, ones, epsilon=self._tower.epsilon)
        hidden = self._add_gelu(self._add_pooling_linear(normalized, pool.mlp_input))
        return graph.add_op("Add", y, self._add_pooling_linear(hidden, pool.mlp_output))

    def _add_layer_norm(self, x: str, dtype: type[np.floating] = np.float32) -> str:
        """Add LayerNorm as RMSNorm, since the residual stream is already centered."""
        ones = np.ones(self._width, dtype)
        return self._graph.add_op(
            "SimplifiedLayerNormalization", x, ones, epsilon=self._tower.epsilon
        )

    def _add_gelu(self, x: str) -> str:
        # Exact GELU is faster on the CPU. SigLIP's tanh approximation differs by at most 0.0005,
        # which is 5% of the smallest quantization step.
        return self._graph.add_op("Gelu", x)


class _QuantizedBuilder(_TransformerBuilder):
    def __init__(
        self, tower: Tower, dtype: type[np.generic], token_merge: tuple[int, int] | None
    ) -> None:
        super().__init__(tower, dtype, batch_size=1)
        self._token_merge = token_merge

    def _add_layers(self, x: str) -> str:
        graph, token_merge = self._graph, self._token_merge
        for layer, block in enumerate(self._tower.blocks):
            if token_merge and token_merge[0] == layer:
                x, self._log_sizes = merge_tokens(graph, x, self._n_tokens, token_merge[1])
                self._n_tokens -= token_merge[1]
            x = graph.add_op("Add", x, self._add_attention(x, block))
            x = graph.add_op("Add", x, self._add_mlp(x, block, equalize=layer == 0))
        return x

    def _add_pooling_linear(self, x: str, linear: Linear) -> str:
        return quantization.apply_dynamic_linear(self._graph, x, linear)

    def _add_attention(self, x: str, block: Block) -> str:
        graph = self._graph
        tokens = self._quantize_normalized(x)
        inputs = [
            tokens.apply_linear(_rotate_input(m)) for m in (block.query, block.key, block.value)
        ]
        if self._log_sizes:
            shape = np.array([1, 1, self._n_tokens, self._n_tokens])
            inputs += ["", "", graph.add_op("Expand", self._log_sizes, shape)]
        attended = graph.add_contrib_op(
            "MultiHeadAttention", *inputs, num_heads=self._tower.n_heads
        )
        return quantization.apply_dynamic_linear(
            graph, attended, _rotate_output(block.attention_output)
        )

    def _add_mlp(self, x: str, block: Block, *, equalize: bool) -> str:
        if equalize:
            hidden = self._apply_equalized_linear(x, block.mlp_input)
        else:
            hidden = self._quantize_normalized(x).apply_linear(_rotate_input(block.mlp_input))
        activations = quantization.quantize_gelu_tokens(
            self._graph, self._add_gelu(hidden), self._n_tokens
        )
        return activations.apply_linear(_rotate_output(block.mlp_output))

    def _quantize_normalized(self, x: str) -> quantization.QuantizedTokens:
        shape = (self._n_tokens, self._width)
        return quantization.quantize_normalized_tokens(self._graph, x, shape, self._tower.epsilon)

    def _apply_equalized_linear(self, x: str, linear: Linear) -> str:
        """Apply `linear` after scaling each input channel by the norm of its weights.

        The first layer amplifies a few low-magnitude channels, which the quantization noise of the
        other channels would otherwise dominate.
        """
        gain = np.maximum(np.linalg.norm(linear.weight, axis=1), 1e-6)
        scaling = _rotate(_rotate(np.diag(gain), axis=0), axis=1)
        y = self._graph.add_op("MatMul", self._add_layer_norm(x), scaling)
        tokens = quantization.quantize_signed_tokens(self._graph, y, self._n_tokens)
        weight = np.divide(linear.weight, gain[:, None], dtype=linear.weight.dtype)
        return tokens.apply_linear(_rotate_input(Linear(weight, linear.bias)))


class _FloatBuilder(_TransformerBuilder):
    def __init__(self, tower: Tower, batch_size: int, precision: type[np.floating]) -> None:
        super().__init__(tower, np.uint8, batch_size)
        self._precision = precision

    def _add_layers(self, x: str) -> str:
        graph = self._graph
        x = graph.cast_to_float(x, self._precision)
        for block in self._tower.blocks:
            x = graph.add_op("Add", x, self._add_attention(x, block))
            x = graph.add_op("Add", x, self._add_mlp(x, block))
        return graph.cast_to_float(x)

    def _add_pooling_linear(self, x: str, linear: Linear) -> str:
        return self._graph.add_linear(x, linear)

    def _add_attention(self, x: str, block: Block) -> str:
        # The WebGPU kernel of MultiHeadAttention has an error of 2% on Mesa's driver, in float32.
        graph, n_heads = self._graph, self._tower.n_heads
        tokens = self._add_layer_norm(x, self._precision)
        shape = (self._batch_size, self._n_tokens)

        def project_heads(linear: Linear, *permutation: int) -> str:
            y = graph.reshape(self._add_linear(tokens, _rotate_input(linear)), *shape, n_heads, -1)
            return graph.add_op("Transpose", y, perm=permutation)

        scale = np.full(self._width, (self._width // n_heads) ** -0.5, np.float32)
        queries = project_heads(block.query.fold_output_gain(scale), 0, 2, 1, 3)
        scores = graph.add_op("MatMul", queries, project_heads(block.key, 0, 2, 3, 1))
        values = project_heads(block.value, 0, 2, 1, 3)
        attended = graph.add_op("MatMul", graph.add_op("Softmax", scores), values)
        attended = graph.reshape(graph.add_op("Transpose", attended, perm=[0, 2, 1, 3]), *shape, -1)
        return self._add_linear(attended, _rotate_output(block.attention_output))

    def _add_mlp(self, x: str, block: Block) -> str:
        tokens = self._add_layer_norm(x, self._precision)
        hidden = self._add_gelu(self._add_linear(tokens, _rotate_input(block.mlp_input)))
        return self._add_linear(hidden, _rotate_output(block.mlp_output))

    def _add_linear(self, x: str, linear: Linear) -> str:
        weight, bias = (array.astype(self._precision) for array in (linear.weight, linear.bias))
        return self._graph.add_op("Add", self._graph.add_op("MatMul", x, weight), bias)


def _rotate(array: FloatArray, axis: int) -> FloatArray:
    """Apply the DCT-IV, which is orthogonal, is its own inverse and has no large entry."""
    rotated: FloatArray = dct(array, type=4, axis=axis, norm="ortho")
    return rotated


def _center_and_rotate(array: FloatArray) -> FloatArray:
    return _rotate(array - array.mean(axis=-1, keepdims=True), axis=-1)


def _rotate_output(linear: Linear) -> Linear:
    """Adapt `linear` to write to the centered and rotated residual stream."""
    return Linear(_center_and_rotate(linear.weight), _center_and_rotate(linear.bias))


def _rotate_input(linear: Linear) -> Linear:
    """Adapt `linear` to read from the rotated residual stream."""
    return Linear(_rotate(linear.weight, axis=0), linear.bias)
