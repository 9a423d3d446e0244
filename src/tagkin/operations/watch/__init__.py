"""The `watch` command: scans new photos as they arrive, and suggests or writes their keywords."""

import time
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import compress
from threading import Event

from tagkin.apps.databases.file_names import get_database_app
from tagkin.catalog.decisions import FileStat
from tagkin.decisions.moves import read_file_stat
from tagkin.errors import InputError, TagkinError
from tagkin.filesystem.urls import is_url
from tagkin.operations.apply import apply_plan, plan_suggestions
from tagkin.operations.options import record_library, remember_options
from tagkin.operations.shoot import select_workspace, suggest_for_target
from tagkin.operations.suggest import Suggestion, Suggestions, check_selection_options
from tagkin.operations.watch.history import HandledPhotos
from tagkin.sinks.results import Outcome
from tagkin.workspace.libraries.settings import LibrarySettings
from tagkin.workspace.workspace import Workspace

_NOTHING_WRITTEN = Outcome((), ())


@dataclass(frozen=True)
class WatchUpdate:
    """The result of one check of the library.

    `n_new` photos have arrived, and `suggestions` covers the untagged ones among them. `outcome`
    holds what was written. If `error` is set, the check failed and will be repeated.
    """

    n_new: int = 0
    suggestions: tuple[Suggestion, ...] = ()
    outcome: Outcome = _NOTHING_WRITTEN
    error: str | None = None


@dataclass(frozen=True)
class WatchOptions:
    """See `Library.watch`."""

    apply: bool
    precision: float | None
    embed: bool
    debounce: float
    interval: float

    def __post_init__(self) -> None:
        check_selection_options(self.precision, None)
        if self.apply and self.precision is None:
            raise InputError("Add --precision, such as 0.9: --apply writes without asking.")
        if self.embed and not self.apply:
            raise InputError("Add --apply, or leave out --embed: without it nothing is written.")
        if not (0 <= self.debounce < float("inf") and self.interval > 0):
            raise InputError(
                "Give a --debounce of 0 or more seconds and a positive --interval, not "
                f"{self.debounce:g} and {self.interval:g}."
            )


def watch_library(
    workspace: Workspace, settings: LibrarySettings, options: WatchOptions, stop: Event | None
) -> Iterator[WatchUpdate]:
    """Validate the arguments, and return an iterator of updates. See `Library.watch`."""
    from tagkin.apps.profiles import get_app_profile

    source = workspace.source
    if not (source.is_dir() or is_url(workspace.location) or get_database_app(source)):
        raise InputError(
            f"{source} is not a directory.",
            remedy="Name the photos' directory, their app's database or an Immich URL.",
        )
    if options.apply:
        get_app_profile(workspace.options.app)
        workspace.open_sink()  # Loads the writer now, so that the first shoot does not wait for it.
    remember_options(workspace, settings)
    watcher = _Watcher(select_workspace(workspace, settings, None), settings, options)
    return watcher.iter_updates(stop or Event())


class _Watcher:
    def __init__(
        self, workspace: Workspace, settings: LibrarySettings, options: WatchOptions
    ) -> None:
        self._workspace = workspace
        self._settings = settings
        self._options = options
        self._handled: HandledPhotos | None = None
        self._unstable: dict[str, FileStat | None] = {}

    def iter_updates(self, stop: Event) -> Iterator[WatchUpdate]:
        """Yield the first check, and each later one that finds photos or changes the error."""
        from tagkin.operations.watch.triggers import CheckScheduler

        options, target = self._options, self._workspace.target
        scheduler = CheckScheduler(
            target.location, options.debounce, options.interval, stop, target.reporter
        )
        previous = None
        for _ in scheduler:
            try:
                update = self._check_library()
            except (TagkinError, OSError) as error:
                update, self._unstable = WatchUpdate(error=str(error)), {}
            finally:
                self._workspace.refresh()  # Frees the memory while waiting.
            if self._unstable:
                scheduler.schedule_check()
            is_news = update.n_new and update != previous
            if previous is None or is_news or update.error != previous.error:
                yield update
            previous = update

    def _check_library(self) -> WatchUpdate:
        workspace, options, start_ns = self._workspace, self._options, time.time_ns()
        workspace.refresh()
        if self._handled is None:
            self._handled = HandledPhotos(workspace.target, is_persistent=options.apply)
        photo_set, target_keys = workspace.get_photo_set(), workspace.target_keys
        record_library(workspace, self._settings)
        rows = {
            path: row
            for row, path in enumerate(photo_set.paths)
            if photo_set.identities[row] not in self._handled
            and (target_keys is None or path in target_keys)
        }
        stable = self._select_stable(rows.keys(), start_ns)
        rows = {path: row for path, row in rows.items() if path in stable}
        # After another apply or a review, the user may have deleted keywords from a photo.
        keys = {
            path
            for path, row in rows.items()
            if not (photo_set.is_tagged[row] or photo_set.photos[row].unconfirmed)
            and path not in photo_set.resolutions
        }
        suggestions, outcome = self._suggest_keywords(keys), _NOTHING_WRITTEN
        if options.apply and keys:
            outcome = apply_plan(
                workspace, plan_suggestions(workspace, suggestions, embed=options.embed)
            )
        # A photo whose write was skipped stays new, so the next check tries again.
        suggested = {suggestion.photo for suggestion in suggestions if suggestion.keywords} & keys
        unwritten = suggested - {c.photo for c in outcome.changes} if outcome.skipped else set()
        self._handled.add_identities(
            photo_set.identities[row] for path, row in rows.items() if path not in unwritten
        )
        return WatchUpdate(len(rows), tuple(s for s in suggestions if s.photo in keys), outcome)

    def _suggest_keywords(self, keys: Set[str]) -> Suggestions:
        """Select among `keys` if they are written, or else cache all that `suggest` returns."""
        photo_set, target_keys = self._workspace.get_photo_set(), self._workspace.target_keys
        untagged = compress(photo_set.paths, ~photo_set.is_tagged)
        if not any(target_keys is None or path in target_keys for path in untagged):
            return Suggestions((), None, ())
        return suggest_for_target(
            self._workspace,
            keys if self._options.apply and keys else None,
            precision=self._options.precision,
            evidence=0,
        )

    def _select_stable(self, paths: Set[str], start_ns: int) -> set[str]:
        """Return the `paths` that have not changed for `debounce` seconds, and store the others.

        A file server's clock may be ahead, so a file that is unchanged since the previous check
        is stable too.
        """
        if is_url(self._workspace.target.location):
            return set(paths)  # An asset has a thumbnail only once its upload is complete.
        max_change_ns = start_ns - self._options.debounce * 1e9
        stats = {path: read_file_stat(path) for path in paths}
        self._unstable = {
            path: stat
            for path, stat in stats.items()
            if stat is None or (stat.ctime_ns > max_change_ns and stat != self._unstable.get(path))
        }
        return stats.keys() - self._unstable.keys()
