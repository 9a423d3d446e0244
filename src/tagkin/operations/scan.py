"""The `scan` command: computes and stores feature vectors."""

from dataclasses import dataclass

from tagkin.workspace.workspace import Workspace


@dataclass(frozen=True)
class ScanSummary:
    """The result of a scan.

    `n_photos` photos have features, of which `n_computed` were computed by this scan. `skipped`
    maps the path of each unreadable photo to the reason.
    """

    n_photos: int
    n_computed: int
    skipped: dict[str, str]


def scan_photos(workspace: Workspace) -> ScanSummary:
    """Compute and store the feature vectors that the feature store lacks."""
    scan = workspace.scan_changed()
    return ScanSummary(scan.n_photos, scan.n_computed, scan.skipped)
