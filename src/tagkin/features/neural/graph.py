"""A thin layer over the `onnx` package for writing graphs as expressions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from tagkin.features.neural.towers import Linear

type Operand = str | NDArray[Any] | np.generic

_CONTRIB_DOMAIN = "com.microsoft"


class GraphBuilder:
    """Builds a graph with one input, `INPUT`, and one float32 output. Values are names."""

    INPUT = "input"

    def __init__(self, dtype: type[np.generic], shape: Sequence[int]) -> None:
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._model = helper.make_model(
            helper.make_graph(
                [], "tagkin", [helper.make_tensor_value_info(self.INPUT, element_type, shape)], []
            ),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB_DOMAIN, 1)],
            # Pinned, because the default of a newer `onnx` may be rejected by the runtime.
            ir_version=9,
        )

    def add_op(self, op_type: str, *inputs: Operand, output: int = 0, **attributes: Any) -> str:
        """Add a standard operator and return the name of its output at index `output`.

        Array inputs become constants, and "" omits an optional input.
        """
        names = [x if isinstance(x, str) else self._add_constant(x) for x in inputs]
        name = f"{op_type}_{len(self._model.graph.node)}"
        outputs = [f"{name}_{index}" for index in range(output + 1)]
        self._model.graph.node.append(helper.make_node(op_type, names, outputs, name, **attributes))
        return outputs[output]

    def add_contrib_op(self, op_type: str, *inputs: Operand, **attributes: Any) -> str:
        """Add an operator from ONNX Runtime's contrib domain."""
        return self.add_op(op_type, *inputs, domain=_CONTRIB_DOMAIN, **attributes)

    def add_linear(self, x: str, linear: Linear) -> str:
        """Apply `linear` in floating point."""
        return self.add_op("Add", self.add_op("MatMul", x, linear.weight), linear.bias)

    def cast_to_float(self, x: str, dtype: type[np.floating] = np.float32) -> str:
        return self.add_op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, x: str, *shape: int) -> str:
        return self.add_op("Reshape", x, np.array(shape, np.int64))

    def serialize(self, output: str) -> bytes:
        """Mark `output` as the graph's output and return the serialized model."""
        self._model.graph.output.append(
            helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        )
        return bytes(self._model.SerializeToString())

    def _add_constant(self, array: NDArray[Any] | np.generic) -> str:
        name = f"constant_{len(self._model.graph.initializer)}"
        self._model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name
