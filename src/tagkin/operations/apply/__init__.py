"""The `apply` command: plans keyword changes and writes them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from tagkin.catalog.model_file import is_model_file
from tagkin.decisions.resolver import Resolution
from tagkin.errors import InputError
from tagkin.filesystem.input_files import resolve_input_path
from tagkin.filesystem.urls import is_url, to_source_path
from tagkin.keywords.lists import is_same_keyword
from tagkin.operations.shoot import suggest_for_target
from tagkin.operations.suggest import Suggestions
from tagkin.sinks.results import Outcome, Plan, Skip
from tagkin.workspace.libraries.settings import APP_SETTING
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.operations.apply.request_builder import RequestBuilder

_DECISION_CHANGED_MESSAGE = "its keywords were decided or written after the preview; preview again"


def plan_apply(
    workspace: Workspace,
    *,
    table: str | os.PathLike[str] | None = None,
    precision: float | None = None,
    top: int | None = None,
    include_tagged: bool = False,
    method: str = "coherent",
    app: str | None = None,
    embed: bool = False,
) -> Plan:
    """Preview writing the pending decisions, a `table`, or the suggestions at `precision`.

    The plan changes only the photos of `workspace.target`.
    """
    from tagkin.apps.profiles import get_app_profile
    from tagkin.operations.apply import decision_requests
    from tagkin.operations.apply.table_requests import request_table

    workspace.open_sink()  # Raises if the photos cannot be written to.
    if table is not None and precision is not None:
        raise InputError("Give --from or --precision, not both.")
    if (include_tagged or top is not None) and precision is None:
        raise InputError("Add --precision, or leave out --all and --top: they select suggestions.")
    profile = get_app_profile(app or workspace.options.app)
    workspace = workspace.with_options(app=profile.name)  # This also reads the source again.

    def add_requests(builder: RequestBuilder, resolutions: Iterable[Resolution]) -> None:
        if table is not None:
            request_table(builder, resolve_input_path(table), workspace.reporter)
        elif precision is not None:
            suggestions = suggest_for_target(
                workspace,
                precision=precision,
                top=top,
                include_tagged=include_tagged,
                method=method,
                evidence=0,
            )
            _request_suggestions(builder, suggestions)
        else:
            decision_requests.request_decisions(builder, resolutions)
            decision_requests.request_embedded_removals(builder, resolutions)

    return _build_plan(workspace.target, add_requests, embed)


def plan_suggestions(workspace: Workspace, suggestions: Suggestions, *, embed: bool) -> Plan:
    """Preview writing `suggestions` as unconfirmed, without reading the source again."""
    return _build_plan(
        workspace.target, lambda builder, _: _request_suggestions(builder, suggestions), embed
    )


def _build_plan(
    workspace: Workspace,
    add_requests: Callable[[RequestBuilder, Iterable[Resolution]], None],
    embed: bool,
) -> Plan:
    from tagkin.apps.profiles import get_app_profile
    from tagkin.operations.apply.request_builder import RequestBuilder

    profile = get_app_profile(workspace.options.app)
    resolutions, revision = workspace.resolve_decisions()
    builder = RequestBuilder(workspace.get_source_collection().photos, workspace.options)
    add_requests(builder, resolutions.values())
    requests = builder.build_requests()
    changes, skipped = workspace.open_sink().plan_changes(requests, app=profile.name, embed=embed)
    changed_paths = {change.photo for change in changes}
    photos = [p for p in builder.photos if not changed_paths.isdisjoint(p.file_paths)]
    return Plan(
        workspace.location,
        profile.name,
        embed,
        "" if is_url(workspace.location) else profile.steps,
        tuple(changes),
        tuple(dict.fromkeys([*builder.skipped, *skipped])),
        requests={photo.path: requests[photo.path] for photo in photos},
        identities=workspace.identify(changed_paths | {photo.path for photo in photos}),
        revision=revision,
    )


def apply_plan(workspace: Workspace, plan: Plan) -> Outcome:
    """Write `plan`, except for the photos whose picture or decisions have changed since."""
    sink = workspace.with_source(plan.directory).open_sink()
    catalog = workspace.catalog
    if not (catalog.get_setting(workspace.source, APP_SETTING) or is_model_file(workspace.source)):
        catalog.set_setting(workspace.source, APP_SETTING, plan.app)
    if catalog.get_setting(to_source_path(plan.directory), APP_SETTING) != plan.app:
        catalog.set_setting(to_source_path(plan.directory), APP_SETTING, plan.app)
    try:
        with workspace.acquire_write_lock():
            return sink.apply_plan(_drop_outdated_requests(workspace, plan))
    finally:
        workspace.refresh()


def _drop_outdated_requests(workspace: Workspace, plan: Plan) -> Plan:
    log, tracker = workspace.decisions.log, workspace.decisions.tracker
    requests, skipped = {}, []
    for photo, request in plan.requests.items():
        file = tracker.get_file(photo, plan.identities[photo])
        if any(
            is_same_keyword(changed, requested)
            for changed in log.list_changed_keywords([file or 0], plan.revision)
            for requested in (*request.add, *request.suggest, *request.remove)
        ):
            skipped.append(Skip(photo, _DECISION_CHANGED_MESSAGE))
        else:
            requests[photo] = request
    return replace(plan, requests=requests, skipped=(*plan.skipped, *skipped))


def _request_suggestions(builder: RequestBuilder, suggestions: Suggestions) -> None:
    for suggestion in suggestions:
        if suggestion.keywords and (photo := builder.find_photo(suggestion.photo)):
            keywords = [suggested.keyword for suggested in suggestion.keywords]
            builder.add_keywords(photo, keywords, confirmed=False)
