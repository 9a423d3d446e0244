"""Convert a database's tree of tags to keyword paths."""

import sqlite3
from collections.abc import Mapping

from tagkin.keywords import LEVEL_SEPARATOR, MAX_KEYWORD_LENGTH


def build_keyword_path(tag: int, tags: Mapping[int, tuple[str | None, int]]) -> str:
    """Join the names from the top level down to `tag`.

    `tags` maps each ID to its name and its parent's ID. A root without a name is omitted.
    """
    path = ""
    while tag in tags and tags[tag][0] is not None:
        name, tag = tags[tag]
        path = f"{name}{LEVEL_SEPARATOR}{path}"
        if len(path) > MAX_KEYWORD_LENGTH + 1:
            raise sqlite3.DatabaseError(
                f"a keyword is its own parent or has over {MAX_KEYWORD_LENGTH:,} characters"
            )
    return path.removesuffix(LEVEL_SEPARATOR)
