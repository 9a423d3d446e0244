"""A backend that runs the float32 graph on the CPU, with injectable faults."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagkin.features.neural.runtime import import_onnxruntime
from tagkin.features.neural.transformer import build_float_graph
from tagkin.reporting import Reporter


@dataclass
class FakeBackend:
    """`fault` occurs in `faulty_precisions`, in every batch after `fault_path` is created.

    Each call appends a line with its process ID to `log_path`.
    """

    log_path: Path
    fault_path: Path
    fault: str | None = None
    faulty_precisions: tuple[str, ...] = ("float16", "float32")

    batch_size = 4
    precisions = ("float16", "float32")

    def describe_device(self):
        self._log_call("describe_device")
        print("A driver's message", flush=True)
        return "fake"

    def load_model(self, model, precision):
        self._log_call(precision)
        self._precision = precision
        tower = model.read_tower(model.checkpoint.resolve_directory(Reporter()))
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = build_float_graph(tower, self.batch_size, np.float32)
        self._session = onnxruntime.InferenceSession(graph, options)

    def run_batch(self, patches):
        vectors = self._session.run(None, {"input": patches})[0].reshape(len(patches), -1)
        is_faulty = self._precision in self.faulty_precisions and self.fault_path.exists()
        match self.fault if is_faulty else None:
            case "crash":
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            case "hang":
                self._log_call("hang")
                time.sleep(600)
            case "exception":
                raise RuntimeError("the device is lost")
            case "overflow":
                vectors[:, 0] = np.inf
            case "zeros":
                vectors[:] = 0
            case "wrong":
                vectors = vectors[:, ::-1]
            case "constant":
                vectors[:] = vectors.mean(axis=0)
        return vectors

    def read_log(self):
        """Return the logged `(process_id, call)` pairs."""
        lines = self.log_path.read_text().splitlines() if self.log_path.exists() else []
        return [(int(line.split()[0]), line.split()[1]) for line in lines]

    def list_loaded_precisions(self):
        return [call for _, call in self.read_log() if call in self.precisions]

    def _log_call(self, call):
        with self.log_path.open("a") as file:
            print(os.getpid(), call, file=file)
