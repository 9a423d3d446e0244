"""The locations and digests of the built-in models' checkpoints."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tagkin.errors import ModelError, TagkinError, summarize_error
from tagkin.features.neural import hub
from tagkin.filesystem.atomic import write_atomically
from tagkin.filesystem.home import get_cache_directory
from tagkin.reporting import Reporter

WEIGHTS_FILENAME = "model.safetensors"
_DIGEST_LENGTH = 16


@dataclass(frozen=True)
class Checkpoint:
    """A model at a pinned Hugging Face Hub commit, or its local copy under TAGKIN_MODELS."""

    repo: str
    revision: str
    sha256: str
    files: tuple[str, ...]

    def get_digest(self) -> str:
        """Return the SHA-256 prefix of the weights in use, whether downloaded or local."""
        directory = self._find_local_directory()
        return (
            get_file_digest(directory / WEIGHTS_FILENAME)
            if directory
            else self.sha256[:_DIGEST_LENGTH]
        )

    def check_version(self, version: str) -> None:
        """Raise `ModelError` if `version` was derived from different weights."""
        if not version.endswith(self.get_digest()):
            raise ModelError(
                f"The weights of {self.repo} differ from those at the start of the run.",
                remedy="Give every machine of a cluster the same TAGKIN_MODELS, and run the "
                "command again.",
            )

    def resolve_directory(self, reporter: Reporter) -> Path:
        """Return the directory that contains `files`, downloading them if necessary."""
        if directory := self._find_local_directory():
            return directory
        remedy = (
            f"Check the connection and the disk, or set TAGKIN_MODELS to {self._describe_layout()}."
        )
        directory = hub.fetch_files(self.repo, self.revision, self.files, reporter, remedy=remedy)
        if get_file_digest(directory / WEIGHTS_FILENAME) != self.get_digest():
            raise ModelError(
                f"The download of {self.repo} is damaged.",
                remedy=f"Delete {(directory / WEIGHTS_FILENAME).resolve()} and run the command "
                "again.",
            )
        return directory

    @property
    def _name(self) -> str:
        return self.repo.partition("/")[2]

    def _describe_layout(self) -> str:
        files = ", ".join(self.files)
        return (
            f"a directory that contains {self._name}/ with {files} from huggingface.co/{self.repo}"
        )

    def _find_local_directory(self) -> Path | None:
        if not (models_directory := os.environ.get("TAGKIN_MODELS")):
            return None
        directory = Path(os.path.expanduser(models_directory), self._name).absolute()
        for name in self.files:
            if not os.path.isfile(directory / name):
                raise ModelError(
                    f"There is no {directory / name}.",
                    remedy=f"Set TAGKIN_MODELS to {self._describe_layout()}, or unset it to have "
                    "the model downloaded.",
                )
        return directory


SIGLIP2 = Checkpoint(
    repo="google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    sha256="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    files=("config.json", "tokenizer.json", WEIGHTS_FILENAME),
)
DINOV2 = Checkpoint(
    repo="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    files=("config.json", WEIGHTS_FILENAME),
)


def get_file_digest(path: Path) -> str:
    """Return a prefix of the file's SHA-256, cached by path, size and timestamps."""
    cache_directory = get_cache_directory("encoders")
    with translate_model_errors(path.parent):
        status = path.stat()
        file_revision = (path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        digest_path = (
            cache_directory / f"{hashlib.sha256(ascii(file_revision).encode()).hexdigest()}.digest"
        )
        if (
            digest_path.exists()
            and len(cached_digest := digest_path.read_bytes()) * 2 == _DIGEST_LENGTH
        ):
            return cached_digest.hex()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()[: _DIGEST_LENGTH // 2]
        with write_atomically(digest_path) as temporary_path:
            temporary_path.write_bytes(digest)
        return digest.hex()


@contextmanager
def translate_model_errors(directory: Path) -> Iterator[None]:
    """Convert exceptions in the block to a `ModelError` that names `directory`."""
    try:
        yield
    except TagkinError, MemoryError:
        raise
    # safetensors, tokenizers and ONNX Runtime raise errors that derive from `Exception` alone.
    except Exception as error:
        raise ModelError(
            f"Cannot read the model in {directory}: {summarize_error(error)}. Its files are "
            "damaged or belong to another model.",
            remedy="Download the model's files again.",
        ) from error
