"""The saved model file. It uses safetensors, so loading executes no code."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from tagkin.catalog.results import Arrays
from tagkin.errors import ModelError
from tagkin.filesystem.output_paths import write_output

FORMAT_VERSION = 2
_METADATA_KEY = "tagkin_model"


@dataclass(frozen=True)
class ModelFile:
    """The contents of a saved model.

    `features` maps each feature name to the extractor version used in training. `directory_hashes`
    identifies the training directories, to detect new shoots: by their absolute paths in format 1,
    and by their paths within the library in format 2.
    """

    keywords: list[str]
    features: dict[str, str]
    directory_hashes: list[str]
    arrays: Arrays


def is_model_file(path: Path) -> bool:
    """Return whether the file starts with a saved model's header, regardless of its name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(23)[7:] == b'\0{"__metadata__"'


def write_model(path: Path, model: ModelFile) -> None:
    """Write `model` to `path` atomically."""
    import numpy as np
    from safetensors.numpy import save

    arrays = {name: np.asarray(array, order="C") for name, array in model.arrays.items()}
    header = {
        "format": FORMAT_VERSION,
        "keywords": model.keywords,
        "features": model.features,
        "folders": model.directory_hashes,
        "checksum": _compute_checksum(model.keywords, arrays),
    }
    with write_output(path) as temporary_path:
        temporary_path.write_bytes(save(arrays, {_METADATA_KEY: json.dumps(header)}))


def read_model(path: Path) -> ModelFile:
    """Read `path` and verify its format version and checksum, or raise `ModelError`."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_METADATA_KEY])
            if header["format"] > FORMAT_VERSION:
                raise ModelError(
                    f"{path} was saved by a newer tagkin (format {header['format']}; this one "
                    f"reads up to {FORMAT_VERSION}).",
                    remedy="Upgrade tagkin.",
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["checksum"] != _compute_checksum(header["keywords"], arrays):
            raise ValueError("wrong checksum")
        features = {str(name): str(version) for name, version in header["features"].items()}
        keywords, directory_hashes = (
            list(map(str, header[name])) for name in ("keywords", "folders")
        )
        return ModelFile(keywords, features, directory_hashes, arrays)
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"{path} is damaged, or no tagkin model ({error}).",
            remedy="Save the model again with `tagkin learn`.",
        ) from error


def _compute_checksum(keywords: list[str], arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(keywords).encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()
