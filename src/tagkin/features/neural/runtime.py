"""Caches built graphs and runs them in ONNX Runtime, with telemetry disabled."""

import os
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagkin.errors import ModelError, StorageError
from tagkin.features.neural.checkpoints import Checkpoint, translate_model_errors
from tagkin.filesystem.atomic import write_atomically
from tagkin.filesystem.home import get_cache_directory
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Part of every neural version. Increment it when a change to graphs or inputs alters vectors.
PIPELINE_VERSION = 3
_CHECKSUM_BYTES = 4
_LOG_SEVERITY_ERROR = 3


def import_onnxruntime() -> Any:
    """Import and return the module, with its telemetry and that of its plug-ins disabled."""
    # ONNX Runtime sends telemetry on import unless this variable is already set.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise ModelError(
            f"Cannot load ONNX Runtime ({error}).",
            remedy="Install ONNX Runtime again; on Windows it also needs Microsoft's Visual C++ "
            "Redistributable.",
        ) from error

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def create_cpu_session(graph: bytes, config_entries: Mapping[str, str]) -> Any:
    """Return a single-threaded `InferenceSession`."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _LOG_SEVERITY_ERROR
    for key, value in config_entries.items():
        options.add_session_config_entry(key, value)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Session:
    """Runs a graph on the calling thread. All threads share one copy of the weights."""

    input_shape: list[int]

    def __init__(self, graph: bytes) -> None:
        self._load_graph(graph)

    def compute_unit_vector(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """Run the graph on one photo or text, unbatched, and L2-normalize the output."""
        vector = self._run_graph(rows[None]).ravel()
        vector /= (vector * vector).sum() ** 0.5
        return vector

    def _load_graph(self, graph: bytes) -> None:
        self._session = create_cpu_session(graph, {})
        (graph_input,) = self._session.get_inputs()
        self.input_shape, self._input_name = graph_input.shape[1:], graph_input.name

    def _run_graph(self, batch: NDArray[Any]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._session.run(None, {self._input_name: batch})[0]
        return output


def load_graph(
    version: str,
    checkpoint: Checkpoint,
    build: Callable[[Path], bytes],
    reporter: Reporter,
    session_type: type[Session] = Session,
) -> Session:
    """Load the cached graph of `version`; call `build` if it is missing or corrupt."""
    path = get_cache_directory("encoders") / f"{version}.graph"
    try:
        if graph := _read_verified_graph(path):
            return session_type(graph)
        from filelock import FileLock

        with FileLock(path.with_suffix(".lock")):
            if graph := _read_verified_graph(path):  # Another process built it while we waited.
                return session_type(graph)
            directory = checkpoint.resolve_directory(reporter)
            with reporter.progress("Preparing the encoder"), translate_model_errors(directory):
                graph = build(directory)
                session = session_type(graph)
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(graph + _compute_checksum(graph))
            return session
    except OSError as error:
        raise StorageError(
            f"Cannot store the encoder in the cache: {error}.",
            remedy="Make the cache directory writable, or set TAGKIN_HOME to one that is.",
        ) from error


def _read_verified_graph(path: Path) -> bytes | None:
    # ONNX Runtime loads corrupt weights without an error, so verify the trailing CRC-32.
    try:
        with path.open("rb") as file:
            graph = file.read(max(0, os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES))
            return graph if file.read() == _compute_checksum(graph) else None
    except FileNotFoundError:
        return None


def _compute_checksum(graph: bytes) -> bytes:
    return zlib.crc32(graph).to_bytes(_CHECKSUM_BYTES)
