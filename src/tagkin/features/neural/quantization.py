"""8-bit matrix products, with activation scales computed per token or per photo."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagkin.features.neural.graph import GraphBuilder
from tagkin.features.neural.towers import FloatArray, Linear

# A rotated, normalized token is nearly Gaussian, so clipping at this range loses little.
_CLIP_STANDARD_DEVIATIONS = 4.0
# GELU is never below -0.17, so its negative side needs few of the 256 levels.
_GELU_MAX_NEGATIVE = 0.17
_GELU_ZERO_POINT = 16
_SIGNED_ZERO_POINT = 128


def quantize_weights(weight: FloatArray) -> tuple[NDArray[np.int8], FloatArray]:
    """Quantize `weight` to int8 with one scale per column; return the integers and the scales.

    Without VNNI, x86 sums the products of two adjacent rows in saturating 16-bit arithmetic. The
    scale limits each pair of same-signed weights to a sum of 128, and 128 * 255 fits. Every CPU
    then computes the same integers, at a cost of half a bit of precision where 7-bit weights would
    cost one.
    """
    even_rows, odd_rows = weight[0::2], weight[1::2]
    max_magnitude = np.maximum(np.abs(weight).max(axis=0), np.abs(even_rows + odd_rows).max(axis=0))
    scale = np.maximum(max_magnitude / 127, 1e-20).astype(np.float32)
    return np.rint(weight / scale).astype(np.int8), scale


@dataclass(frozen=True)
class QuantizedTokens:
    """A `(1, n_tokens, width)` tensor equal to `(integers - zero_point) * step * row_scale`."""

    graph: GraphBuilder
    integers: str
    zero_point: int
    step: float = 1.0
    row_scale: str | None = None

    def apply_linear(self, linear: Linear) -> str:
        """Apply `linear` as an integer product with float32 output."""
        graph = self.graph
        weights, scale = quantize_weights(linear.weight)
        inputs = (self.integers, weights, np.float32(self.step), scale, np.uint8(self.zero_point))
        if self.row_scale is None:
            return graph.add_contrib_op("MatMulIntegerToFloat", *inputs, "", linear.bias)
        product = graph.add_contrib_op("MatMulIntegerToFloat", *inputs)
        return graph.add_op("Add", graph.add_op("Mul", product, self.row_scale), linear.bias)


def quantize_normalized_tokens(
    graph: GraphBuilder, x: str, shape: tuple[int, int], epsilon: float
) -> QuantizedTokens:
    """Normalize and quantize rotated tokens in one division, by a multiple of their RMS."""
    step = _CLIP_STANDARD_DEVIATIONS / 127
    # ReduceSumSquare takes three times as long as these two.
    squares = graph.add_op("ReduceSum", graph.add_op("Mul", x, x), np.array([-1]))
    variance = graph.add_op("Mul", squares, np.float32(step**2 / shape[1]))
    divisor = graph.add_op("Sqrt", graph.add_op("Add", variance, np.float32(step**2 * epsilon)))
    return QuantizedTokens(
        graph,
        _quantize_rows(graph, x, divisor, shape[0], _SIGNED_ZERO_POINT),
        _SIGNED_ZERO_POINT,
        step,
    )


def quantize_signed_tokens(graph: GraphBuilder, x: str, n_tokens: int) -> QuantizedTokens:
    """Quantize each token with a scale from its maximum absolute value."""
    return _quantize_by_maximum(
        graph, x, graph.add_op("Abs", x), n_tokens, _SIGNED_ZERO_POINT, min_scale=1e-12
    )


def quantize_gelu_tokens(graph: GraphBuilder, x: str, n_tokens: int) -> QuantizedTokens:
    """Quantize each token of a GELU output with a scale from its maximum.

    A few tokens are 1,000 times larger than the rest, which a per-tensor scale would round to zero.
    """
    return _quantize_by_maximum(
        graph, x, x, n_tokens, _GELU_ZERO_POINT, min_scale=_GELU_MAX_NEGATIVE / _GELU_ZERO_POINT
    )


def apply_dynamic_linear(graph: GraphBuilder, x: str, linear: Linear) -> str:
    """Apply `linear` with per-tensor dynamic quantization. `x` must have no outliers."""
    return graph.add_contrib_op(
        "DynamicQuantizeMatMul", x, *quantize_weights(linear.weight), "", linear.bias
    )


def _quantize_by_maximum(
    graph: GraphBuilder, x: str, magnitudes: str, n_tokens: int, zero_point: int, min_scale: float
) -> QuantizedTokens:
    maximum = graph.add_op("ReduceMax", magnitudes, np.array([-1]))
    scale = graph.add_op("Mul", maximum, np.float32(1 / (255 - zero_point)))
    scale = graph.add_op("Max", scale, np.float32(min_scale))
    return QuantizedTokens(
        graph, _quantize_rows(graph, x, scale, n_tokens, zero_point), zero_point, row_scale=scale
    )


def _quantize_rows(
    graph: GraphBuilder, x: str, divisor: str, n_tokens: int, zero_point: int
) -> str:
    zero_points = np.full(n_tokens, zero_point, np.uint8)
    return graph.add_op("QuantizeLinear", x, graph.reshape(divisor, n_tokens), zero_points, axis=1)
