"""The decisions that exclude a keyword from learning.

They concern a library and no file. So a setting lists the library's steps, which makes them follow
it through a move and apply to its subdirectories.
"""

import json
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

from tagkin.catalog.decisions import Catalog, EntryKind, LogEntry
from tagkin.keywords import fold_keyword

_STEPS_SETTING = "exclusion_steps"


def list_exclusion_steps(catalog: Catalog, library: Path) -> list[int]:
    """Return the steps with `EXCLUDE` entries for `library`, including the undone ones."""
    steps: list[int] = json.loads(catalog.get_setting(library, _STEPS_SETTING) or "[]")
    return steps


def append_exclusion_step(catalog: Catalog, library: Path, entries: Iterable[LogEntry]) -> int:
    """Append `entries` as a step whose `EXCLUDE` entries apply to `library`, and return it."""
    with catalog.transaction():
        step = catalog.append_step(entries)
        steps = [*list_exclusion_steps(catalog, library), step]
        catalog.set_setting(library, _STEPS_SETTING, json.dumps(steps))
    return step


def resolve_exclusions(catalog: Catalog, steps: Iterable[int]) -> tuple[str, ...]:
    """Return the keywords that `steps` leave excluded. A redone step counts as a new one."""
    entries: list[LogEntry] = []
    for step in steps:
        history = catalog.read_exclusions(step)
        if history and history[-1].kind is not EntryKind.UNDO:
            latest_step = history[-1].step
            entries += [e._replace(step=latest_step) for e in history if e.step == step]
    latest = {fold_keyword(e.keyword): e for e in sorted(entries, key=attrgetter("step"))}
    return tuple(entry.keyword for entry in latest.values() if not entry.accepted)
