"""Decides whether a directory is part of a known library, or a library of its own."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from tagkin.catalog.decisions import Catalog
from tagkin.errors import InputError, StorageError
from tagkin.keywords import fold_keyword, get_leaf
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.workspace.libraries.registry import is_known_library
from tagkin.workspace.workspace import Workspace

ROLE_SETTING = "role"
# A new shoot may have a few keywords of its own, such as those of an import preset.
_MIN_OWN_KEYWORD_COUNT = 3
_MIN_SHARED_FRACTION = 0.25


class Role(StrEnum):
    """A directory's relation to the library above it. The values are stored in the catalog."""

    PART = "part"
    STANDALONE = "standalone"


def find_library_root(workspace: Workspace) -> Path:
    """Return the library that the source is a part of, or else the source itself.

    The result is stored, so that it does not change as the directory gains keywords.
    """
    source, catalog = workspace.source, workspace.catalog
    if not source.is_dir() or (ancestor := _find_known_ancestor(catalog, source)) is None:
        return source
    role = catalog.get_own_setting(source, ROLE_SETTING)
    if role is None:
        role = Role.STANDALONE if _has_own_vocabulary(workspace, ancestor) else Role.PART
        with suppress(StorageError):
            catalog.set_setting(source, ROLE_SETTING, role)
    return ancestor if role == Role.PART else source


def _find_known_ancestor(catalog: Catalog, directory: Path) -> Path | None:
    """Return the nearest library above `directory`. The home directory is never one."""
    home = Path.home().resolve()
    for ancestor in directory.parents:
        # A library's traversal skips hidden directories.
        is_hidden = directory.relative_to(ancestor).parts[0].startswith(".")
        if is_hidden or home.is_relative_to(ancestor.resolve()):
            return None
        role = catalog.get_own_setting(ancestor, ROLE_SETTING)
        if role != Role.PART and is_known_library(catalog, ancestor):
            return ancestor
    return None


def _has_own_vocabulary(workspace: Workspace, ancestor: Path) -> bool:
    """Return whether the source was used as a library, or has keywords that `ancestor` lacks."""
    try:
        photos = workspace.collection.photos
    except InputError:
        return False  # It has no photos yet.
    names = {_get_name(keyword) for keyword in build_vocabulary(photos).keywords}
    if names and is_known_library(workspace.catalog, workspace.source):
        return True
    if len(names) < _MIN_OWN_KEYWORD_COUNT:
        return False
    own_paths = {photo.path for photo in photos}
    other_keywords = {
        keyword
        for photo in workspace.with_source(ancestor).collection.photos
        if photo.path not in own_paths
        for keyword in photo.keywords
    }
    return len(names & set(map(_get_name, other_keywords))) < _MIN_SHARED_FRACTION * len(names)


def _get_name(keyword: str) -> str:
    return fold_keyword(get_leaf(keyword))
