"""Recognize a photo app's database by its file name."""

import os
import re

_PATTERNS = {
    "lightroom": re.compile(r".+\.lrcat"),
    "digikam": re.compile(r"digikam.*\.db"),
    "darktable": re.compile(r"library.*\.db"),
}


def get_database_app(path: str | os.PathLike[str]) -> str | None:
    """Return the name of the app whose database the file `path` is, or None."""
    name = os.path.basename(path).lower()
    apps = (app for app, pattern in _PATTERNS.items() if pattern.fullmatch(name))
    return next((app for app in apps if os.path.isfile(path)), None)
