"""Reverts an apply: the previous bytes where possible, otherwise only its keywords."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple

from tagkin.apps.databases.unsaved_data import UnsavedDataCheck
from tagkin.apps.profiles import get_app_profile
from tagkin.apps.shot_reader import ReadErrors, read_shot
from tagkin.apps.sidecars import get_long_sidecar_path, get_short_sidecar_path
from tagkin.catalog.journal import Journal, LogEffect, Reversal, Run, Write
from tagkin.errors import InputError, UnreadablePhotoError, WriteSkippedError
from tagkin.keywords import fold_keyword
from tagkin.reporting import Reporter
from tagkin.sinks.results import (
    Change,
    FieldValue,
    Outcome,
    PastApply,
    Request,
    Skip,
    UndoPlan,
    skip_on_error,
    summarize_run,
)
from tagkin.sinks.sidecars.apply import write_draft
from tagkin.sinks.sidecars.drafts import Draft, create_draft, read_document
from tagkin.sinks.sidecars.file_replacement import (
    FILE_CHANGED_MESSAGE,
    FileRevision,
    check_writable,
    hash_file,
    read_revision,
    remove_temporary_files,
    replace_file,
)
from tagkin.sinks.sidecars.keyword_edit import compute_edit
from tagkin.sinks.sidecars.locator import LocatedWrite, WriteLocator
from tagkin.sinks.sidecars.targets import ShotFinder

# FAT and some network drives round file times to this.
_CLOCK_RESOLUTION_SECONDS = 2.0
_EDITED_WARNING = "it was changed after the apply, so only these keywords are reverted"
_REPLACED_MESSAGE = (
    "another photo has this name now, or its picture was edited; if the written one was moved, "
    "undo in its new directory"
)
_UNVERIFIED_MESSAGE = (
    "it was changed after the apply, and its photo is missing or cannot be identified; "
    "change the keywords in your app"
)


class _Revert(NamedTuple):
    """How to revert one write to a file that has `revision` and `file_hash`.

    `change` is None if nothing needs reverting. `draft` is None if the bytes can be restored.
    """

    revision: FileRevision | None
    file_hash: str | None
    change: Change | None = None
    draft: Draft | None = None


def list_applies(locator: WriteLocator, journal: Journal) -> list[PastApply]:
    """Return the runs that have writes in the locator's directory, latest first."""
    return [
        summarize_run(run, [write for write, _ in writes.values()])
        for run, writes in _iter_runs(locator, journal, None)
    ]


def plan_undo(locator: WriteLocator, journal: Journal, run_id: int | None) -> UndoPlan:
    """Preview reverting the run `run_id`, or the latest that wrote in the locator's directory."""
    for run, writes in _iter_runs(locator, journal, run_id):
        changes: list[Change] = []
        skipped: list[Skip] = []
        written_files = {write.file for write, _ in writes.values()}
        check = UnsavedDataCheck(get_app_profile(run.app), locator.directory)
        for located in writes.values():
            with skip_on_error(located.write.file, skipped):
                changes += filter(
                    None, [_plan_revert(located, run.app, locator.directory, check).change]
                )
                skipped += _find_propagated_keywords(located.write, run, written_files)
        # The writes that an earlier undo could not revert must not block older runs.
        if changes or run_id or not run.is_undone:
            skips = tuple(dict.fromkeys(skipped))
            return UndoPlan(locator.directory, run.id, run.time, tuple(changes), skips, run.app)
    if run_id is not None:
        raise InputError(
            f"Apply {run_id} has nothing to undo in {locator.directory}.",
            remedy="Choose an apply from `tagkin undo --list`.",
        )
    return UndoPlan(locator.directory)


def apply_undo(
    plan: UndoPlan, locator: WriteLocator, journal: Journal, reporter: Reporter
) -> Outcome:
    """Revert the planned run. The writes that cannot be reverted now stay in the journal."""
    previewed = {change.file: change for change in plan.changes}
    reverted: list[Change] = []
    skipped: list[Skip] = []
    for run, writes in _iter_runs(locator, journal, plan.run) if plan.run else ():
        written_files = {write.file for write, _ in writes.values()}
        check = UnsavedDataCheck(get_app_profile(run.app), locator.directory)
        remove_temporary_files(written_files)
        journal.resume_run(run.id)
        read_keywords = _create_keyword_reader(run.app)
        with reporter.progress("Undoing", len(writes)) as advance:
            for write_id, located in reversed(writes.items()):
                write = located.write
                with skip_on_error(write.file, skipped):
                    revert = _plan_revert(located, run.app, locator.directory, check)
                    if revert.change and not revert.change.is_subset_of(previewed.get(write.file)):
                        raise WriteSkippedError(FILE_CHANGED_MESSAGE)
                    effect = _get_log_effect(revert.change, read_keywords(write.photo))
                    _journal_and_revert(write_id, write, revert, effect, journal)
                    reverted += filter(None, [revert.change])
                    skipped += _find_propagated_keywords(write, run, written_files)
                advance(1)
        journal.finish_run(run.id, is_undone=True)
    return Outcome(tuple(reversed(reverted)), tuple(dict.fromkeys(reversed(skipped))))


def _iter_runs(
    locator: WriteLocator, journal: Journal, run_id: int | None
) -> Iterator[tuple[Run, dict[int, LocatedWrite]]]:
    for run in journal.list_runs():
        if run_id in (None, run.id) and (
            writes := locator.locate_writes(journal.read_writes(run.id))
        ):
            yield run, writes


