"""Determines how far an interrupted apply or undo got."""

import os
from contextlib import suppress
from pathlib import Path

from tagkin.catalog.journal import Journal
from tagkin.errors import WriteSkippedError
from tagkin.sinks.sidecars.file_replacement import hash_file, remove_temporary_files


def recover_run(journal: Journal, run: int) -> None:
    """Make the journal of the busy `run` match the files, and remove its temporary files.

    An apply works forward and an undo backward, so only the entry stored last is in doubt.
    """
    writes = journal.read_writes(run)
    reversals = {write_id: write.reversal for write_id, write in writes.items() if write.reversal}
    paths = [(write.reversal or write).file for write in writes.values()]
    if reversals:
        write_id, reversal = next(iter(reversals.items()))
        if not os.path.exists(reversal.photo) or _is_unreplaced(reversal.file, reversal.file_hash):
            journal.set_reversal(write_id, None)
    elif writes:
        write_id, write = writes.popitem()
        if write.tracked_file is None:
            if not os.path.exists(write.photo):
                return  # Its drive may be unmounted. The run stays busy until that is back.
            if _is_unreplaced(write.file, write.old_hash, write.new_hash):
                journal.delete_write(write_id)
    remove_temporary_files(paths)
    journal.finish_run(run)


def _is_unreplaced(path: str, old_hash: str | None, new_hash: str = "") -> bool:
    with suppress(OSError, WriteSkippedError):
        if (current_hash := hash_file(path)) in (old_hash, new_hash):
            return current_hash == old_hash
    # An app has edited the file since. A temporary file shows that the rename did not happen.
    return any(Path(os.path.realpath(path)).parent.glob(".tagkin-*"))
