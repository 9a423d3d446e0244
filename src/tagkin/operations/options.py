"""The `options` command, and the options that `review`, `apply` and `watch` remember."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tagkin.apps.profiles import get_app_profile
from tagkin.catalog.model_file import is_model_file
from tagkin.operations.keywords import load_thesaurus
from tagkin.photo import TableOptions
from tagkin.workspace.libraries.membership import ROLE_SETTING, Role, find_library_root
from tagkin.workspace.libraries.registry import recognize_moved_library, register_library
from tagkin.workspace.libraries.settings import OPTION_NAMES, LibrarySettings, OptionValues
from tagkin.workspace.workspace import Workspace


def to_absolute_path(path: str | os.PathLike[str]) -> Path:
    """Return `path` in the form in which an option's path is remembered."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def load_settings(workspace: Workspace, given: OptionValues) -> LibrarySettings:
    """Find the library of the workspace's source. A value of None in `given` is not given."""
    if workspace.source.is_dir():
        recognize_moved_library(workspace)
    given = {name: value for name, value in given.items() if value is not None}
    return LibrarySettings(workspace.catalog, workspace.source, find_library_root(workspace), given)


def apply_settings(workspace: Workspace, settings: LibrarySettings) -> Workspace:
    """Return a workspace with the given and the remembered options, and name the latter."""
    settings.report_options(workspace.reporter)
    options = settings.merge_options()
    workspace = workspace.with_options(
        folder_names=options.get("folder_names", False),
        exclude=options.get("exclude", ()),
        include=options.get("include", ()),
        vocabulary=os.fspath(options["vocabulary"]) if "vocabulary" in options else None,
        thesaurus=load_thesaurus(
            options.get("thesaurus"), options.get("thesaurus_language"), workspace.reporter
        ),
        table=TableOptions(
            options.get("photo_column"),
            options.get("keyword_columns", ()),
            os.fspath(options["image_directory"]) if "image_directory" in options else None,
            options.get("separator"),
            options.get("level_separator"),
            options.get("sheet"),
        ),
    )
    workspace.requested_features = options.get("features")
    return workspace


def record_library(workspace: Workspace, settings: LibrarySettings) -> None:
    """Record the library, so that it is found from its subdirectories and after a move."""
    is_root = settings.root == workspace.source
    register_library(workspace if is_root else workspace.with_source(settings.root))


def remember_options(
    workspace: Workspace, settings: LibrarySettings, app: str | None = None
) -> None:
    """Validate and store the given options, and `app`. A saved model remembers nothing."""
    if is_model_file(workspace.source):
        return
    workspace.photo_source  # noqa: B018 - Raises if table options are given for a directory.
    given = dict(settings.given)
    if app := app or given.get("app"):
        given["app"] = get_app_profile(app).name
    if vocabulary := given.get("vocabulary"):
        from tagkin.learning.registry import DEFAULT_METHOD
        from tagkin.learning.vocabulary_choice import choose_vocabulary

        choice = choose_vocabulary(workspace, DEFAULT_METHOD, vocabulary)
        if choice and choice.words is not None:
            given["vocabulary"] = to_absolute_path(vocabulary)
    record_library(workspace, settings)
    replace(settings, given=given).store_given_options(workspace.reporter)


def forget_options(settings: LibrarySettings, names: Iterable[str] | None) -> None:
    """Delete the remembered options `names`, or all of them."""
    settings.delete_options(OPTION_NAMES if names is None else names)


def set_standalone(workspace: Workspace, is_standalone: bool) -> None:
    """Make the directory a library of its own, or a part of the library above it."""
    role = Role.STANDALONE if is_standalone else Role.PART
    workspace.catalog.set_setting(workspace.source, ROLE_SETTING, role)
    register_library(workspace)
