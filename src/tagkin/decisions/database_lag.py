"""Accounts for the delay between a write to the files and its import into an app's database.

A write is in transit until the database is seen to agree with it, which an `IMPORT` entry records.
Until then the files say whether the photo has the keyword, and afterwards the database does.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tagkin.catalog.decisions import EntryKind, LogEntry
from tagkin.decisions.journal_import import FILES_SCOPE
from tagkin.keywords import fold_keyword
from tagkin.keywords.lists import find_spellings, rejoin_split_keywords
from tagkin.photo import Photo


class Reconciliation(NamedTuple):
    """A photo and its log entries, as if the writes had gone to the database."""

    photo: Photo
    entries: list[LogEntry]
    observations: list[LogEntry]
    """The new `IMPORT` entries."""


def reconcile_writes(
    photo: Photo, entries: Sequence[LogEntry], scope: str, revision: int, separator: str | None
) -> Reconciliation:
    """Overlay the writes in transit on `photo`, which the database `scope` had at `revision`.

    `separator` is the character at which the database's app splits a keyword.
    """
    if (in_files := photo.in_files) is None:
        return Reconciliation(photo, list(entries), [])
    photo = photo.in_database or photo
    writes = {fold_keyword(e.keyword): e for e in entries if _is_write(e) and e.step <= revision}
    written = [write.keyword for write in writes.values()]
    keywords = list(rejoin_split_keywords(photo.keywords, written, in_files.keywords, separator))
    unconfirmed = set(photo.unconfirmed)
    own_entries = [entry for entry in entries if entry.scope == scope]
    imports = {(e.target, e.keyword) for e in own_entries if e.kind is EntryKind.IMPORT}
    dismissed = {fold_keyword(e.keyword) for e in own_entries if e.kind is EntryKind.DISMISS}
    suggested = {fold_keyword(e.keyword) for e in entries if e.kind is EntryKind.SUGGEST}
    observations, replacements = [], dict[LogEntry, LogEntry | None]()
    stored_keywords = tuple(keywords)
    for key, write in writes.items():
        in_database = _find_written(write, stored_keywords, writes)
        is_addition = _is_addition(write)
        is_imported = (write.step, write.keyword) in imports
        if not is_imported and bool(in_database) == is_addition:
            is_imported = True
            observations.append(
                write._replace(kind=EntryKind.IMPORT, target=write.step, scope=scope)
            )
        if is_imported:
            # The user can now remove the keyword in the app, without any change to a sidecar.
            replacements[write] = write._replace(
                scope=scope, in_sidecar=write.in_sidecar and not is_addition
            )
        elif write.kind is EntryKind.WITHDRAW and key in suggested:
            # The app keeps an undone suggestion, and may save it to the files without its mark.
            replacements[write] = None
            unconfirmed.update(in_database)
        elif write.kind is EntryKind.SUGGEST and key in dismissed:
            continue
        elif bool(spellings := _find_written(write, in_files.keywords, writes)) != is_addition:
            # The files were edited after the write, which counts as it does for a directory.
            replacements[write] = write._replace(scope=scope)
            unconfirmed.update(in_database if key in suggested else ())
        elif is_addition:
            keywords += spellings
            unconfirmed.update(set(spellings).intersection(in_files.unconfirmed))
        else:
            keywords = [keyword for keyword in keywords if keyword not in in_database]
    return Reconciliation(
        replace(
            photo,
            keywords=tuple(dict.fromkeys(keywords)),
            unconfirmed=tuple(k for k in dict.fromkeys(keywords) if k in unconfirmed),
            in_database=photo,
        ),
        [replaced for entry in entries if (replaced := replacements.get(entry, entry))],
        observations,
    )


def _is_write(entry: LogEntry) -> bool:
    """Return whether `entry` says that the files have gained or lost its keyword."""
    # An undo that removes a keyword also logs `WITHDRAW`, so only a restoring `REOPEN` counts.
    return entry.scope == FILES_SCOPE and (
        entry.kind in (EntryKind.WRITE, EntryKind.SUGGEST, EntryKind.WITHDRAW)
        or (entry.kind is EntryKind.REOPEN and not entry.accepted)
    )


def _is_addition(write: LogEntry) -> bool:
    return write.accepted if write.kind is EntryKind.WRITE else write.kind is not EntryKind.WITHDRAW


def _find_written(
    write: LogEntry, keywords: Sequence[str], writes: dict[str, LogEntry]
) -> list[str]:
    """Return the spellings of the written keyword, except those that another write is about."""
    return [
        spelling
        for spelling in find_spellings(write.keyword, keywords)
        if writes.get(fold_keyword(spelling), write) is write
    ]
