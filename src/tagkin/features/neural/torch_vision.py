"""The extractor of `hf:MODEL`, and the loading of `transformers` models."""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagkin.errors import InputError, ModelError, summarize_error
from tagkin.features.neural import hub
from tagkin.features.neural.checkpoints import get_file_digest, translate_model_errors
from tagkin.features.neural.lazy_model import LazyModel
from tagkin.features.neural.runtime import PIPELINE_VERSION
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

type ForwardFunction = Callable[[Sequence[Image]], Any]

_GPU_BATCH_SIZE = 32
_REMEDY = (
    "Check the connection and the name. The model needs weights in the safetensors format and a "
    "preprocessor_config.json; `hf:DIRECTORY` loads a local model."
)
# Threads decode and resize concurrently; this lock limits GPU memory to one batch.
_gpu_lock = threading.Lock()


class HubExtractor(LazyModel[ForwardFunction]):
    """Any vision model that `transformers` supports, given by Hub name or local directory."""

    # The model's input size is unknown until it is loaded; few models exceed 512 pixels.
    input_size = 512

    def __init__(self, model: str, device: str) -> None:
        super().__init__()
        self.device = device
        self._on_cpu = device.partition(":")[0] == "cpu"
        self.batch_size = 1 if self._on_cpu else _GPU_BATCH_SIZE
        if not model:
            raise InputError("`hf:` needs a model, as in hf:google/vit-base-patch16-224.")
        self._name = model
        directory = os.path.expanduser(model)
        self._directory = Path(directory).absolute() if os.path.isdir(directory) else None

    @cached_property
    def version(self) -> str:
        if self._directory is None:
            return f"hf-{PIPELINE_VERSION}-{self._name}@{self._commit}"
        files = sorted(
            [*self._directory.glob("*.safetensors"), *self._directory.glob("*config.json")]
        )
        digest = hashlib.sha256("".join(map(get_file_digest, files)).encode()).hexdigest()
        return f"hf-{PIPELINE_VERSION}-{digest[:16]}"

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        """Map upright RGB images to `(n_photos, n_dimensions)` unit vectors."""
        forward = self._get_loaded_model()
        import torch

        with torch.inference_mode():
            vectors = torch.nn.functional.normalize(forward(images).flatten(1).float())
        result: NDArray[np.float32] = vectors.cpu().numpy()
        return result

    def get_text_encoder(self) -> None:
        return None

    @cached_property
    def _commit(self) -> str:
        """The commit of `main` when the model was first downloaded; it is never refreshed."""
        if config := hub.find_cached_file(self._name, "main", "config.json"):
            return config.parent.name
        require_torch()
        return hub.fetch_files(self._name, "main", ["config.json"], Reporter(), remedy=_REMEDY).name

    def _download_model(self, reporter: Reporter) -> Path:
        def fetch_files(*names: str) -> Path:
            return hub.fetch_files(self._name, self._commit, names, reporter, remedy=_REMEDY)

        directory = fetch_files("config.json", "preprocessor_config.json")
        index_filename = "model.safetensors.index.json"
        if not (directory / index_filename).exists():
            try:
                return fetch_files("model.safetensors")
            except ModelError as single_file_error:  # Large models are sharded.
                try:
                    fetch_files(index_filename)
                except ModelError:
                    raise single_file_error from None
        with translate_model_errors(directory):
            shards = set(
                json.loads((directory / index_filename).read_bytes())["weight_map"].values()
            )
        return fetch_files(*sorted(shards))

    def _create_model(self, reporter: Reporter) -> ForwardFunction:
        require_torch()
        hub.disable_telemetry()
        import torch

        try:
            torch.zeros(1, device=self.device).cpu()
        except (AssertionError, ImportError, RuntimeError) as error:
            raise InputError(
                f"PyTorch cannot use the device {self.device!r}: {summarize_error(error)}.",
                remedy="Name an available device, such as cuda, cuda:1 or mps, or omit the option.",
            ) from error
        # The scan already runs one thread per core.
        torch.set_num_threads(1)
        return self._create_forward_function(reporter)

    def _create_forward_function(self, reporter: Reporter) -> ForwardFunction:
        import PIL.Image
        import torch
        import transformers

        directory = self._directory or self._download_model(reporter)

        def forward(images: Sequence[Image]) -> Any:
            # Preprocess individually, because a processor may pad a batch to its largest image.
            inputs = [processor(images=image, return_tensors="pt") for image in images]
            same_shape = (
                len({tuple(v.shape for v in encoding.values()) for encoding in inputs}) == 1
            )
            batches = [inputs] if same_shape else [[encoding] for encoding in inputs]
            with nullcontext() if self._on_cpu else _gpu_lock:
                return torch.cat([_embed_batch(network, batch, self.device) for batch in batches])

        try:
            processor = transformers.AutoImageProcessor.from_pretrained(
                directory, trust_remote_code=False
            )
            network = load_network(directory).to(self.device)
            test_images = [PIL.Image.radial_gradient("L").convert("RGB")]
            with torch.inference_mode():
                if not torch.allclose(
                    forward(test_images), forward(test_images), rtol=1e-3, atol=1e-4
                ):
                    raise ValueError("its output is not deterministic")
        except Exception as error:  # Error types vary by architecture.
            raise ModelError(
                f"Cannot use {self._name} on photos: {summarize_error(error)}.",
                remedy="Choose a vision model that transformers loads with AutoModel.",
            ) from error
        return forward


def load_network(directory: Path) -> Any:
    """Load the model in `directory`, without running custom code or unpickling."""
    hub.disable_telemetry()
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network, loading_info = transformers.AutoModel.from_pretrained(
        directory,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers initializes missing weights randomly, so vectors would differ between runs.
    # Only the pooler, which classifiers often lack, is optional.
    missing = sorted(loading_info["missing_keys"])
    if any(name.startswith("pooler.") for name in missing):
        network.pooler = None
    if required_missing := [name for name in missing if not name.startswith("pooler.")]:
        raise ValueError(f"the checkpoint lacks {required_missing[0]}")
    if hasattr(network, "get_image_features") and hasattr(network, "text_model"):
        network.text_model = None
    return network.eval()


def _embed_batch(network: Any, inputs: Sequence[Any], device: str) -> Any:
    """Return a dual encoder's image embedding, else the pooled output, else the mean token."""
    import torch

    batch = {key: torch.cat([encoding[key] for encoding in inputs]).to(device) for key in inputs[0]}
    output = getattr(network, "get_image_features", network)(**batch)
    if isinstance(output, torch.Tensor):
        return output
    if getattr(output, "pooler_output", None) is not None:
        return output.pooler_output
    hidden = output.last_hidden_state
    return hidden.mean(1) if hidden.ndim == 3 else hidden.mean((2, 3))


def require_torch() -> None:
    """Raise `InputError` unless the extra `torch` is installed."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(
            "`hf:` features and devices other than auto, cpu and gpu need PyTorch.",
            remedy="Install tagkin with its extra: pip install '.[torch]'",
        )
