"""Pretrained image and text encoders. Heavy imports are deferred until `load_model`."""

from typing import TYPE_CHECKING

from tagkin.features.neural.devices.extractor import DeviceExtractor
from tagkin.features.neural.devices.pytorch import TorchBackend
from tagkin.features.neural.devices.webgpu import WebGpuBackend
from tagkin.features.neural.text import SiglipTextEncoder
from tagkin.features.neural.torch_vision import HubExtractor
from tagkin.features.neural.vision import VISION_MODELS, OnnxExtractor
from tagkin.features.registry import HUB_PREFIX

if TYPE_CHECKING:
    from tagkin.features.extractor import Extractor

__all__ = ["SiglipTextEncoder", "create_vision_extractor"]


def create_vision_extractor(name: str, *, device: str = "cpu") -> Extractor:
    """Create the extractor of a built-in model or of `hf:MODEL`. All return unit vectors.

    `device` is `cpu`, `gpu` (WebGPU), `auto` (the faster of the two) or a PyTorch device.
    """
    if name.startswith(HUB_PREFIX):
        return HubExtractor(name.removeprefix(HUB_PREFIX), "cpu" if device == "auto" else device)
    model = VISION_MODELS[name]
    if device == "cpu":
        return OnnxExtractor(model)
    backend = WebGpuBackend() if device in ("auto", "gpu") else TorchBackend(device)
    return DeviceExtractor(model, backend, device)
