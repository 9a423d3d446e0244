"""Selects the library that a command learns from, and the photos that it works on."""

import os
import shlex
from collections.abc import Set
from typing import Any

from tagkin.catalog.model_file import is_model_file
from tagkin.errors import InputError
from tagkin.filesystem.urls import is_url
from tagkin.operations.options import record_library, remember_options
from tagkin.operations.suggest import Suggestions, suggest_keywords
from tagkin.reporting import Reporter
from tagkin.workspace.libraries.settings import LibrarySettings
from tagkin.workspace.targeted_workspace import TargetedWorkspace
from tagkin.workspace.workspace import Workspace

type StrPath = str | os.PathLike[str]


def select_workspace(
    workspace: Workspace, settings: LibrarySettings, photos: StrPath | None
) -> Workspace:
    """Return a workspace whose `target` is `photos`, or else the source within its library."""
    if photos is not None:
        library, target = workspace, workspace.with_source(photos)
    elif settings.root != workspace.source:
        library, target = workspace.with_source(settings.root), workspace
        workspace.reporter.note(
            f"{workspace.source} is part of the library {settings.root}, so tagkin learns from "
            f"that. `tagkin options {shlex.quote(workspace.location)} --standalone` ends this."
        )
    else:
        return workspace
    app = workspace.options.app or target.options.app
    library, target = (
        part if part.options.app == app else part.with_options(app=app)
        for part in (library, target)
    )
    return TargetedWorkspace(library, target)


def prepare_review(
    workspace: Workspace, settings: LibrarySettings, photos: StrPath | None
) -> Workspace:
    """Check that a review is possible, remember the options, and return its workspace."""
    if is_model_file(workspace.source):
        raise InputError(
            f"A review learns from each decision, and {workspace.source} cannot learn.",
            remedy="Name the library instead of the saved model, or use `tagkin apply MODEL "
            "PHOTOS`.",
        )
    selected = select_workspace(workspace, settings, photos)
    locations = {selected.location, selected.target.location}
    if len(locations) > 1 and any(map(is_url, locations)):
        raise InputError("Review a server by its address alone, without another source.")
    for part in {selected, selected.target}:
        part.photo_source.list_photos(Reporter())  # Raises if the source has no photos.
    remember_options(workspace, settings)
    return selected


def suggest_in_library(
    workspace: Workspace, settings: LibrarySettings, photos: StrPath | None, **options: Any
) -> Suggestions:
    """Return `Library.suggest`'s result. `options` are those of `suggest_keywords`."""
    options["include_tagged"] |= photos is not None
    suggestions = suggest_for_target(select_workspace(workspace, settings, photos), **options)
    record_library(workspace, settings)
    return suggestions


def suggest_for_target(
    workspace: Workspace, keys: Set[str] | None = None, **options: Any
) -> Suggestions:
    """Suggest keywords for the photos of `workspace.target`, or for those among them in `keys`.

    Photos outside the library are learned from only once the user has decided on some of them.
    """
    if isinstance(workspace, TargetedWorkspace) and keys is None and _is_foreign(workspace):
        return suggest_keywords(workspace.library, workspace.target.location, **options)
    return suggest_keywords(
        workspace, keys=workspace.target_keys if keys is None else keys, **options
    )


def _is_foreign(workspace: TargetedWorkspace) -> bool:
    """Return whether the target is a separate source that the model does not depend on."""
    target = workspace.target
    if is_model_file(workspace.source) or is_url(workspace.location) or not target.source.is_dir():
        return True
    if not workspace.outside_photos:
        return not workspace.source.is_dir()  # A table has other keywords than its photo files.
    resolutions = target.resolve_decisions().resolutions
    return not any(resolution.decisions for resolution in resolutions.values())
