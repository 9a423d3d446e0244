"""Creates and caches a workspace's extractors, codebook and keyword text vectors."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from tagkin.catalog.features import FeatureStore
from tagkin.catalog.results import get_result_path, load_arrays, save_arrays
from tagkin.errors import UnreadablePhotoError
from tagkin.features import DEFAULT_TEXT_FEATURE, create_extractor, needs_codebook
from tagkin.features.extractor import Extractor, TextEncoder
from tagkin.filesystem.home import get_cache_directory
from tagkin.keywords import get_leaf
from tagkin.reporting import Reporter
from tagkin.sources.file_reader import LOCAL_FILES
from tagkin.sources.protocol import PhotoReader
from tagkin.workspace.scanner import Scanner

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_CODEBOOK_SAMPLE_SIZE = 400
_CODEBOOK_CACHE_KEY = "1"
_CODEBOOK_IMAGE_SIZE = 224
_TEXT_BATCH_SIZE = 64


class ExtractorPool:
    """Shared by a library and its target photos, so that their vectors are comparable."""

    def __init__(
        self, store: FeatureStore, reporter: Reporter, *, device: str, cluster: str | None
    ) -> None:
        self.store = store
        self.scanner = Scanner(self.store, reporter, cluster)
        self.codebook: NDArray[np.float32] | None = None
        self._reporter = reporter
        self._device = device
        self._cluster = cluster
        self._extractors: dict[str, Extractor] = {}

    def clone_for_thread(self, store: FeatureStore, reporter: Reporter) -> ExtractorPool:
        """Return a pool with the same settings that uses `store` and `reporter`."""
        return ExtractorPool(store, reporter, device=self._device, cluster=self._cluster)

    def get_extractor(
        self, name: str, keys: Sequence[str] = (), reader: PhotoReader = LOCAL_FILES
    ) -> Extractor:
        """Return the extractor of `name`. A missing codebook is learned from the photos `keys`."""
        if name not in self._extractors:
            if needs_codebook(name) and self.codebook is None:
                self.codebook = self._load_or_learn_codebook(keys, reader)
            self._extractors[name] = create_extractor(
                name, device=self._device, codebook=self.codebook
            )
        return self._extractors[name]

    @cached_property
    def text_encoder(self) -> TextEncoder:
        """The text encoder of `DEFAULT_TEXT_FEATURE`, which loads its model on first use."""
        encoder = self.get_extractor(DEFAULT_TEXT_FEATURE).get_text_encoder()
        assert encoder is not None
        return encoder

    def encode_keywords(self, keywords: Sequence[str]) -> NDArray[np.float32]:
        """Return the text vector of each keyword's leaf, cached in the feature store."""
        encoder = self.text_encoder
        # Arguments that the locale cannot decode contain surrogates, which SQLite rejects.
        names = [get_leaf(keyword).encode(errors="replace").decode() for keyword in keywords]
        with suppress(KeyError):
            return self.store.get_vectors(encoder.version, names)
        uncached_names = sorted(set(names) - self.store.find_stored_keys(encoder.version, names))
        encoder.load_model(self._reporter)
        with self._reporter.progress("Reading keyword names", len(uncached_names)) as advance:
            for start in range(0, len(uncached_names), _TEXT_BATCH_SIZE):
                batch = uncached_names[start : start + _TEXT_BATCH_SIZE]
                vectors = zip(batch, encoder.encode_texts(batch), strict=True)
                self.store.put_vectors((encoder.version, name, vector) for name, vector in vectors)
                advance(len(batch))
        return self.store.get_vectors(encoder.version, names)

    def _load_or_learn_codebook(
        self, keys: Sequence[str], reader: PhotoReader
    ) -> NDArray[np.float32]:
        from tagkin.features.bovw import BagOfVisualWords, learn_codebook

        # Sorting by hash gives a random sample that is independent of file names and order.
        records = self.scanner.scan(keys, (), reader).records
        sample = sorted((record.appearance, key) for key, record in records.items())
        sample = sample[:_CODEBOOK_SAMPLE_SIZE]
        appearances = [appearance for appearance, _ in sample]

        # Reuse a codebook that has cached vectors for most of the sample, so that a library that
        # grew, moved or is listed in another table is not extracted again.
        for codebook_path in sorted(get_cache_directory("results").glob("codebook-*.npz")):
            if stored := load_arrays(codebook_path, _CODEBOOK_CACHE_KEY):
                version = BagOfVisualWords(stored["codebook"]).version
                cached_keys = self.store.find_stored_keys(version, appearances)
                if 2 * len(cached_keys) > len(sample):
                    return stored["codebook"]

        images = []
        with self._reporter.progress("Learning visual words"):
            for _, key in sample:
                with suppress(UnreadablePhotoError):  # The subsequent scan reports it.
                    images.append(reader.read_image(key, _CODEBOOK_IMAGE_SIZE))
            codebook = learn_codebook(images)
        codebook_path = get_result_path("codebook", appearances[0])
        save_arrays(codebook_path, _CODEBOOK_CACHE_KEY, {"codebook": codebook})
        return codebook
