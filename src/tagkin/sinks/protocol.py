"""The interface through which keywords are written."""

from collections.abc import Mapping
from typing import Protocol

from tagkin.sinks.results import Change, Outcome, PastApply, Plan, Request, Skip, UndoPlan


class Sink(Protocol):
    """A destination for keywords. It journals each write before making it.

    The caller holds the workspace's write lock for every method except `plan_changes`.
    """

    def plan_changes(
        self, requests: Mapping[str, Request], *, app: str, embed: bool
    ) -> tuple[list[Change], list[Skip]]:
        """Return the changes that `requests` (by photo key) need, and those that are unsafe."""

    def apply_plan(self, plan: Plan) -> Outcome:
        """Write the changes of `plan`, and no others. Skip a photo whose identity has changed."""

    def list_applies(self) -> list[PastApply]:
        """Return the runs that have writes in this destination, latest first."""

    def plan_undo(self, run: int | None) -> UndoPlan:
        """Preview reverting `run`, or with None the latest run that wrote to this destination."""

    def apply_undo(self, plan: UndoPlan) -> Outcome:
        """Revert the changes of `plan`, and no others."""
