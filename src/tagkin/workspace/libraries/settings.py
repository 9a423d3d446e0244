"""The options that a library remembers, and their combination with the given ones."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tagkin.apps.databases.file_names import get_database_app
from tagkin.catalog.decisions import Catalog
from tagkin.errors import InputError
from tagkin.filesystem.urls import is_url
from tagkin.keywords import fold_keyword
from tagkin.reporting import Reporter

OPTION_NAMES = (
    *("app", "exclude", "include", "folder_names", "vocabulary", "features"),
    *("thesaurus", "thesaurus_language", "photo_column", "keyword_columns", "image_directory"),
    *("separator", "level_separator", "sheet"),
)
# The app is a setting of its own, because a subdirectory can have another one than its library.
APP_SETTING = "app"
_OPTIONS_SETTING = "options"
# Options that are paths are stored under this key, relative to the library if they are inside.
_PATHS_KEY = "paths"
_OPPOSITE_OPTIONS = {"exclude": "include", "include": "exclude"}

type OptionValues = dict[str, Any]
"""Values by the names in `OPTION_NAMES`. Files are absolute `Path`s, and lists are tuples."""


@dataclass(frozen=True)
class LibrarySettings:
    """The options of `source`, which is the library `root` or a part of it.

    `given` holds the options that the caller has passed explicitly.
    """

    catalog: Catalog
    source: Path
    root: Path
    given: OptionValues

    @property
    def _is_app_implied(self) -> bool:
        """Whether the source is an app's database or server, so that no app is remembered."""
        return bool(get_database_app(self.source)) or is_url(self.source)

    def read_options(self) -> OptionValues:
        """Return the remembered options."""
        stored = json.loads(self.catalog.get_own_setting(self.root, _OPTIONS_SETTING) or "{}")
        if not self._is_app_implied:
            stored["app"] = self.catalog.get_setting(self.source, APP_SETTING)
        stored |= {name: self.root / path for name, path in stored.get(_PATHS_KEY, {}).items()}
        return {
            name: tuple(value) if isinstance(value, list) else value
            for name in OPTION_NAMES
            if (value := stored.get(name))
        }

    def merge_options(self) -> OptionValues:
        """Return the given options, and the remembered ones that they do not override."""
        remembered = self.read_options()
        for name, opposite in _OPPOSITE_OPTIONS.items():
            overridden = set(map(fold_keyword, self.given.get(opposite, ())))
            keywords = remembered.get(name, ())
            remembered[name] = tuple(k for k in keywords if fold_keyword(k) not in overridden)
        return {name: value for name, value in (remembered | self.given).items() if value}

    def report_options(self, reporter: Reporter) -> None:
        """Name the remembered options that are in effect, and the exclusions that are not."""
        merged = self.merge_options()
        if in_effect := {name: merged[name] for name in merged if name not in self.given}:
            reporter.note(f"Using the options of {self.root}: {format_options(in_effect)}")
        if dropped := [
            keyword
            for keyword in self.read_options().get("exclude", ())
            if keyword not in merged.get("exclude", ())
        ]:
            reporter.note(f"The given options replace {format_options({'exclude': dropped})}")

    def store_given_options(self, reporter: Reporter) -> None:
        """Remember the given options, and name those that have changed."""
        previous, options = self.read_options(), self.merge_options()
        if self._is_app_implied:
            options.pop("app", None)
        if app := options.get("app"):
            if app != previous.get("app"):
                self.catalog.set_setting(self.source, APP_SETTING, app)
            if self.catalog.get_setting(self.root, APP_SETTING) is None:
                self.catalog.set_setting(self.root, APP_SETTING, app)
        if options != previous:
            self._write_options(options)
        if changed := {
            name: value for name, value in options.items() if value != previous.get(name)
        }:
            reporter.note(f"Remembered {format_options(changed)}. `tagkin options` changes that.")

    def delete_options(self, names: Iterable[str]) -> None:
        """Forget the options `names`, which may be spelled as on the command line."""
        flags = {_get_flag_name(name.removeprefix("--")) for name in names}
        choices = list(map(_get_flag_name, OPTION_NAMES))
        if unknown := flags.difference(choices):
            raise InputError(
                f"There is no option {min(unknown)!r} to forget.",
                remedy=f"Name one of {', '.join(choices)}.",
            )
        options = self.read_options()
        self._write_options({n: options[n] for n in options if _get_flag_name(n) not in flags})
        if "app" in flags:
            for directory in (self.source, self.root):
                self.catalog.delete_setting(directory, APP_SETTING)

    def _write_options(self, options: OptionValues) -> None:
        paths = {
            name: str(value.relative_to(self.root) if value.is_relative_to(self.root) else value)
            for name, value in options.items()
            if isinstance(value, Path)
        }
        stored = {name: options[name] for name in options if name not in ("app", *paths)}
        stored[_PATHS_KEY] = paths
        self.catalog.set_setting(self.root, _OPTIONS_SETTING, json.dumps(stored))


def format_options(options: Mapping[str, Any]) -> str:
    """Return `options` as command-line arguments, such as `--app digikam --exclude People`."""
    arguments = []
    for name, value in options.items():
        flag = f"--{_get_flag_name(name)}"
        if name == "features":
            arguments += [flag, ",".join(value)]
        elif isinstance(value, tuple | list):
            arguments += [argument for item in value for argument in (flag, item)]
        else:
            arguments += [flag] if value is True else [flag, os.fspath(value)]
    return shlex.join(arguments)


def _get_flag_name(name: str) -> str:
    return "keyword-column" if name == "keyword_columns" else name.replace("_", "-")
