"""The register-tiled inner loops of the 8-bit matrix product, as Numba intrinsics.

Without VNNI, `vpmaddubsw` multiplies bytes into 16-bit sums, and widening each result to 32 bits
takes a second multiplication. Adding `CHUNK_STEPS` results in 16 bits first nearly halves the
multiplications, but such a sum can wrap around.

Both intrinsics write one tile of `output`: the `TILE_ROWS` rows of `block` and the `TILE_COLUMNS`
columns of `panel`. Bounds are not checked, and the arrays must be C-contiguous:

- `inputs`: int32, `(n_blocks, n_steps, TILE_ROWS)`. Each element holds `STEP_DEPTH` uint8 values.
- `weights`: int8, `(n_panels, n_steps, TILE_COLUMNS, STEP_DEPTH)`.
- `output`: int32, `(n_blocks * TILE_ROWS, n_panels * TILE_COLUMNS)`.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# 6 x 2 accumulators, 2 weight vectors, 1 input vector and 1 product fill the 16 registers.
TILE_ROWS = 6
_TILE_VECTORS = 2
TILE_COLUMNS = 8 * _TILE_VECTORS
# One step multiplies 4 inputs of each row, as 2 pairs in separate 16-bit lanes.
STEP_DEPTH = 4
CHUNK_STEPS = 16

_VECTOR_BYTES = 32
_INT32 = ir.IntType(32)
_INT8X32 = ir.VectorType(ir.IntType(8), 32)
_INT16X16 = ir.VectorType(ir.IntType(16), 16)
_INT32X8 = ir.VectorType(_INT32, 8)

# The row and the vector of an accumulator.
type Cell = tuple[int, int]

# Numba's annotation omits that it supplies the first argument.
_intrinsic: Callable[[Any], Callable[..., None]] = intrinsic
_CELLS: list[Cell] = list(product(range(TILE_ROWS), range(_TILE_VECTORS)))


@_intrinsic
def multiply_tile_exactly(
    typing_context: Any, inputs: Any, weights: Any, output: Any, block: Any, panel: Any
) -> Any:
    """Compute the tile with 32-bit sums."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tile = _TileBuilder(context, builder, signature, arguments)
        tile.add_step_loop(tile.to_index(0), tile.n_steps, tile.add_to_wide_sum)
        tile.store_output()

    return types.void(inputs, weights, output, types.intp, types.intp), generate_code


