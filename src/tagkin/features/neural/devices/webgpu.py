"""The backend for any GPU with Metal, Direct3D 12 or Vulkan: ONNX Runtime's WebGPU plug-in."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from tagkin.features.neural.checkpoints import translate_model_errors
from tagkin.features.neural.devices.backend import DeviceError
from tagkin.features.neural.runtime import import_onnxruntime
from tagkin.features.neural.vision import VisionModel
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_PROVIDER_OPTIONS = {
    "powerPreference": "high-performance",
    # Accumulating in float16 doubles the error.
    "enableMatmulFp32Accumulation": "1",
}


class WebGpuBackend:
    """Implements `Backend`. On a device without float16, the first batch in that type raises."""

    batch_size = 16
    precisions = ("float16", "float32")

    def describe_device(self) -> str:
        versions = import_onnxruntime().__version__, self._devices[0].ep_metadata.get("version")
        hardware_ids = sorted(
            f"{entry.device.vendor_id:04x}:{entry.device.device_id:04x}" for entry in self._devices
        )
        return f"WebGPU {versions} on {hardware_ids}"

    def load_model(self, model: VisionModel, precision: str) -> None:
        import numpy as np

        from tagkin.features.neural.transformer import build_float_graph

        directory = model.checkpoint.resolve_directory(Reporter())
        with translate_model_errors(directory):
            tower = model.read_tower(directory)
            graph = build_float_graph(tower, self.batch_size, np.dtype(precision).type)
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The plug-in accepts one device, and selects the adapter by `powerPreference` regardless.
        options.add_provider_for_devices(self._devices[:1], _PROVIDER_OPTIONS)
        # With its fallback, ONNX Runtime would silently run the graph on the CPU after an error.
        self._session = onnxruntime.InferenceSession(graph, options, enable_fallback=False)

    def run_batch(self, patches: NDArray[np.uint8]) -> NDArray[np.float32]:
        (output,) = self._session.run(None, {self._session.get_inputs()[0].name: patches})
        vectors: NDArray[np.float32] = output.reshape(len(patches), -1)
        return vectors

    @cached_property
    def _devices(self) -> list[Any]:
        # The plug-in has its own telemetry client, which the variable set here also disables.
        onnxruntime = import_onnxruntime()
        import onnxruntime_ep_webgpu as plugin

        onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
        devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == plugin.get_ep_name()]
        if not devices:
            raise DeviceError("no GPU was found")
        return devices
