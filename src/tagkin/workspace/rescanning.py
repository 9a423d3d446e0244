"""Repeats a scan within one process, as `watch` and the review app do."""

from collections.abc import Sequence

from tagkin.catalog.features import FileRecord
from tagkin.features.extractor import Extractor
from tagkin.sources.protocol import PhotoReader
from tagkin.workspace.scanner import Scanner, ScanResult


class RescanCache:
    """Keeps the latest scan's records, so that unchanged photos need no feature store query."""

    def __init__(self) -> None:
        self._versions: list[str] = []
        self._records: dict[str, FileRecord] = {}

    def scan(
        self,
        scanner: Scanner,
        keys: Sequence[str],
        extractors: Sequence[Extractor],
        reader: PhotoReader,
    ) -> ScanResult:
        """Return the result of `Scanner.scan`. Each photo's revision is still checked."""
        versions = [extractor.version for extractor in extractors]
        unchanged = {}
        if self._records and versions == self._versions:
            unchanged = {
                key: record
                for key, revision in zip(keys, reader.get_revisions(keys), strict=True)
                if (record := self._records.get(key)) and record.revision == revision
            }
        scan = scanner.scan([key for key in keys if key not in unchanged], extractors, reader)
        scan.records |= unchanged
        if extractors:
            self._versions, self._records = versions, scan.records
        return scan