def _plan_revert(
    located: LocatedWrite, app: str, directory: str, check: UnsavedDataCheck
) -> _Revert:
    write, identity = located
    if identity and write.identity and identity != write.identity:
        raise WriteSkippedError(_REPLACED_MESSAGE)
    revert = _Revert(read_revision(write.file), hash_file(write.file))
    # A deleted sidecar that we created needs no revert, unless it was moved with its photo.
    if revert.file_hash is None and (write.old_hash or not os.path.exists(write.photo)):
        raise WriteSkippedError("it is no longer there; if it was moved, undo in its new directory")
    if revert.file_hash == write.old_hash:
        return revert
    check_writable(write.file, directory)
    added, removed, was_unconfirmed, kept = map(tuple, write.keywords[:4])
    is_as_written = revert.file_hash == write.new_hash
    if not (is_as_written or (identity and write.identity)):
        raise WriteSkippedError(_UNVERIFIED_MESSAGE)
    document = read_document(write.photo, write.file, app)
    # The app rereads a file that changes, but not one that is deleted.
    if document.root is not None and not (is_as_written and write.old_hash is None):
        is_embedded = write.file == write.photo
        check.check_write(write.photo, document.root, (*added, *removed), is_embedded=is_embedded)
    if is_as_written:
        change = Change(
            write.photo,
            write.file,
            added=removed,
            removed=added,
            unconfirmed=was_unconfirmed,
            copied=tuple(starmap(FieldValue, write.keywords.dropped)),
            dropped=tuple(starmap(FieldValue, write.keywords.copied)),
        )
        return revert._replace(change=change)
    request = Request(
        add=tuple(keyword for keyword in removed if keyword not in was_unconfirmed),
        suggest=tuple(keyword for keyword in removed if keyword in was_unconfirmed),
        remove=added,
        unconfirm=was_unconfirmed,
        keep=kept,
    )
    edit = compute_edit(request, document.metadata)
    # Giving a sidecar keyword fields again would hide the keywords that are in the photo now.
    if not edit or (write.file != write.photo and not document.metadata.has_keyword_fields):
        return revert
    draft = create_draft(document, edit)
    return revert._replace(change=replace(draft.change, warning=_EDITED_WARNING), draft=draft)


def _create_keyword_reader(app: str) -> Callable[[str], set[str] | None]:
    """Return a function that gives a photo's folded keywords from before its first revert."""
    shots = ShotFinder()
    keywords_by_shot: dict[str, set[str]] = {}

    def read_keywords(photo: str) -> set[str] | None:
        with suppress(OSError, InputError):
            shot, _ = shots.find_shot(photo)
            if shot[0].path not in keywords_by_shot:
                keywords = read_shot(shot, app, ReadErrors()).keywords
                keywords_by_shot[shot[0].path] = set(map(fold_keyword, keywords))
            return keywords_by_shot[shot[0].path]
        return None

    return read_keywords


def _get_log_effect(change: Change | None, present: set[str] | None) -> LogEffect:
    """Return what reverting by `change` reopens, on a photo with the `present` keywords.

    A write that the user has overridden in another of the photo's files stays closed.
    """
    if change is None:
        return LogEffect()
    accepted = [*change.removed, *(k for k in change.unconfirmed if k not in change.added)]
    rejected = list(change.added)
    if present is not None:
        accepted = [keyword for keyword in accepted if fold_keyword(keyword) in present]
        rejected = [keyword for keyword in rejected if fold_keyword(keyword) not in present]
    return LogEffect(accepted, rejected, change.removed)


def _journal_and_revert(
    write_id: int, write: Write, revert: _Revert, effect: LogEffect, journal: Journal
) -> None:
    journal.set_reversal(write_id, Reversal(write.photo, write.file, revert.file_hash, effect))
    try:
        if revert.draft:
            write_draft(revert.draft, write.identity)
        elif revert.change:
            _restore_bytes(write_id, write, revert.revision, journal)
    except OSError, InputError, UnreadablePhotoError:
        journal.set_reversal(write_id, None)
        raise


def _restore_bytes(
    write_id: int, write: Write, revision: FileRevision | None, journal: Journal
) -> None:
    if write.old_hash is None:
        if read_revision(write.file) != revision:
            raise WriteSkippedError(FILE_CHANGED_MESSAGE)
        os.unlink(write.file)
        return
    splices = journal.read_splices(write_id)
    with replace_file(write.file, revision, splices, photo=write.photo) as temporary_path:
        if hash_file(temporary_path) != write.old_hash:
            raise WriteSkippedError("the journal's record of it is damaged; edit it in your app")
        # A photo gets its old mtime back. A sidecar needs a new one, or apps miss the change.
        if write.file == write.photo and write.mtime_ns is not None:
            os.utime(temporary_path, ns=(write.mtime_ns, write.mtime_ns))


def _find_propagated_keywords(write: Write, run: Run, written_files: set[str]) -> Iterator[Skip]:
    """Yield the photo's other files into which an app has copied the keywords of `write`."""
    sidecars = get_long_sidecar_path(write.photo), get_short_sidecar_path(write.photo)
    for path in {write.photo, *sidecars} - written_files:
        with suppress(OSError, InputError, UnreadablePhotoError):
            stat = os.stat(path)
            if max(stat.st_mtime, stat.st_ctime) < run.time - _CLOCK_RESOLUTION_SECONDS:
                continue
            present = set(
                map(fold_keyword, read_document(write.photo, path, run.app).metadata.keywords)
            )
            if copied := [word for word in write.keywords.added if fold_keyword(word) in present]:
                names = ", ".join(map(repr, copied))
                yield Skip(
                    path,
                    f"it also has {names}, which this apply did not write there; "
                    "remove that in your app",
                )
