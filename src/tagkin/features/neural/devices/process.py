"""Calls a `Backend` in a subprocess, so that a driver's crash or hang becomes an exception.

The subprocess also has its own GIL, so decoding threads do not delay the launch of GPU kernels.
`multiprocessing` is unsuitable, because it would import the caller's `__main__` module again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from tagkin.errors import TagkinError, summarize_error
from tagkin.features.neural.devices.backend import Backend, DeviceError

type _Request = tuple[str, tuple[Any, ...]]

_EXITED_REASON = "its process exited unexpectedly"


class BackendProcess:
    """Thread-safe. Calls run in order, and one is transferred while the previous one runs."""

    def __init__(self, backend: Backend) -> None:
        try:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Only the parent downloads weights, because it can report the download.
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "HF_HUB_OFFLINE": "1"},
            )
        except OSError as error:
            raise DeviceError(f"its process cannot start ({summarize_error(error)})") from error
        self._requests: SimpleQueue[Backend | _Request | None] = SimpleQueue()
        self._futures: SimpleQueue[Future[Any] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._finalizer = weakref.finalize(
            self, _kill_process, process, self._requests, self._futures
        )
        self._requests.put(backend)
        for target, arguments in (
            (_send_requests, (process.stdin, self._requests)),
            (_receive_replies, (process, self._futures)),
        ):
            threading.Thread(target=target, args=arguments, daemon=True).start()

    def call_method(self, name: str, *arguments: Any, timeout_seconds: float) -> Any:
        """Return the result of the backend's method `name`.

        Raises `CancelledError` after `close`. A `TagkinError` of the method is raised unchanged,
        and every other failure as a `DeviceError`.
        """
        future: Future[Any] = Future()
        with self._lock:
            if not self._finalizer.alive:
                raise CancelledError
            self._futures.put(future)
            self._requests.put((name, arguments))
        try:
            result = future.result(timeout_seconds)
        except TimeoutError:
            result = DeviceError(f"it did not respond within {timeout_seconds:g} seconds")
        if isinstance(result, Exception):
            raise result if self._finalizer.alive else CancelledError
        return result

    def close(self) -> None:
        """Kill the subprocess. Garbage collection and interpreter exit do the same."""
        with self._lock:
            self._finalizer()


def _kill_process(process: subprocess.Popen[bytes], *queues: SimpleQueue[Any]) -> None:
    process.kill()
    for queue in queues:
        queue.put(None)


def _send_requests(pipe: IO[bytes], requests: SimpleQueue[Any]) -> None:
    with suppress(OSError), pipe:  # `_receive_replies` reports that the process has exited.
        while (request := requests.get()) is not None:
            pickle.dump(request, pipe)
            pipe.flush()


def _receive_replies(
    process: subprocess.Popen[bytes], futures: SimpleQueue[Future[Any] | None]
) -> None:
    assert process.stdout is not None
    with process.stdout as pipe:
        while future := futures.get():
            try:
                future.set_result(pickle.load(pipe))
            except EOFError, OSError, pickle.UnpicklingError:
                future.set_result(DeviceError(_EXITED_REASON))
    process.wait()


def _serve_requests() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    # Move the pipes off the standard streams. Drivers print to standard output, and on Windows a
    # blocked read of standard input can block the loading of a DLL.
    request_pipe, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    backend = pickle.load(request_pipe)
    requests: SimpleQueue[_Request] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(request_pipe, requests), daemon=True).start()
    while True:
        name, arguments = requests.get()
        try:
            reply = getattr(backend, name)(*arguments)
        except (DeviceError, TagkinError) as error:
            reply = error
        except Exception as error:  # The runtimes' errors have no common base class.
            reply = DeviceError(summarize_error(error))
        pickle.dump(reply, replies)
        replies.flush()


def _read_requests(pipe: IO[bytes], requests: SimpleQueue[_Request]) -> None:
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)  # The parent has exited. The main thread may be blocked in a driver.


if __name__ == "__main__":
    _serve_requests()
