"""Writes the decisions to the photos' files through previewed plans, or to a CSV table."""

import tempfile
from dataclasses import replace
from pathlib import Path

from tagkin.apps.profiles import APP_PROFILES
from tagkin.filesystem.urls import is_url
from tagkin.operations.apply import apply_plan, plan_apply
from tagkin.operations.export import export_keywords
from tagkin.operations.export_table import export_source_table, is_editable_table
from tagkin.operations.undo import apply_undo, list_applies, plan_undo
from tagkin.review.results import ChangeSummary, PhotoApp
from tagkin.review.state import ReviewState
from tagkin.sinks.results import Outcome, PastApply, Plan, UndoPlan

_MAX_LISTED_ITEM_COUNT = 500


def list_photo_apps(state: ReviewState) -> list[PhotoApp]:
    """Return the apps that can be written for, with the library's own marked as `chosen`."""
    library_app = state.workspace.options.app
    names = ["immich"] if is_url(state.workspace.location) else APP_PROFILES
    return [PhotoApp(name, APP_PROFILES[name].title, name == library_app) for name in names]


def preview_apply(
    state: ReviewState, *, app: str | None, precision: float | None, embed: bool
) -> ChangeSummary:
    """Plan an `apply`, and cache the plan for `write_plan`."""
    with state.acquire_workspace(state.writer) as workspace:
        # A review stays open for hours, during which a path can come to name another photo.
        workspace.refresh()
        plan = plan_apply(workspace, app=app, precision=precision, embed=embed)
        excluded = workspace.options.unlearned
    return replace(_summarize_changes(plan, state.add_plan(plan), plan.steps), excluded=excluded)


def list_past_applies(state: ReviewState) -> list[PastApply]:
    """Return the applies that can be undone, latest first."""
    with state.acquire_workspace(state.writer) as workspace:
        return list_applies(workspace)


def preview_undo(state: ReviewState, run: int | None) -> ChangeSummary:
    """Plan reverting `run` or the latest apply, and cache the plan for `write_plan`."""
    with state.acquire_workspace(state.writer) as workspace:
        plan = plan_undo(workspace, run)
    plan_id = None if plan.run is None else state.add_plan(plan)
    return _summarize_changes(plan, plan_id, "", is_undo=True)


def write_plan(state: ReviewState, plan_id: int) -> ChangeSummary:
    """Remove a plan from the cache, apply it, and read the source again."""
    plan = state.pop_plan(plan_id)
    with state.acquire_workspace(state.writer) as workspace, state.write_lock:
        try:
            if isinstance(plan, Plan):
                profile = APP_PROFILES.get(plan.app)
                steps = (profile and profile.remaining_steps) or plan.steps
                summary = _summarize_changes(apply_plan(workspace, plan), None, steps)
            else:
                summary = _summarize_changes(apply_undo(workspace, plan), None, "", is_undo=True)
            state.last_outcome = summary
            return summary
        finally:
            state.invalidate_source()


def export_csv(state: ReviewState, unconfirmed: bool) -> bytes:
    """Return the CSV file that `export_keywords` writes."""
    with (
        tempfile.TemporaryDirectory(prefix="tagkin-") as directory,
        state.acquire_workspace(state.writer) as workspace,
    ):
        path = Path(directory, "keywords.csv")
        export_keywords(workspace.target, path, unconfirmed=unconfirmed)
        return path.read_bytes()


def export_download(state: ReviewState, unconfirmed: bool) -> tuple[str, bytes]:
    """Return a file name and contents: a CSV or XLSX source's edited copy, else `export_csv`."""
    with (
        tempfile.TemporaryDirectory(prefix="tagkin-") as directory,
        state.acquire_workspace(state.writer) as workspace,
    ):
        if is_editable_table(workspace := workspace.target):
            path = Path(directory, f"{workspace.source.stem}-keyworded{workspace.source.suffix}")
            export_source_table(workspace, path, None)
            return path.name, path.read_bytes()
    return "keywords.csv", export_csv(state, unconfirmed)


def _summarize_changes(
    result: Plan | UndoPlan | Outcome,
    plan_id: int | None,
    instructions: str,
    *,
    is_undo: bool = False,
) -> ChangeSummary:
    # Changes with a warning come first, so that truncation hides the file of none.
    changes = tuple(sorted(result.changes, key=lambda change: not change.warning))
    warnings = dict.fromkeys(change.warning for change in changes if change.warning)
    return ChangeSummary(
        plan_id,
        steps=instructions,
        n_files=len(changes),
        n_added=sum(len(change.added) for change in changes),
        n_removed=sum(len(change.removed) for change in changes),
        n_skipped=len(result.skipped),
        changes=changes[:_MAX_LISTED_ITEM_COUNT],
        skipped=result.skipped[:_MAX_LISTED_ITEM_COUNT],
        warnings=tuple(warnings)[:_MAX_LISTED_ITEM_COUNT],
        run=None if isinstance(result, Plan) else result.run,
        is_undo=is_undo,
    )
