"""The built-in image encoders, `siglip2` and `fast`, and their CPU extractor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tagkin.features.extractor import TextEncoder
from tagkin.features.neural.avx2.detection import is_kernel_preferred
from tagkin.features.neural.checkpoints import DINOV2, SIGLIP2, Checkpoint
from tagkin.features.neural.lazy_model import LazyModel
from tagkin.features.neural.runtime import PIPELINE_VERSION, Session, load_graph
from tagkin.features.registry import create_text_encoder
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

    from tagkin.features.neural.towers import Tower

_BILINEAR, _BICUBIC = 2, 3


@dataclass(frozen=True)
class VisionModel:
    """A checkpoint and its preprocessing, to a square of `grid_size` x `grid_size` patches.

    `token_merge` is `(layer_index, n_merged)`: that many tokens are merged before that layer.
    """

    name: str
    checkpoint: Checkpoint
    architecture: Literal["siglip", "dinov2"]
    patch_size: int
    grid_size: int
    resample: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    token_merge: tuple[int, int] | None = None

    @property
    def input_size(self) -> int:
        return self.patch_size * self.grid_size

    def get_version(self) -> str:
        return f"{self.name}-{PIPELINE_VERSION}-{self.checkpoint.get_digest()}"

    def resize_image(self, image: Image) -> NDArray[np.uint8]:
        """Resize to a square RGB array without cropping, which would lose content at the edges."""
        import numpy as np

        return np.asarray(image.resize((self.input_size, self.input_size), self.resample))

    def extract_patches(self, image: Image) -> NDArray[np.uint8]:
        """Return the graph's input: one uint8 row per patch."""
        tiles = self.resize_image(image).reshape(
            self.grid_size, self.patch_size, self.grid_size, -1
        )
        return tiles.swapaxes(1, 2).reshape(self.grid_size**2, -1)

    def read_tower(self, directory: Path) -> Tower:
        from tagkin.features.neural import towers

        if self.architecture == "dinov2":
            return towers.read_dinov2_tower(directory, self.mean, self.std, self.grid_size)
        return towers.read_siglip_vision_tower(directory, self.mean, self.std)


VISION_MODELS = {
    "siglip2": VisionModel(
        name="siglip2",
        checkpoint=SIGLIP2,
        architecture="siglip",
        patch_size=16,
        grid_size=14,
        resample=_BILINEAR,
        mean=(0.5, 0.5, 0.5),
        std=(0.5, 0.5, 0.5),
        token_merge=(6, 40),
    ),
    "fast": VisionModel(
        name="fast",
        checkpoint=DINOV2,
        architecture="dinov2",
        patch_size=14,
        grid_size=14,
        resample=_BICUBIC,
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
    ),
}


def _get_session_type() -> type[Session]:
    if not is_kernel_preferred():
        return Session
    from tagkin.features.neural.avx2.session import PartitionedSession

    return PartitionedSession


class OnnxExtractor(LazyModel[Session]):
    """Runs a built-in model as an 8-bit ONNX graph, one photo at a time."""

    batch_size = 1

    def __init__(self, model: VisionModel) -> None:
        super().__init__()
        self._model = model
        self.input_size = model.input_size

    @cached_property
    def version(self) -> str:
        return self._model.get_version()

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        """Map upright RGB images to `(n_photos, 768)` unit vectors."""
        import numpy as np

        return np.stack([self.encode_patches(self._model.extract_patches(i)) for i in images])

    def encode_patches(self, patches: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Map one result of `VisionModel.extract_patches` to a unit vector."""
        return self._get_loaded_model().compute_unit_vector(patches)

    def get_text_encoder(self) -> TextEncoder | None:
        return create_text_encoder(self._model.name)

    def _create_model(self, reporter: Reporter) -> Session:
        self._model.checkpoint.check_version(self.version)
        return load_graph(
            self.version, self._model.checkpoint, self._build_graph, reporter, _get_session_type()
        )

    def _build_graph(self, directory: Path) -> bytes:
        import numpy as np

        from tagkin.features.neural.transformer import build_graph

        return build_graph(self._model.read_tower(directory), np.uint8, self._model.token_merge)
