"""The `Sink` for a directory of photo files, or for those that an app's database lists."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tagkin.apps.databases.file_names import get_database_app
from tagkin.apps.profiles import get_app_profile
from tagkin.catalog.journal import Journal
from tagkin.decisions.tracker import FileTracker, Identify
from tagkin.errors import InputError
from tagkin.reporting import Reporter
from tagkin.sinks.results import Change, Outcome, PastApply, Plan, Request, Skip, UndoPlan
from tagkin.sinks.sidecars import apply, undo
from tagkin.sinks.sidecars.locator import WriteLocator
from tagkin.sinks.sidecars.planner import ShotPlanner


@dataclass(frozen=True)
class SidecarSink:
    """Writes sidecars, and with `embed` photo files, below `directory`. See `Sink`."""

    directory: str
    journal: Journal
    tracker: FileTracker
    identify: Identify
    reporter: Reporter
    list_files: Callable[[], list[str]] | None = None
    """If `directory` is an app's database: returns the paths of its photo files."""

    def plan_changes(
        self, requests: Mapping[str, Request], *, app: str, embed: bool
    ) -> tuple[list[Change], list[Skip]]:
        if (database_app := get_database_app(self.directory)) not in (None, app):
            raise InputError(
                f"{self.directory} implies --app {database_app}.",
                remedy=f"Leave out --app {app}, or name the photos' directory.",
            )
        planner = ShotPlanner(self.directory, get_app_profile(app), embed)
        return apply.plan_changes(planner, requests, self.reporter)

    def apply_plan(self, plan: Plan) -> Outcome:
        planner = ShotPlanner(plan.directory, get_app_profile(plan.app), plan.embed)
        return apply.apply_plan(planner, plan, self.journal, self.identify, self.reporter)

    def list_applies(self) -> list[PastApply]:
        return undo.list_applies(self._create_locator(self.directory), self.journal)

    def plan_undo(self, run: int | None) -> UndoPlan:
        return undo.plan_undo(self._create_locator(self.directory), self.journal, run)

    def apply_undo(self, plan: UndoPlan) -> Outcome:
        return undo.apply_undo(
            plan, self._create_locator(plan.directory), self.journal, self.reporter
        )

    def _create_locator(self, directory: str) -> WriteLocator:
        return WriteLocator(directory, self.tracker, self.identify, self.reporter, self.list_files)
