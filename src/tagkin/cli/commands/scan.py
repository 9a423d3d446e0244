"""`tagkin scan`."""

from typing import TYPE_CHECKING

from tagkin.cli.options import inject_library
from tagkin.cli.output import format_count

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library(reading=False, cluster=True)
def run_command(library: Library) -> None:
    """Compute and cache features. Other commands scan as needed."""
    summary = library.scan()
    print(
        f"{format_count(summary.n_photos, 'photo')}: {summary.n_computed:,} computed, "
        f"{summary.n_photos - summary.n_computed:,} already known, "
        f"{len(summary.skipped):,} skipped."
    )
