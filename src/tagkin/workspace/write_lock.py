"""Serializes applies and undos, and keeps the decision log in step with the journal."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tagkin.catalog.stores import Stores
from tagkin.decisions.journal_import import import_journal
from tagkin.decisions.store import DecisionStore
from tagkin.errors import StorageError
from tagkin.filesystem.urls import is_url
from tagkin.reporting import Reporter


@contextmanager
def acquire_write_lock(
    stores: Stores, decisions: DecisionStore, reporter: Reporter, *, will_write: bool
) -> Iterator[None]:
    """Hold the journal's lock. The log has every journaled write before and after the block."""
    message = "Waiting for another apply or undo to finish."
    with stores.journal.acquire_lock(lambda: reporter.note(message)):
        _import_journal(stores, decisions, is_delayed=True)
        stores.catalog.set_journal_ahead(will_write)
        try:
            yield
        except BaseException:
            with suppress(StorageError):  # On a full disk, the next command does this.
                _import_journal(stores, decisions, is_delayed=False)
            raise
        _import_journal(stores, decisions, is_delayed=False)


def catch_up_with_journal(stores: Stores, decisions: DecisionStore) -> None:
    """Log the writes of a killed run or of journal format 1, unless a run is in progress."""
    if stores.catalog.is_journal_ahead():
        with stores.journal.acquire_lock(None) as is_locked:
            if is_locked:
                _import_journal(stores, decisions, is_delayed=True)


def _import_journal(stores: Stores, decisions: DecisionStore, *, is_delayed: bool) -> None:
    # A server's sink recovers its own runs, so that no other command sends the API key there.
    runs = stores.journal.list_runs()
    if busy_runs := [run for run in runs if run.is_busy and not is_url(run.location)]:
        from tagkin.sinks.sidecars.recovery import recover_run

        for run in busy_runs:
            recover_run(stores.journal, run.id)
    import_journal(stores.journal, stores.catalog, decisions.tracker, is_delayed=is_delayed)
    decisions.update()
    _locate_format_1_files(stores, decisions)
    stores.catalog.set_journal_ahead(False)


def _locate_format_1_files(stores: Stores, decisions: DecisionStore) -> None:
    """Give each decision of catalog format 1 to the oldest scanned copy of its photo."""
    oldest: dict[str, tuple[int, str]] = {}
    for path, identity in stores.features.find_paths(decisions.tracker.list_unlocated_files()):
        with suppress(OSError):
            candidate = os.stat(path).st_ctime_ns, path
            oldest[identity] = min(candidate, oldest.get(identity, candidate))
    decisions.tracker.track_files([(path, identity) for identity, (_, path) in oldest.items()], "")
