"""Previews and writes the file changes that requests need."""

import errno
import hashlib
import os
from collections import Counter
from collections.abc import Mapping, Sequence

from tagkin.catalog.journal import Journal, LogEffect, Write
from tagkin.decisions.tracker import Identify
from tagkin.errors import InputError, StorageError, UnreadablePhotoError, WriteSkippedError
from tagkin.filesystem.splices import invert_splices, iter_spliced_blocks
from tagkin.images import compute_fingerprint
from tagkin.reporting import Reporter
from tagkin.sinks.results import Change, Outcome, Plan, Request, Skip, skip_on_error
from tagkin.sinks.sidecars.drafts import Draft, read_document
from tagkin.sinks.sidecars.file_replacement import (
    FILE_CHANGED_MESSAGE,
    hash_file,
    open_original,
    replace_file,
)
from tagkin.sinks.sidecars.keyword_edit import verify_edit
from tagkin.sinks.sidecars.planner import ShotPlanner
from tagkin.sinks.sidecars.targets import ShotFinder

_DISK_FULL_ERRORS = (errno.ENOSPC, getattr(errno, "EDQUOT", errno.ENOSPC))
_REPLACED_MESSAGE = "it is not the picture that was previewed; preview again"


def plan_changes(
    planner: ShotPlanner, requests: Mapping[str, Request], reporter: Reporter
) -> tuple[list[Change], list[Skip]]:
    """Return the changes that `requests` need, and the files that cannot be changed."""
    changes: list[Change] = []
    skipped: list[Skip] = []
    shots = ShotFinder()
    with reporter.progress("Preparing changes", len(requests)) as advance:
        for photo, request in requests.items():
            with skip_on_error(photo, skipped):
                drafts = planner.create_drafts(*shots.find_shot(photo), request, skipped)
                changes += [draft.change for draft in drafts]
            advance(1)
    # Through links, two photos can lead to one file. Neither is written then.
    real_paths = {change.file: os.path.realpath(change.file) for change in changes}
    change_counts = Counter(real_paths[change.file] for change in changes)
    conflicts = {path for path, real_path in real_paths.items() if change_counts[real_path] > 1}
    reason = "a link makes it another photo's file too; remove the link"
    skipped += [Skip(path, reason) for path in sorted(conflicts)]
    return [change for change in changes if change.file not in conflicts], skipped


def apply_plan(
    planner: ShotPlanner, plan: Plan, journal: Journal, identify: Identify, reporter: Reporter
) -> Outcome:
    """Write `plan`. Each file is drafted again, so that edits made since the preview are kept."""
    previewed = {change.file: change for change in plan.changes}
    written: list[Change] = []
    skipped = list(plan.skipped)
    shots = ShotFinder()

    def write_shot(photo: str, request: Request) -> None:
        previous_skip_count = len(skipped)
        drafts = planner.create_drafts(*shots.find_shot(photo), request, skipped, previewed)
        previewed_drafts = [draft for draft in drafts if draft.change.file in previewed]
        for path, identity in identify({draft.change.photo for draft in previewed_drafts}).items():
            if identity != plan.identities.get(path):
                raise WriteSkippedError(_REPLACED_MESSAGE)
        for index, draft in enumerate(drafts):
            with skip_on_error(draft.change.file, skipped):
                if not draft.change.is_subset_of(previewed.get(draft.change.file)):
                    raise WriteSkippedError(FILE_CHANGED_MESSAGE)
                is_last = draft is drafts[-1] and len(skipped) == previous_skip_count
                effect = _get_log_effect(draft.change, drafts if is_last else ())
                identity = plan.identities[draft.change.photo]
                _journal_and_write(draft, identity, effect, journal, run, len(written))
                written.append(draft.change)
                continue
            # The unwritten file may override the later ones, whose write would close the decision.
            reason = f"{draft.change.file} must be written first"
            skipped.extend(Skip(later.change.file, reason) for later in drafts[index + 1 :])
            break

    with reporter.progress("Writing keywords", len(plan.requests)) as advance:
        run = journal.start_run(plan.app, plan.revision, plan.directory)
        for photo, request in plan.requests.items():
            with skip_on_error(photo, skipped):
                write_shot(photo, request)
            advance(1)
        # A run that ends before this line stays busy, and `recover_run` finds how far it got.
        journal.finish_run(run)
    return Outcome(tuple(written), tuple(dict.fromkeys(skipped)), run if written else None)


def _get_log_effect(change: Change, completed_drafts: Sequence[Draft]) -> LogEffect:
    """A keyword is present once one file of a shot has it, but removed only when none has."""
    added = [keyword for keyword in change.added if keyword not in change.unconfirmed]
    removed = (keyword for draft in completed_drafts for keyword in draft.change.removed)
    return LogEffect([*added, *change.confirmed], list(dict.fromkeys(removed)), change.unconfirmed)


def _journal_and_write(
    draft: Draft, identity: str, effect: LogEffect, journal: Journal, run: int, written_count: int
) -> None:
    photo, path = draft.change.photo, draft.change.file
    new_hash = hashlib.sha256()
    with open_original(path, draft.revision) as original:
        for block in iter_spliced_blocks(original, draft.splices):
            new_hash.update(block)
        inverse_splices = invert_splices(original, draft.splices)
    write = Write(
        photo,
        path,
        identity or None,
        mtime_ns=draft.revision and draft.revision.mtime_ns,
        old_hash=hash_file(path),
        new_hash=new_hash.hexdigest(),
        keywords=draft.keywords,
        effect=effect,
    )
    write_id = journal.add_write(run, write, inverse_splices)
    try:
        write_draft(draft, identity)
    except (OSError, InputError, UnreadablePhotoError) as error:
        journal.delete_write(write_id)
        if getattr(error, "errno", None) in _DISK_FULL_ERRORS:
            raise StorageError(
                f"The disk is full at {path}. No file is damaged, and {written_count:,} were "
                "written.",
                remedy="Free some space, then apply again or undo.",
            ) from error
        raise


def write_draft(draft: Draft, identity: str | None) -> None:
    """Replace the draft's file. A photo must keep its `identity` and read back as intended."""
    photo, path = draft.change.photo, draft.change.file
    with replace_file(path, draft.revision, draft.splices, photo=photo) as temporary_path:
        if draft.change.embedded:
            expected_identity = identity or compute_fingerprint(path).identity
            if compute_fingerprint(temporary_path).identity != expected_identity:
                raise WriteSkippedError("its image data would have changed")
            verify_edit(read_document(temporary_path, temporary_path).metadata, draft.edit)
