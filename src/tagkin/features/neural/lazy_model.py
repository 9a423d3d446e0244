"""Thread-safe lazy loading of an encoder's model."""

import threading
from abc import ABC, abstractmethod
from typing import Any

from tagkin.reporting import Reporter


class LazyModel[Model](ABC):
    """Caches the result of `_create_model` and omits it from pickles, so workers load their own."""

    def __init__(self) -> None:
        self._loaded_model: Model | None = None
        self._load_lock = threading.Lock()

    def load_model(self, reporter: Reporter) -> None:
        """Download, build and load the model. Idempotent."""
        self._get_loaded_model(reporter)

    def _get_loaded_model(self, reporter: Reporter | None = None) -> Model:
        with self._load_lock:
            if self._loaded_model is None:
                self._loaded_model = self._create_model(reporter or Reporter())
            return self._loaded_model

    @abstractmethod
    def _create_model(self, reporter: Reporter) -> Model: ...

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loaded_model": None, "_load_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _load_lock=threading.Lock())
