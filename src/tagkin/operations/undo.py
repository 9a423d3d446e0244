"""The `undo` command: lists past applies and reverts one."""

from tagkin.sinks.results import Outcome, PastApply, UndoPlan
from tagkin.workspace.workspace import Workspace


def list_applies(workspace: Workspace) -> list[PastApply]:
    """Return the applies that can be undone in this source, latest first."""
    sink = workspace.open_sink()
    with workspace.acquire_write_lock(will_write=False):
        return sink.list_applies()


def plan_undo(workspace: Workspace, run: int | None = None) -> UndoPlan:
    """Preview reverting the apply `run`, by default the latest one that wrote to this source."""
    sink = workspace.open_sink()
    with workspace.acquire_write_lock(will_write=False):
        return sink.plan_undo(run)


def apply_undo(workspace: Workspace, plan: UndoPlan) -> Outcome:
    """Restore each file's previous bytes, or its previous keywords if it was edited since."""
    sink = workspace.open_sink()
    try:
        with workspace.acquire_write_lock():
            return sink.apply_undo(plan)
    finally:
        workspace.refresh()
