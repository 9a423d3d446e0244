"""The directories in which photo apps keep their settings and databases."""

import os
from pathlib import Path


def list_config_directories(flatpak_id: str, snap_name: str) -> list[Path]:
    """Return the configuration roots of all systems and package formats. Most will not exist."""
    home = Path(os.path.expanduser("~"))
    return [
        *map(Path, filter(None, map(os.environ.get, ("XDG_CONFIG_HOME", "LOCALAPPDATA")))),
        home / ".config",
        home / "Library/Preferences",
        home / ".var/app" / flatpak_id / "config",
        home / "snap" / snap_name / "current/.config",
    ]


def list_ancestors(directory: Path) -> list[Path]:
    """Return `directory` and all its parents."""
    return [directory, *directory.parents]
