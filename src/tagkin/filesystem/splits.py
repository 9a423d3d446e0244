"""Recognizes the `train`, `val` and `test` directories of a data set."""

import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

_SPLIT_NAME = re.compile(
    r"(?:seg_)?(?:train(?:ing)?|val(?:id(?:ation)?)?|dev|test(?:ing)?)[-_ ]?(?:set|data|\d*)", re.I
)


def find_split_levels(directories: Iterable[str]) -> dict[str, int]:
    """Map each directory to the index of the split's name in its `Path.parts`.

    The result is empty unless the directories first diverge into splits, and only into splits.
    """
    parts = {directory: Path(directory).parts for directory in set(directories)}
    levels = zip(*parts.values(), strict=False)
    depth = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, levels))
    if all(len(names) > depth and _SPLIT_NAME.fullmatch(names[depth]) for names in parts.values()):
        return dict.fromkeys(parts, depth)
    return {}


def get_split_rank(name: str) -> int:
    """Return 0 for a training split, 1 for a validation split and 2 for a test split."""
    return 2 if "test" in name.lower() else int(name.lower().startswith(("val", "dev")))


def list_split_names(paths: Iterable[str]) -> list[str]:
    """Return the name of each file's split. All names are empty if there are no splits."""
    directories = list(map(os.path.dirname, paths))
    names = {
        directory: Path(directory).parts[depth]
        for directory, depth in find_split_levels(directories).items()
    }
    return [names.get(directory, "") for directory in directories]
