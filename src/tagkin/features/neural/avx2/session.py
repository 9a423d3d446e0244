"""Runs an 8-bit graph with `IntegerLinear` for its integer products, and ONNX Runtime between."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from tagkin.features.neural.avx2.linear import IntegerLinear, is_supported_shape
from tagkin.features.neural.runtime import Session, create_cpu_session, import_onnxruntime

type Values = dict[str, NDArray[Any]]
# Adds its outputs to the values.
type Stage = Callable[[Values], None]

_INTEGER_PRODUCT = "MatMulIntegerToFloat"


class PartitionedSession(Session):
    """Gives the results of `Session`, except that its GELU differs by up to 0.0001."""

    def _load_graph(self, graph: bytes) -> None:
        model = onnx.load_from_string(graph)
        constants = {tensor.name: tensor for tensor in model.graph.initializer}
        (graph_input,) = model.graph.input
        tensor_type = graph_input.type.tensor_type
        shape = [dimension.dim_value for dimension in tensor_type.shape.dim]
        self.input_shape, self._input_name = shape[1:], graph_input.name
        self._output_name = model.graph.output[0].name

        def is_replaceable(node: NodeProto) -> bool:
            return node.op_type == _INTEGER_PRODUCT and is_supported_shape(
                *constants[node.input[1]].dims
            )

        groups = [
            (is_product, list(nodes))
            for is_product, nodes in groupby(
                _fuse_gelu(list(_expand_dynamic_products(model)), is_replaceable), is_replaceable
            )
        ]
        last_uses = {
            name: index
            for index, (_, nodes) in enumerate(groups)
            for node in nodes
            for name in node.input
        }
        last_uses[self._output_name] = len(groups)

        # A trial run gives the type and shape of each value that crosses a partition's boundary.
        dtype = helper.tensor_dtype_to_np_dtype(tensor_type.elem_type)
        values: Values = {self._input_name: np.zeros(shape, dtype)}
        self._stages: list[tuple[Stage, list[str]]] = []
        for index, (is_product, nodes) in enumerate(groups):
            if is_product:
                stage = _create_product_stage(nodes, constants)
            else:
                outputs = [n for node in nodes for n in node.output if last_uses.get(n, 0) > index]
                stage = _create_runtime_stage(model, nodes, constants, values, outputs)
            stage(values)
            expired_names = [name for name in values if last_uses[name] == index]
            for name in expired_names:
                del values[name]
            self._stages.append((stage, expired_names))

    def _run_graph(self, batch: NDArray[Any]) -> NDArray[np.float32]:
        values = {self._input_name: batch}
        for stage, expired_names in self._stages:
            stage(values)
            for name in expired_names:
                del values[name]
        return values[self._output_name]


def _expand_dynamic_products(model: onnx.ModelProto) -> Iterator[NodeProto]:
    """Yield the nodes, with each `DynamicQuantizeMatMul` split into its two operators."""
    for node in model.graph.node:
        if node.op_type != "DynamicQuantizeMatMul":
            yield node
            continue
        x, weights, scale, *remaining_inputs = node.input
        integers, step, zero_point = outputs = [f"{node.name}_quantized_{i}" for i in range(3)]
        yield helper.make_node("DynamicQuantizeLinear", [x], outputs)
        inputs = [integers, weights, step, scale, zero_point, *remaining_inputs]
        yield helper.make_node(_INTEGER_PRODUCT, inputs, node.output, domain=node.domain)


def _fuse_gelu(
    nodes: list[NodeProto], is_replaceable: Callable[[NodeProto], bool]
) -> Iterator[NodeProto]:
    """Yield `nodes`, with each `Gelu` that alone reads a replaceable product moved into it."""
    use_counts = Counter(name for node in nodes for name in node.input)
    products = {node.output[0]: node for node in nodes if is_replaceable(node)}
    for node in nodes:
        if node.op_type == "Gelu" and node.input[0] in products and use_counts[node.input[0]] == 1:
            product = products[node.input[0]]
            product.output[0] = node.output[0]
            product.attribute.append(helper.make_attribute("has_gelu", 1))
        else:
            yield node


def _create_product_stage(nodes: Sequence[NodeProto], constants: dict[str, Any]) -> Stage:
    products = []
    scalars: Values = {}
    for node in nodes:
        integers, weights_name, step, scale_name, zero_point, *optional = node.input
        weights, scale = (numpy_helper.to_array(constants[n]) for n in (weights_name, scale_name))
        bias = numpy_helper.to_array(constants[optional[1]]) if optional else np.zeros_like(scale)
        # Numba compiles once more for each combination of read-only arguments.
        linear = IntegerLinear(weights, scale.copy(), bias.copy(), has_gelu=bool(node.attribute))
        products.append((linear, integers, step, zero_point, node.output[0]))
        scalars |= {
            n: numpy_helper.to_array(constants[n]) for n in (step, zero_point) if n in constants
        }

    def run_products(values: Values) -> None:
        operands = values | scalars
        for linear, integers, step, zero_point, output in products:
            values[output] = linear.apply(
                values[integers], float(operands[step]), int(operands[zero_point])
            )

    return run_products


def _create_runtime_stage(
    model: onnx.ModelProto,
    nodes: Sequence[NodeProto],
    constants: dict[str, Any],
    trial_values: Values,
    outputs: list[str],
) -> Stage:
    names = dict.fromkeys(name for node in nodes for name in node.input)
    inputs = {name: trial_values[name] for name in names if name in trial_values}
    graph = helper.make_graph(
        nodes,
        model.graph.name,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [constants[name] for name in names if name in constants],
    )
    partition = helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )
    _register_shared_allocator()
    session = create_cpu_session(partition.SerializeToString(), {"session.use_env_allocators": "1"})
    input_names = list(inputs)

    def run_partition(values: Values) -> None:
        results = session.run(outputs, {name: values[name] for name in input_names})
        values.update(zip(outputs, results, strict=True))

    return run_partition


@cache
def _register_shared_allocator() -> None:
    """Create one arena for all partitions, so that their temporary tensors reuse cached memory."""
    onnxruntime = import_onnxruntime()
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, None)
