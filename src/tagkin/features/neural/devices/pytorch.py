"""The backend for PyTorch's devices, such as `cuda` and `mps`."""

from typing import TYPE_CHECKING

from tagkin.features.neural.checkpoints import translate_model_errors
from tagkin.features.neural.torch_vision import load_network, require_torch
from tagkin.features.neural.vision import VisionModel
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class TorchBackend:
    """Implements `Backend` with the model's implementation in `transformers`."""

    batch_size = 32

    def __init__(self, device: str) -> None:
        self._device = device
        self.precisions = ("float32",) if device.startswith("cpu") else ("float16", "float32")

    def describe_device(self) -> str:
        require_torch()
        import torch

        torch.zeros(1, device=self._device).cpu()
        return f"PyTorch {torch.__version__} on {self._device}"

    def load_model(self, model: VisionModel, precision: str) -> None:
        import torch

        directory = model.checkpoint.resolve_directory(Reporter())
        with translate_model_errors(directory):
            network = load_network(directory)
        self._network = network.to(self._device)
        self._model, self._uses_float16 = model, precision == "float16"
        self._mean, self._std = torch.tensor([model.mean, model.std], device=self._device)

    def run_batch(self, patches: NDArray[np.uint8]) -> NDArray[np.float32]:
        import torch

        model = self._model
        grid_size, patch_size, input_size = model.grid_size, model.patch_size, model.input_size
        tiles = torch.from_numpy(patches).to(self._device)
        tiles = tiles.reshape(-1, grid_size, patch_size, 3 * patch_size).transpose(1, 2)
        pixels = tiles.reshape(-1, input_size, input_size, 3)
        values = ((pixels / 255 - self._mean) / self._std).permute(0, 3, 1, 2)
        # Autocast keeps the residual stream, which has the largest values, in float32.
        with (
            torch.inference_mode(),
            torch.autocast(values.device.type, torch.float16, enabled=self._uses_float16),
        ):
            if model.architecture == "siglip":
                output = self._network.vision_model(pixel_values=values).pooler_output
            else:
                tokens = self._network(pixel_values=values).last_hidden_state
                output = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1)
        vectors: NDArray[np.float32] = output.float().cpu().numpy()
        return vectors
