"""The `Sink` for an Immich server."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import batched

from tagkin.apps.immich.client import READ_PERMISSIONS, WRITE_PERMISSIONS, ImmichClient
from tagkin.apps.immich.tags import MARKER_ROOT
from tagkin.catalog.journal import Journal, Run, Write
from tagkin.errors import InputError, WriteSkippedError
from tagkin.reporting import Reporter
from tagkin.sinks.immich import records
from tagkin.sinks.immich.edits import TagEdit, compute_edit, index_tags
from tagkin.sinks.immich.writer import TagWriter
from tagkin.sinks.results import (
    Change,
    Outcome,
    PastApply,
    Plan,
    Request,
    Skip,
    UndoPlan,
    skip_on_error,
    summarize_run,
)

# The number of assets whose jobs the server has queued at one time.
_BATCH_SIZE = 200
_MISSING_REASON = "it is deleted, trashed or locked in Immich, or belongs to another user"
_CHANGED_REASON = "its tags were changed after the preview; preview again"
_REVERTED_REASON = (
    "Immich could not write its sidecar, so it reverted the change; make a read-only library "
    "writable, or after a crash delete the photo's .xmp_exiftool_tmp file"
)


@dataclass(frozen=True)
class ImmichSink:
    """Writes tags on the server at `url`. See `Sink`.

    A run that is interrupted stays busy until a later apply or undo recovers it.
    """

    url: str
    journal: Journal
    reporter: Reporter

    def plan_changes(
        self, requests: Mapping[str, Request], *, app: str, embed: bool
    ) -> tuple[list[Change], list[Skip]]:
        if embed or app != "immich":
            raise InputError(f"Leave out --app and --embed: {self.url} gets tags, not files.")
        states, server_tags = self._writer.read_states(requests), self._read_server_tags()
        changes = []
        skipped = [Skip(key, _MISSING_REASON) for key in requests if key not in states]
        for key, state in states.items():
            with skip_on_error(key, skipped):
                change = compute_edit(requests[key], state.tags, server_tags).describe(key)
                if change != Change(key, key):
                    changes.append(change)
        return changes, skipped

    def apply_plan(self, plan: Plan) -> Outcome:
        self._writer.client.require_permissions(WRITE_PERMISSIONS)
        skipped = [*plan.skipped, *self._recover_runs()]
        previewed = {change.photo: change for change in plan.changes}
        server_tags = self._read_server_tags()
        written: list[Change] = []
        with self.reporter.progress("Writing tags", len(plan.requests)) as advance:
            run = self.journal.start_run(plan.app, plan.revision, self.url)
            for keys in batched(plan.requests, _BATCH_SIZE, strict=False):
                requests = {key: plan.requests[key] for key in keys}
                written += self._apply_batch(run, requests, previewed, server_tags, skipped)
                advance(len(keys))
            self.journal.finish_run(run)
        return Outcome(tuple(written), tuple(skipped), run if written else None)

    def list_applies(self) -> list[PastApply]:
        applies = []
        for run, writes_by_id in self._iter_runs(None):
            writes = list(writes_by_id.values())
            if run.is_busy:
                changed_keys = {change.photo for change in self._preview_undo(writes)[0]}
                writes = [write for write in writes if write.photo in changed_keys]
            applies.append(summarize_run(run, writes))
        return applies

    def plan_undo(self, run: int | None) -> UndoPlan:
        for past_run, writes in self._iter_runs(run):
            changes, skips = self._preview_undo(writes.values())
            # The writes that an earlier undo could not revert must not block older runs.
            if changes or run or past_run.is_busy or not past_run.is_undone:
                return UndoPlan(self.url, past_run.id, past_run.time, changes, skips, past_run.app)
        if run is not None:
            raise InputError(
                f"Apply {run} has nothing to undo in {self.url}.",
                remedy="Choose an apply from `tagkin undo --list`.",
            )
        return UndoPlan(self.url)

    def apply_undo(self, plan: UndoPlan) -> Outcome:
        self._writer.client.require_permissions(WRITE_PERMISSIONS)
        skipped = list(self._recover_runs())
        previewed = {change.photo: change for change in plan.changes}
        reverted: list[Change] = []
        for run, writes in self._iter_runs(plan.run) if plan.run else ():
            with self.reporter.progress("Undoing", len(writes)) as advance:
                self.journal.resume_run(run.id)
                for batch in batched(writes.items(), _BATCH_SIZE, strict=False):
                    reverted += self._undo_batch(dict(batch), previewed, skipped)
                    advance(len(batch))
                self.journal.finish_run(run.id, is_undone=True)
        return Outcome(tuple(reverted), tuple(skipped))

    @cached_property
    def _writer(self) -> TagWriter:
        client = ImmichClient(self.url)
        client.require_permissions(READ_PERMISSIONS)
        return TagWriter(client)

    def _read_server_tags(self) -> dict[str, str]:
        return index_tags(frozenset(self._writer.client.list_tags().values()))

    def _iter_runs(self, run_id: int | None) -> Iterator[tuple[Run, dict[int, Write]]]:
        """Yield the runs with their writes that are in effect, or in doubt if a run is busy."""
        for run in self.journal.list_runs():
            if run.location == self.url and run_id in (None, run.id):
                writes = self.journal.read_writes(run.id).items()
                if selected := {id_: w for id_, w in writes if run.is_busy or not w.reversal}:
                    yield run, selected

    def _preview_undo(self, writes: Iterable[Write]) -> tuple[tuple[Change, ...], tuple[Skip, ...]]:
        edits = {write.photo: records.read_edit(write) for write in writes}
        states = self._writer.read_states(edits)
        changes = tuple(
            change
            for key, state in states.items()
            if (change := edits[key].invert(state.tags).describe(key)) != Change(key, key)
        )
        return changes, tuple(Skip(key, _MISSING_REASON) for key in edits if key not in states)

    def _apply_batch(
        self,
        run: int,
        requests: Mapping[str, Request],
        previewed: Mapping[str, Change],
        server_tags: Mapping[str, str],
        skipped: list[Skip],
    ) -> Iterator[Change]:
        states = self._writer.read_states(requests)
        skipped += [Skip(key, _MISSING_REASON) for key in requests if key not in states]
        edits: dict[str, TagEdit] = {}
        for key, state in states.items():
            with skip_on_error(key, skipped):
                edit = compute_edit(requests[key], state.tags, server_tags)
                _require_previewed(edit.describe(key), previewed)
                if edit.before != edit.after:
                    edits[key] = edit
        write_ids = {key: records.add_write(self.journal, run, key, edits[key]) for key in edits}
        states = self._writer.write_edits(edits, states)
        for key, edit in edits.items():
            result = states.get(key)
            held = records.correct_write(self.journal, run, write_ids[key], key, edit, result)
            if result is None or held != edit:
                skipped.append(Skip(key, _REVERTED_REASON if result else _MISSING_REASON))
            if result and held.before != held.after:
                yield held.describe(key)

    def _undo_batch(
        self, writes: Mapping[int, Write], previewed: Mapping[str, Change], skipped: list[Skip]
    ) -> Iterator[Change]:
        write_ids = {write.photo: write_id for write_id, write in writes.items()}
        states = self._writer.read_states(write_ids)
        skipped += [Skip(key, _MISSING_REASON) for key in write_ids if key not in states]
        edits: dict[str, TagEdit] = {}
        for key, state in states.items():
            with skip_on_error(key, skipped):
                inverse = records.read_edit(writes[write_ids[key]]).invert(state.tags)
                _require_previewed(inverse.describe(key), previewed)
                edits[key] = inverse
        for key, inverse in edits.items():
            records.add_reversal(self.journal, write_ids[key], key, inverse)
        states = self._writer.write_edits(edits, states)
        for key, inverse in edits.items():
            write_id, result = write_ids[key], states.get(key)
            if not records.correct_reversal(self.journal, write_id, writes[write_id], result):
                skipped.append(Skip(key, _REVERTED_REASON if result else _MISSING_REASON))
            change = inverse.restrict_to(result.tags if result else inverse.before).describe(key)
            if change != Change(key, key):
                yield change

    def _recover_runs(self) -> Iterator[Skip]:
        """Make the journal of each interrupted run match the server. Yield the reverted assets.

        Batches are written one after another, so only a run's last batch is in doubt.
        """
        for run in self.journal.list_runs():
            if not (run.is_busy and run.location == self.url):
                continue
            self.reporter.note("Checking the last photos of an interrupted run.")
            unlogged = list(self.journal.read_writes(run.id, only_unlogged=True).items())
            reversed_writes = [(id_, write) for id_, write in unlogged if write.reversal]
            writes = dict((reversed_writes or unlogged)[-_BATCH_SIZE:])
            previous = self._writer.read_states([write.photo for write in writes.values()])
            states = self._writer.resync_sidecars(previous)
            for write_id, write in writes.items():
                key, state = write.photo, states.get(write.photo)
                if write.reversal:
                    records.correct_reversal(self.journal, write_id, write, state)
                else:
                    edit = records.read_edit(write)
                    records.correct_write(self.journal, run.id, write_id, key, edit, state)
                if state and state.tags != previous[key].tags - {MARKER_ROOT}:
                    yield Skip(key, _REVERTED_REASON)
            self.journal.finish_run(run.id)


def _require_previewed(change: Change, previewed: Mapping[str, Change]) -> None:
    if not change.is_subset_of(previewed.get(change.photo, Change(change.photo, change.file))):
        raise WriteSkippedError(_CHANGED_REASON)
