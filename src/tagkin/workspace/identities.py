"""Fingerprints files for decision tracking and for the sinks."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from tagkin.apps.immich.addresses import get_asset_identity
from tagkin.catalog.features import FeatureStore
from tagkin.decisions.tracker import UNREADABLE
from tagkin.filesystem.urls import is_asset_key
from tagkin.reporting import Reporter
from tagkin.workspace.scanner import Scanner


class _ProgressOnlyReporter(Reporter):
    """A photo without a fingerprint still gets its sidecar, so it is not reported as skipped."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def skipped(self, path: str, reason: str) -> None:
        pass

    def progress(  # type: ignore[override]
        self, task: str, total: int | None = None
    ) -> AbstractContextManager[Callable[[int], None]]:
        return self._reporter.progress(task, total)


def get_identities(store: FeatureStore, reporter: Reporter, paths: Iterable[str]) -> dict[str, str]:
    """Return each path's identity. Only files without a current record in `store` are read."""
    paths = list(paths)
    assets = {key: get_asset_identity(key) for key in paths if is_asset_key(key)}
    if not (paths := [path for path in paths if path not in assets]):
        return assets
    records = Scanner(store, _ProgressOnlyReporter(reporter), None).scan(paths, ()).records
    return assets | {
        path: records[path].identity if path in records else UNREADABLE for path in paths
    }
