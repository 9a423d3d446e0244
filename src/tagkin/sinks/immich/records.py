"""Stores tag edits in the journal. A `Write`'s two hashes are JSON lists of the asset's tags."""

import json

from tagkin.apps.immich.addresses import get_asset_identity
from tagkin.apps.immich.tags import parse_tags
from tagkin.catalog.journal import Journal, KeywordDelta, LogEffect, Reversal, Write
from tagkin.sinks.immich.edits import TagEdit
from tagkin.sinks.immich.writer import AssetState


def add_write(journal: Journal, run: int, key: str, edit: TagEdit) -> int:
    """Store `edit` of the asset `key`, and return the write's id."""
    change = edit.describe(key)
    _, marked = parse_tags(edit.before)
    was_unconfirmed = [word for word in marked if word in (*change.removed, *change.confirmed)]
    accepted = [word for word in change.added if word not in change.unconfirmed]
    write = Write(
        key,
        key,
        get_asset_identity(key),
        mtime_ns=None,
        old_hash=json.dumps(sorted(edit.before)),
        new_hash=json.dumps(sorted(edit.after)),
        keywords=KeywordDelta(change.added, change.removed, was_unconfirmed, kept=()),
        effect=LogEffect([*accepted, *change.confirmed], change.removed, change.unconfirmed),
    )
    return journal.add_write(run, write, ())


def read_edit(write: Write) -> TagEdit:
    """Return the edit that `add_write` stored."""
    return TagEdit(*(frozenset(json.loads(t or "[]")) for t in (write.old_hash, write.new_hash)))


def correct_write(
    journal: Journal, run: int, write_id: int, key: str, edit: TagEdit, state: AssetState | None
) -> TagEdit:
    """Reduce a stored write to the part that `state` shows, and return that part.

    Without a `state`, the write stays whole, so that it can be undone if the asset comes back.
    """
    held = edit.restrict_to(state.tags) if state else edit
    if held != edit:
        if held.before != held.after:
            add_write(journal, run, key, held)
        journal.delete_write(write_id)
    return held


def add_reversal(journal: Journal, write_id: int, key: str, inverse: TagEdit) -> None:
    """Record that the write `write_id` is about to be reverted by `inverse`."""
    change = inverse.describe(key)
    accepted = [*change.removed, *(word for word in change.unconfirmed if word not in change.added)]
    effect = LogEffect(accepted, change.added, change.removed)
    journal.set_reversal(write_id, Reversal(key, key, None, effect))


def correct_reversal(
    journal: Journal, write_id: int, write: Write, state: AssetState | None
) -> bool:
    """Return whether `state` shows `write` as reverted. If not, the write stays undoable."""
    is_reverted = state is not None and read_edit(write).invert(state.tags).after == state.tags
    if not is_reverted:
        journal.set_reversal(write_id, None)
    return is_reverted
