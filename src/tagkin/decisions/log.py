"""An in-memory index of the catalog's decision log."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from tagkin.catalog.decisions import Catalog, EntryKind, LogEntry

NO_FILE = 0
"""The `file` of an entry that concerns a whole library."""

USER_KINDS = frozenset({EntryKind.DECIDE, EntryKind.CLEAR, EntryKind.FINISH, EntryKind.EXCLUDE})
"""The kinds of the entries that undo and redo apply to."""

_SOURCE_KINDS = frozenset(
    {EntryKind.WRITE, EntryKind.REOPEN, EntryKind.SUGGEST, EntryKind.WITHDRAW}
)


class DecisionLog:
    """The log is append-only, so `update` reads only the new steps.

    `revision` is the latest step that has been read.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.revision = 0
        self._entries_by_file: defaultdict[int, list[LogEntry]] = defaultdict(list)
        self._user_steps: dict[int, list[LogEntry]] = {}
        self._changes_by_file: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        self._user_changes: list[tuple[int, int]] = []
        self._source_changes: list[tuple[int, int]] = []
        self._renames: dict[int, dict[str, str]] = {}
        # Both map a user step to the step that undid or redid it last.
        self._undone_at: dict[int, int] = {}
        self._redone_at: dict[int, int] = {}

    def update(self) -> None:
        """Read the steps after `revision`."""
        for entry in self._catalog.read_entries(self.revision):
            self.revision = entry.step
            affected: Sequence[LogEntry] = [entry]
            if entry.kind in (EntryKind.UNDO, EntryKind.REDO):
                self._undone_at.pop(entry.target, None)
                steps = self._undone_at if entry.kind is EntryKind.UNDO else self._redone_at
                steps[entry.target] = entry.step
                affected = self.get_step(entry.target)
            else:
                self._entries_by_file[entry.file].append(entry)
                if entry.kind in USER_KINDS:
                    self._user_steps.setdefault(entry.step, []).append(entry)
                if entry.kind in _SOURCE_KINDS:
                    self._source_changes.append((entry.step, entry.file))
                if entry.is_rename and not entry.accepted:
                    self._renames.setdefault(entry.step, {})[entry.keyword] = entry.scope
            for changed in affected:
                self._changes_by_file[changed.file].append((entry.step, changed.keyword))
                if changed.kind in USER_KINDS:
                    self._user_changes.append((entry.step, changed.file))

    def get_entries(self, files: Iterable[int]) -> list[LogEntry]:
        """Return the entries on `files` that are in effect, oldest first.

        A redone entry has the step of its redo, so that it is a new, pending decision.
        """
        entries = (
            entry._replace(step=self._redone_at[entry.step])
            if entry.step in self._redone_at
            else entry
            for file in files
            for entry in self._entries_by_file.get(file, ())
            if entry.step not in self._undone_at
        )
        return sorted(entries, key=attrgetter("step"))

    def list_changed_keywords(self, files: Iterable[int], after_step: int) -> list[str]:
        """Return the keywords of `files` that any step after `after_step` affected."""
        changes = (change for file in files for change in self._changes_by_file.get(file, ()))
        return [keyword for step, keyword in changes if step > after_step]

    def find_decided_files(self, after_step: int) -> set[int]:
        """Return the files on which a user decided, undid or redid a step after `after_step`."""
        return {file for _, file in self.list_user_changes(after_step)}

    def has_user_changes(self, after_step: int) -> bool:
        """Return whether a user decided, undid or redid a step after `after_step`."""
        return bool(self._user_changes) and self._user_changes[-1][0] > after_step

    def list_user_changes(self, after_step: int) -> list[tuple[int, int]]:
        """Return `(step, file)` for each decision, undo and redo after `after_step`."""
        return self._user_changes[bisect_left(self._user_changes, (after_step + 1, 0)) :]

    def find_written_files(self, after_step: int) -> set[int]:
        """Return the files whose keywords in the source changed after `after_step`."""
        start = bisect_left(self._source_changes, (after_step + 1, 0))
        return {file for _, file in self._source_changes[start:]}

    def list_renames(self, after_step: int) -> list[tuple[int, str, str]]:
        """Return `(step, old name, new name)` for each rename in effect since `after_step`."""
        return [
            (step, *names)
            for step, renames in self._renames.items()
            if self._redone_at.get(step, step) > after_step and step not in self._undone_at
            for names in renames.items()
        ]

    def get_step(self, step: int) -> Sequence[LogEntry]:
        """Return the entries of a user's `step`, which are empty for any other step."""
        return self._user_steps.get(step, ())

    def is_undone(self, step: int) -> bool:
        """Return whether `step` is currently undone."""
        return step in self._undone_at

    def iter_steps_in_effect(self) -> Iterable[int]:
        """Yield the user steps that are not undone, latest first."""
        return (step for step in reversed(self._user_steps) if step not in self._undone_at)

    def find_step_to_undo(self, is_included: Callable[[LogEntry], bool]) -> int | None:
        """Return the latest step in effect with an entry for which `is_included` is true."""
        steps = self.iter_steps_in_effect()
        return next((step for step in steps if any(map(is_included, self.get_step(step)))), None)

    def find_step_to_redo(self, is_included: Callable[[LogEntry], bool]) -> int | None:
        """Return the step that was undone last, unless a newer step is in effect."""
        latest_step = self.find_step_to_undo(is_included) or 0
        for step, undo_step in reversed(self._undone_at.items()):
            if undo_step > latest_step and any(map(is_included, self.get_step(step))):
                return step
        return None
