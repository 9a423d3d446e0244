"""An 8-bit linear layer on top of the microkernel, whose 16-bit sums can wrap around."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tagkin.features.neural.avx2.gelu import apply_gelu
from tagkin.features.neural.avx2.microkernel import (
    CHUNK_STEPS,
    STEP_DEPTH,
    TILE_COLUMNS,
    TILE_ROWS,
    multiply_tile_exactly,
    multiply_tile_in_chunks,
)
from tagkin.features.neural.towers import FloatArray

type IntArray = NDArray[np.int32]

_CHUNK_DEPTH = CHUNK_STEPS * STEP_DEPTH
_CACHE_LINE_BYTES = 64
# Above this share of recomputed rows, 32-bit sums alone are faster.
_MAX_RECOMPUTED_SHARE = 0.3
# After such a call, this many use 32-bit sums alone.
_EXACT_CALL_COUNT = 8


def is_supported_shape(depth: int, n_columns: int) -> bool:
    """Return whether `IntegerLinear` accepts weights of this shape."""
    return depth % _CHUNK_DEPTH == 0 and n_columns % TILE_COLUMNS == 0


class IntegerLinear:
    """Computes `(integers - zero_point) @ weights * step * scale + bias`, then optionally GELU.

    `weights` must come from `quantize_weights`, so that no pair of products saturates. Each output
    row is verified with a random checksum (Freivalds' algorithm), and recomputed with 32-bit sums
    if a 16-bit sum wrapped around. One wrap in a row is always detected. Several cancel in the
    checksum with a probability of about 2**-15. Thread-safe.
    """

    def __init__(
        self,
        weights: NDArray[np.int8],
        scale: FloatArray,
        bias: FloatArray,
        *,
        has_gelu: bool = False,
    ) -> None:
        depth, n_columns = weights.shape
        if not is_supported_shape(depth, n_columns):
            raise ValueError(f"Unsupported shape of weights: {weights.shape}.")
        self._scale, self._bias, self._has_gelu = scale, bias, has_gelu
        n_panels = n_columns // TILE_COLUMNS
        panels = _allocate_aligned(weights.size).reshape(
            n_panels, depth // STEP_DEPTH, TILE_COLUMNS, STEP_DEPTH
        )
        lane_sums = np.zeros((n_panels, depth // _CHUNK_DEPTH, TILE_COLUMNS, 2), np.int16)
        # A wrap changes a sum by 2**16, which an odd factor cannot cancel modulo 2**32.
        factors = np.random.default_rng(0).integers(0, 2**15, n_columns, np.int32) * 2 + 1
        checksums = np.empty(depth, np.int32)
        _pack_weights(weights, factors, panels, lane_sums, checksums)
        column_sums = lane_sums.sum(axis=(1, 3), dtype=np.int32).ravel()
        self._depth = depth
        self._weights = panels, lane_sums, column_sums, checksums, factors
        # It affects only the speed, so threads update it without a lock.
        self._remaining_exact_calls = 0

    def apply(self, integers: NDArray[np.uint8], step: float, zero_point: int) -> FloatArray:
        """Map `integers` of shape `(..., depth)` to float32 of shape `(..., n_columns)`."""
        inputs = np.ascontiguousarray(integers).reshape(-1, integers.shape[-1])
        if inputs.shape[1] != self._depth:
            raise ValueError(f"Expected {self._depth} columns, not {inputs.shape[1]}.")
        is_exact = self._remaining_exact_calls > 0
        output, recomputed_count = _apply_linear(
            inputs,
            zero_point,
            *self._weights,
            self._scale * np.float32(step),
            self._bias,
            self._has_gelu,
            is_exact,
        )
        if is_exact:
            self._remaining_exact_calls -= 1
        elif recomputed_count > _MAX_RECOMPUTED_SHARE * len(inputs):
            self._remaining_exact_calls = _EXACT_CALL_COUNT
        return output.reshape(*integers.shape[:-1], -1)


def _allocate_aligned(size: int) -> NDArray[np.int8]:
    buffer = np.empty(size + _CACHE_LINE_BYTES, np.int8)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[start : start + size]


@njit(cache=True, nogil=True)
def _pack_weights(
    weights: NDArray[np.int8],
    factors: IntArray,
    panels: NDArray[np.int8],
    lane_sums: NDArray[np.int16],
    checksums: IntArray,
) -> None:
    for depth in range(len(weights)):
        checksums[depth] = _compute_checksum(weights[depth], 0, factors)
    for step in range(panels.shape[1]):
        rows = weights[step * STEP_DEPTH : (step + 1) * STEP_DEPTH]
        for panel in range(len(panels)):
            for column in range(TILE_COLUMNS):
                for row in range(STEP_DEPTH):
                    weight = rows[row, panel * TILE_COLUMNS + column]
                    panels[panel, step, column, row] = weight
                    lane_sums[panel, step // CHUNK_STEPS, column, row // 2] += weight


@njit(cache=True, nogil=True)
def _pack_inputs(inputs: NDArray[np.uint8]) -> IntArray:
    steps = inputs.view(np.int32)
    blocks = np.zeros((-(-len(inputs) // TILE_ROWS), steps.shape[1], TILE_ROWS), np.int32)
    for row in range(len(inputs)):
        for step in range(steps.shape[1]):
            blocks[row // TILE_ROWS, step, row % TILE_ROWS] = steps[row, step]
    return blocks


@njit(cache=True, nogil=True)
def _multiply_in_chunks(
    inputs: NDArray[np.uint8],
    zero_point: int,
    panels: NDArray[np.int8],
    lane_sums: NDArray[np.int16],
) -> IntArray:
    # Starting each lane at this offset subtracts the zero point, modulo 2**16.
    offsets = np.empty_like(lane_sums)
    flat_offsets, flat_sums = offsets.ravel(), lane_sums.ravel()
    for index in range(len(flat_sums)):
        flat_offsets[index] = -zero_point * flat_sums[index]
    blocks = _pack_inputs(inputs)
    sums = np.empty((len(blocks) * TILE_ROWS, len(panels) * TILE_COLUMNS), np.int32)
    for panel in range(len(panels)):
        for block in range(len(blocks)):
            multiply_tile_in_chunks(blocks, panels, sums, block, panel, offsets)
    return sums[: len(inputs)]


@njit(cache=True, nogil=True, inline="always")
def _compute_checksum(values: NDArray[np.integer], zero_point: int, factors: IntArray) -> np.int32:
    """Return `(values - zero_point) @ factors` modulo 2**32."""
    checksum = np.int32(0)
    for index in range(len(values)):
        checksum = np.int32(checksum + np.int32(values[index] - zero_point) * factors[index])
    return checksum


@njit(cache=True, nogil=True)
def _multiply_exactly(
    inputs: NDArray[np.uint8], zero_point: int, panels: NDArray[np.int8], column_sums: IntArray
) -> IntArray:
    blocks = _pack_inputs(inputs)
    sums = np.empty((len(blocks) * TILE_ROWS, len(column_sums)), np.int32)
    for panel in range(len(panels)):
        for block in range(len(blocks)):
            multiply_tile_exactly(blocks, panels, sums, block, panel)
    for row in range(len(inputs)):
        for column in range(len(column_sums)):
            sums[row, column] -= zero_point * column_sums[column]
    return sums[: len(inputs)]


@njit(cache=True, nogil=True)
def _apply_linear(
    inputs: NDArray[np.uint8],
    zero_point: int,
    panels: NDArray[np.int8],
    lane_sums: NDArray[np.int16],
    column_sums: IntArray,
    checksums: IntArray,
    factors: IntArray,
    scale: FloatArray,
    bias: FloatArray,
    has_gelu: bool,
    is_exact: bool,
) -> tuple[FloatArray, int]:
    """Return the output, and the number of rows that were computed twice."""
    if is_exact:
        sums = _multiply_exactly(inputs, zero_point, panels, column_sums)
    else:
        sums = _multiply_in_chunks(inputs, zero_point, panels, lane_sums)
    output = sums.view(np.float32)
    row_buffer = np.empty(len(scale), np.float32)
    wrong_rows, wrong_count = np.empty(len(inputs), np.intp), 0
    for row in range(len(inputs)):
        if is_exact or (
            _compute_checksum(sums[row], 0, factors)
            == _compute_checksum(inputs[row], zero_point, checksums)
        ):
            _dequantize_row(sums[row], scale, bias, has_gelu, row_buffer, output[row])
        else:
            wrong_rows[wrong_count] = row
            wrong_count += 1
    if wrong_count:
        wrong_rows = wrong_rows[:wrong_count]
        sums = _multiply_exactly(inputs[wrong_rows], zero_point, panels, column_sums)
        for index in range(wrong_count):
            row_output = output[wrong_rows[index]]
            _dequantize_row(sums[index], scale, bias, has_gelu, row_buffer, row_output)
    return output, wrong_count


@njit(cache=True, nogil=True)
def _dequantize_row(
    sums: IntArray,
    scale: FloatArray,
    bias: FloatArray,
    has_gelu: bool,
    row_buffer: FloatArray,
    output: FloatArray,
) -> None:
    # `output` may alias `sums`, so a loop without `row_buffer` would not be vectorized.
    for column in range(len(sums)):
        row_buffer[column] = np.float32(sums[column]) * scale[column] + bias[column]
    if has_gelu:
        apply_gelu(row_buffer, output)
    else:
        for column in range(len(sums)):
            output[column] = row_buffer[column]
