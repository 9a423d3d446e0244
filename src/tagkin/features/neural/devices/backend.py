"""The protocol of the objects that run a built-in model on a device."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tagkin.features.neural.vision import VisionModel


class DeviceError(Exception):
    """A device is missing, failed or gave wrong results. The message is a lower-case clause."""


class Backend(Protocol):
    """It is pickled, and its methods run only in a `BackendProcess`."""

    @property
    def batch_size(self) -> int:
        """The number of photos in every batch."""

    @property
    def precisions(self) -> tuple[str, ...]:
        """The names of the floating-point types to try, fastest first."""

    def describe_device(self) -> str:
        """Identify the hardware and the runtime's version. Raises if there is no such device."""

    def load_model(self, model: VisionModel, precision: str) -> None:
        """Load `model` onto the device."""

    def run_batch(self, patches: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Map `batch_size` results of `VisionModel.extract_patches` to unnormalized vectors."""
