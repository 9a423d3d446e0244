from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from tagkin.reporting import Reporter
from tests.features.neural.tiny_models import write_dinov2, write_siglip


class ModelDirectories(NamedTuple):
    siglip: Path
    dinov2: Path


@pytest.fixture
def models(tmp_path, monkeypatch):
    """Tiny random checkpoints of both built-in models, under TAGKIN_MODELS."""
    directory = tmp_path / "models"
    directories = ModelDirectories(
        directory / "siglip2-base-patch16-224", directory / "dinov2-small"
    )
    write_siglip(directories.siglip)
    write_dinov2(directories.dinov2)
    monkeypatch.setenv("TAGKIN_MODELS", str(directory))
    return directories


@pytest.fixture
def images():
    """Three smooth images of different shapes."""
    rng = np.random.default_rng(0)
    thumbnails = [Image.fromarray(rng.integers(0, 256, (3, 4, 3), np.uint8)) for _ in range(3)]
    return [
        c.resize(s) for c, s in zip(thumbnails, [(300, 200), (90, 260), (224, 224)], strict=True)
    ]


class RecordingReporter(Reporter):
    def __init__(self):
        self.events = []

    def note(self, text):
        self.events.append(text)

    def progress(self, task, total=None):
        self.events.append(task)
        return super().progress(task, total)


@pytest.fixture
def recorder():
    """A reporter that records its notes and task names, in order."""
    return RecordingReporter()
