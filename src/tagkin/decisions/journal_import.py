"""Copies the effects of applies and undos from the journal into the decision log."""

import os
from collections.abc import Iterator

from tagkin.catalog.decisions import Catalog, EntryKind, LogEntry
from tagkin.catalog.journal import Journal, LogEffect, Run, Write
from tagkin.decisions.tracker import UNREADABLE, FileTracker
from tagkin.filesystem.urls import is_url

FILES_SCOPE = "files"
"""The scope of the sources that read keywords from photo files and their sidecars."""


def import_journal(
    journal: Journal, catalog: Catalog, tracker: FileTracker, *, is_delayed: bool
) -> None:
    """Log every write and reversal that is not logged yet. The caller holds the journal's lock.

    With `is_delayed` the runs ended earlier, and their steps get the time at which each started.
    If the process dies between the two databases, the entries are logged twice, which is harmless.
    """
    for run in reversed(journal.list_runs()):
        if run.is_busy and is_url(run.location):
            continue  # A whole batch is in doubt, until the server's sink recovers the run.
        writes = journal.read_writes(run.id, only_unlogged=True)
        if run.is_busy and writes:
            writes.popitem()  # Recovery could not reach this file, so the write is still in doubt.
        if not writes:
            continue
        photos = [
            ((write.reversal or write).photo, write.identity or UNREADABLE)
            for write in writes.values()
        ]
        root = run.location or os.path.commonpath(os.path.dirname(path) for path, _ in photos)
        files = tracker.track_files(photos, root)
        entries = [
            entry
            for write, file in zip(writes.values(), files, strict=True)
            for entry in _create_entries(run, write, file)
        ]
        if entries:
            catalog.append_step(entries, run.time if is_delayed else None)
        journal.mark_logged(dict(zip(writes, files, strict=True)))
    journal.delete_empty_runs()


def _create_entries(run: Run, write: Write, file: int) -> Iterator[LogEntry]:
    template = LogEntry(
        EntryKind.WRITE,
        file,
        target=run.revision,
        scope=run.location if is_url(run.location) else FILES_SCOPE,
        in_sidecar=write.file != write.photo,
    )
    if write.reversal:
        effect = write.reversal.effect
        verdict_kind, suggestion_kind = EntryKind.REOPEN, EntryKind.WITHDRAW
    else:
        delta = write.keywords
        confirmed = [keyword for keyword in delta.was_unconfirmed if keyword not in delta.removed]
        effect = write.effect or LogEffect([*delta.added, *confirmed], delta.removed)
        verdict_kind, suggestion_kind = EntryKind.WRITE, EntryKind.SUGGEST
    for accepted, keywords in ((True, effect.accepted), (False, effect.rejected)):
        for keyword in keywords:
            yield template._replace(kind=verdict_kind, keyword=keyword, accepted=accepted)
    for keyword in effect.suggested:
        yield template._replace(kind=suggestion_kind, keyword=keyword)
