"""SigLIP 2's text encoder, which shares its vector space with the `siglip2` image encoder."""

import os
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagkin.features.neural.checkpoints import SIGLIP2, translate_model_errors
from tagkin.features.neural.lazy_model import LazyModel
from tagkin.features.neural.runtime import PIPELINE_VERSION, Session, load_graph
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Of four templates, this one ranks the Corel5k training photos best.
PROMPT_TEMPLATE = "a photo of a {}."
_PAD_TOKEN_ID = 0
# Far more than fits in 64 tokens; bounds the cost of tokenizing a very long input.
_MAX_CHARACTERS = 2000


def build_prompt(text: str) -> str:
    """Return the prompt in lower case, which the model expects and the tokenizer does not apply."""
    words = " ".join(text[:_MAX_CHARACTERS].split()).lower()
    # Undecodable file names contain lone surrogates, which the tokenizer rejects.
    return PROMPT_TEMPLATE.format(
        unicodedata.normalize("NFC", words).encode(errors="replace").decode()
    )


class _TextTower:
    """Runs on the CPU. The 256,000 token embeddings stay on disk, and are read by row."""

    def __init__(self, directory: Path, session: Session) -> None:
        from tokenizers import Tokenizer

        from tagkin.features.neural.towers import Weights

        self._directory = directory
        self._session = session
        self._weights = Weights(directory, "text_model.")
        self.width = session.input_shape[1]
        tokenizer: Any = Tokenizer.from_file(os.fspath(directory / "tokenizer.json"))
        # tokenizers 1.0 requires `compile`; transformers (extra `torch`) pins an older release.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def tokenize_text(self, text: str) -> list[int]:
        """Return the IDs of the prompt, EOS and padding. The last position is pooled, unmasked."""
        length = self._session.input_shape[0]
        encoding = self._tokenizer.encode(build_prompt(text))
        *token_ids, eos_id = encoding.ids[: sum(encoding.attention_mask)]
        return [*token_ids[: length - 1], eos_id, *[_PAD_TOKEN_ID] * length][:length]

    def compute_unit_vector(self, text: str) -> NDArray[np.float32]:
        with translate_model_errors(self._directory):
            rows = self._weights.read_rows(
                "embeddings.token_embedding.weight", self.tokenize_text(text)
            )
        return self._session.compute_unit_vector(rows)


class SiglipTextEncoder(LazyModel[_TextTower]):
    """Embeds keywords or phrases in any language."""

    @cached_property
    def version(self) -> str:
        """The cache key of its vectors."""
        return f"siglip2-text-{PIPELINE_VERSION}-{SIGLIP2.get_digest()}"

    def encode_texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Map bare keywords or phrases to `(n_texts, 768)` unit vectors, on all cores."""
        import numpy as np
        from joblib import cpu_count

        tower = self._get_loaded_model()
        with ThreadPoolExecutor(cpu_count()) as executor:
            vectors = list(executor.map(tower.compute_unit_vector, texts))
        return np.array(vectors, np.float32).reshape(len(texts), tower.width)

    def _create_model(self, reporter: Reporter) -> _TextTower:
        SIGLIP2.check_version(self.version)
        session = load_graph(self.version, SIGLIP2, _build_text_graph, reporter)
        directory = SIGLIP2.resolve_directory(reporter)
        with translate_model_errors(directory):
            return _TextTower(directory, session)


def _build_text_graph(directory: Path) -> bytes:
    import numpy as np

    from tagkin.features.neural.towers import read_siglip_text_tower
    from tagkin.features.neural.transformer import build_graph

    return build_graph(read_siglip_text_tower(directory), np.float32)
