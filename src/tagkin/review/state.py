"""The mutable state that the request threads and the refit thread share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING

from cachetools import LRUCache

from tagkin.decisions.log import NO_FILE
from tagkin.errors import InputError
from tagkin.reporting import Reporter
from tagkin.review.actions import ActionHistory
from tagkin.review.errors import ReviewClosedError, UnknownIdError
from tagkin.review.listings import PAGE_SIZE, Listing, create_tile
from tagkin.review.overlay import DecisionOverlay
from tagkin.review.reporter import RecordingReporter
from tagkin.review.result_updater import ResultUpdater
from tagkin.review.results import ChangeSummary, Page, SourceChange
from tagkin.review.scheduler import RefitScheduler
from tagkin.review.shared_workspace import SharedWorkspace, SourceState
from tagkin.review.snapshot import Snapshot
from tagkin.sinks.results import Plan, UndoPlan
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.concepts.neighbors import NeighborTable

_MAX_LISTING_COUNT = 32
_MAX_PLAN_COUNT = 4
_STOP_TIMEOUT_SECONDS = 3.0


class ReviewState:
    """The latest snapshot, the decisions, and the open listings and plans, behind `lock`.

    Each kind of slow work has a clone of the workspace, so that none waits for another: `fitter`
    for refits, `explorer` for queries, `writer` for previews and writes, and one in each
    `ResultMemo`. `workspace` serves only `lock_overlay`, and never reads the source.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.reporter = RecordingReporter(workspace.reporter)
        self.workspace = workspace.clone_for_thread(Reporter())
        self._shared_workspaces: list[SharedWorkspace] = []
        self.fitter, self.explorer, self.writer = (self.create_workspace() for _ in range(3))
        self.result_updater = ResultUpdater()
        self.scheduler = RefitScheduler()
        self.lock = threading.Condition()
        self.write_lock = threading.Lock()
        self.actions = ActionHistory()
        self.source_state = SourceState()
        self.source_change = SourceChange()
        self.last_outcome: ChangeSummary | None = None
        self.neighbor_table: NeighborTable | None = None
        self.version = 0
        self.error_message = ""
        self.is_closed = False
        self._store = self.workspace.decisions
        self._listings: LRUCache[int, Listing] = LRUCache(_MAX_LISTING_COUNT)
        self._plans: LRUCache[int, Plan | UndoPlan] = LRUCache(_MAX_PLAN_COUNT)
        self._listing_ids, self._plan_ids = count(1), count(1)
        self._overlay: DecisionOverlay | None = None
        self._overlay_revision = 0
        self._source_revision = 0

    def create_workspace(self) -> SharedWorkspace:
        """Return a new clone of the workspace, which `close` closes."""
        shared = SharedWorkspace(self.workspace.clone_for_thread(self.reporter))
        self._shared_workspaces.append(shared)
        return shared

    def close(self) -> None:
        """Wait for a running write, wake all blocked requests, and stop the background threads."""
        with self.write_lock, self.lock:
            self.is_closed = self.reporter.is_cancelled = True
            self.workspace.stores.close()
            self.lock.notify_all()
        self.scheduler.stop_thread(_STOP_TIMEOUT_SECONDS)
        self.result_updater.stop_thread(_STOP_TIMEOUT_SECONDS)
        for workspace in self._shared_workspaces:
            workspace.close()

    @contextmanager
    def lock_overlay(self) -> Iterator[DecisionOverlay]:
        """Wait for the first snapshot, and yield the current overlay with the lock held."""
        with self.lock:
            self.lock.wait_for(lambda: self._overlay or self.error_message or self.is_closed)
            if self.is_closed:
                raise ReviewClosedError
            if self._overlay is None:
                raise InputError(self.error_message)
            self.update_overlay(self._overlay)
            yield self._overlay

    def wait_for_snapshot(self) -> Snapshot:
        """Return the latest snapshot, blocking until the first one exists."""
        with self.lock_overlay() as overlay:
            return overlay.snapshot

    def wait_for_scan(self) -> None:
        """Block until a snapshot has every readable photo, or the scan has failed."""
        with self.lock_overlay():
            self.lock.wait_for(
                lambda: (
                    self.source_state.scanned_keys is None or self.error_message or self.is_closed
                )
            )

    @contextmanager
    def acquire_workspace(self, shared: SharedWorkspace) -> Iterator[Workspace]:
        """Wait for the first snapshot, and yield the workspace of `shared`."""
        self.wait_for_snapshot()
        with shared.acquire(self.source_state) as workspace:
            yield workspace

    def update_overlay(self, overlay: DecisionOverlay) -> list[str]:
        """Apply the log's new steps to the locked `overlay`, and return the photos decided on."""
        log = self._store.log
        self._store.update()
        files = log.find_decided_files(self._overlay_revision)
        read_revision = max(self._source_revision, overlay.snapshot.source_view.revision)
        if any(map(overlay.has_file, log.find_written_files(read_revision))):
            self.invalidate_source()  # Another process has written to the library's files.
        self._overlay_revision = self._source_revision = log.revision
        if NO_FILE in files:
            exclusions = overlay.exclusions
            overlay.update_exclusions()
            if overlay.exclusions != exclusions:
                self.scheduler.schedule_refit()
        if photos := list(filter(None, map(overlay.find_photo, files))):
            overlay.update_photos(photos)
            self.scheduler.schedule_refit()
        return photos

    def invalidate_source(self) -> None:
        """Make every workspace read the source again, and refit immediately."""
        with self.lock:
            self._source_revision = self.workspace.catalog.get_revision()[0]
            generation, scanned_keys = self.source_state
            self.source_state = SourceState(generation + 1, scanned_keys)
            self.error_message = ""
            self.scheduler.schedule_refit()
            self.scheduler.expedite_refit()

    def preload_decisions(self) -> None:
        """Read the log before the first snapshot, while no request can use the store."""
        if self._overlay is None:
            self._store.update()

    def publish_snapshot(
        self, snapshot: Snapshot, source_state: SourceState, error_message: str = ""
    ) -> None:
        """Make `snapshot`, which was read at `source_state`, current."""
        overlay, previous_overlay = DecisionOverlay(snapshot, self._store), self._overlay
        source_change = self.source_change
        if previous_overlay and source_state.generation != source_change.generation:
            source_change = snapshot.compare_source(
                previous_overlay.snapshot, source_state.generation
            )
        # `previous_overlay` defers the slow deallocation until the lock is released.
        with self.lock:
            self._overlay_revision = snapshot.photos.revision
            if not self.is_closed:
                self.update_overlay(overlay)
            self._overlay, self.source_change = overlay, source_change
            self.source_state = self.source_state._replace(scanned_keys=source_state.scanned_keys)
            self.version += 1
            self.set_error_message(error_message)

    def set_error_message(self, message: str) -> None:
        """Set `Status.error`, and wake the requests that wait for the first snapshot."""
        with self.lock:
            self.error_message = message
            self.lock.notify_all()

    def open_listing(self, listing: Listing) -> Page:
        """Cache `listing` under a new id, and return its first page."""
        with self.lock:
            listing_id = next(self._listing_ids)
            self._listings[listing_id] = listing
            return self.get_page(listing_id, 0, PAGE_SIZE)

    def get_listing(self, listing_id: int) -> Listing:
        """Return the cached listing, or raise `UnknownIdError`."""
        with self.lock:
            if listing_id not in self._listings:
                raise UnknownIdError("This list is out of date.", remedy="Open the list again.")
            return self._listings[listing_id]

    def get_page(self, listing_id: int, start: int, tile_count: int) -> Page:
        """Return up to `tile_count` tiles of a listing from index `start`."""
        if start < 0 or tile_count < 0:
            raise InputError(f"start and count cannot be negative, got {start} and {tile_count}.")
        with self.lock_overlay() as overlay:
            listing = self.get_listing(listing_id)
            entries = listing.iter_entries(overlay, range(listing.size)[start : start + tile_count])
            tiles = tuple(create_tile(entry, overlay) for entry in entries)
            revision = self._store.log.revision
        return Page(listing_id, listing.size, listing.n_sure, start, tiles, revision)

    def add_plan(self, plan: Plan | UndoPlan) -> int:
        """Cache `plan`, and return its id."""
        with self.lock:
            plan_id = next(self._plan_ids)
            self._plans[plan_id] = plan
            return plan_id

    def pop_plan(self, plan_id: int) -> Plan | UndoPlan:
        """Remove and return the cached plan, or raise `UnknownIdError`."""
        with self.lock:
            if plan_id not in self._plans:
                raise UnknownIdError("This preview is out of date.", remedy="Make a new preview.")
            return self._plans.pop(plan_id)