@_intrinsic
def multiply_tile_in_chunks(
    typing_context: Any,
    inputs: Any,
    weights: Any,
    output: Any,
    block: Any,
    panel: Any,
    offsets: Any,
) -> Any:
    """Compute the tile with 16-bit sums within each chunk, which start at `offsets`.

    `offsets` is int16, of shape `(n_panels, n_steps // CHUNK_STEPS, TILE_COLUMNS, 2)`.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tile = _TileBuilder(context, builder, signature, arguments)
        offset_array = context.make_array(signature.args[5])(context, builder, arguments[5])
        narrow_sums = {cell: cgutils.alloca_once(builder, _INT16X16) for cell in _CELLS}

        def add_to_narrow_sum(cell: Cell, products: Any) -> None:
            builder.store(builder.add(builder.load(narrow_sums[cell]), products), narrow_sums[cell])

        n_chunks = builder.extract_value(offset_array.shape, 1)
        with cgutils.for_range(builder, n_chunks) as chunk:
            address = tile.get_address(offset_array, tile.panel, chunk.index)
            initial_sums = list(tile.load_vectors(address, _INT16X16))
            for row_index, vector in _CELLS:
                builder.store(initial_sums[vector], narrow_sums[row_index, vector])
            start = builder.mul(chunk.index, tile.to_index(CHUNK_STEPS))
            stop = builder.add(start, tile.to_index(CHUNK_STEPS))
            tile.add_step_loop(start, stop, add_to_narrow_sum)
            for cell in _CELLS:
                tile.add_to_wide_sum(cell, builder.load(narrow_sums[cell]))
        tile.store_output()

    return types.void(inputs, weights, output, types.intp, types.intp, offsets), generate_code


class _TileBuilder:
    """Emits the LLVM instructions that both intrinsics share."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self._builder = builder
        self._inputs, self._weights, self._output = (
            context.make_array(signature.args[index])(context, builder, arguments[index])
            for index in range(3)
        )
        self._block, self.panel = arguments[3:5]
        self.to_index = self.panel.type
        self.n_steps = builder.extract_value(self._inputs.shape, 1)
        self._wide_sums = {
            cell: cgutils.alloca_once_value(builder, _INT32X8(None)) for cell in _CELLS
        }

    def add_step_loop(self, start: Any, stop: Any, accumulate: Callable[[Cell, Any], None]) -> None:
        """Pass each cell's 16-bit products to `accumulate`, for the steps `start:stop`."""
        builder = self._builder
        block = self.get_address(self._inputs, self._block)
        panel = self.get_address(self._weights, self.panel)
        with cgutils.for_range_slice(builder, start, stop, self.to_index(1)) as (step, _):
            # Constant strides keep address arithmetic out of the loop.
            input_address, weight_address = (
                builder.gep(address, [builder.mul(step, self.to_index(size * STEP_DEPTH))])
                for address, size in ((block, TILE_ROWS), (panel, TILE_COLUMNS))
            )
            weights = list(self.load_vectors(weight_address, _INT8X32))
            for row in range(TILE_ROWS):
                inputs = self._load_broadcast(input_address, row * STEP_DEPTH)
                for vector, weight in enumerate(weights):
                    products = self._call_llvm("x86.avx2.pmadd.ub.sw", _INT16X16, inputs, weight)
                    accumulate((row, vector), products)

    def add_to_wide_sum(self, cell: Cell, narrow_sums: Any) -> None:
        """Add each column's two 16-bit lanes to its 32-bit sum."""
        builder, total = self._builder, self._wide_sums[cell]
        widened = self._call_llvm("x86.avx2.pmadd.wd", _INT32X8, narrow_sums, _INT16X16(1))
        builder.store(builder.add(builder.load(total), widened), total)

    def store_output(self) -> None:
        builder = self._builder
        first_column = builder.mul(self.panel, self.to_index(TILE_COLUMNS))
        first_row = builder.mul(self._block, self.to_index(TILE_ROWS))
        for row, vector in _CELLS:
            output_row = builder.add(first_row, self.to_index(row))
            address = self.get_address(self._output, output_row, first_column)
            pointer = self._get_vector_pointer(address, vector, _INT32X8)
            builder.store(builder.load(self._wide_sums[row, vector]), pointer, align=1)

    def get_address(self, array: Any, *indices: Any) -> Any:
        """Return a byte pointer to `array[indices]`."""
        builder = self._builder
        address = builder.bitcast(array.data, cgutils.voidptr_t)
        for index, stride in zip(
            indices, cgutils.unpack_tuple(builder, array.strides), strict=False
        ):
            address = builder.gep(address, [builder.mul(index, stride)])
        return address

    def load_vectors(self, address: Any, vector_type: Any) -> Iterator[Any]:
        """Load the consecutive vectors that span a tile's columns."""
        for vector in range(_TILE_VECTORS):
            pointer = self._get_vector_pointer(address, vector, vector_type)
            yield self._builder.load(pointer, align=1)

    def _get_vector_pointer(self, address: Any, vector: int, vector_type: Any) -> Any:
        address = self._builder.gep(address, [self.to_index(vector * _VECTOR_BYTES)])
        return self._builder.bitcast(address, vector_type.as_pointer())

    def _load_broadcast(self, address: Any, offset: int) -> Any:
        builder, zeros = self._builder, _INT32X8(None)
        address = builder.gep(address, [self.to_index(offset)])
        value = builder.load(builder.bitcast(address, _INT32.as_pointer()))
        vector = builder.insert_element(zeros, value, _INT32(0))
        return builder.bitcast(builder.shuffle_vector(vector, zeros, zeros), _INT8X32)

    def _call_llvm(self, name: str, result_type: Any, *operands: Any) -> Any:
        function_type = ir.FunctionType(result_type, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(
            self._builder.module, function_type, f"llvm.{name}"
        )
        return self._builder.call(function, operands)
