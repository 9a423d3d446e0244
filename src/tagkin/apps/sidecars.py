"""The two names of a sidecar, and which one an app uses."""

import os

from tagkin.apps.profiles import APP_PROFILES
from tagkin.filesystem.file_types import fold_file_name


def get_short_sidecar_path(photo: str) -> str:
    """Return `x.xmp` for `x.cr2`."""
    return f"{os.path.splitext(photo)[0]}.xmp"


def get_long_sidecar_path(photo: str) -> str:
    """Return `x.cr2.xmp` for `x.cr2`."""
    return f"{photo}.xmp"


def is_long_sidecar(sidecar: str, photo: str) -> bool:
    """Return whether `sidecar` has the long name, ignoring case and Unicode normalization."""
    return fold_file_name(sidecar) == fold_file_name(get_long_sidecar_path(photo))


def is_preferred_sidecar(app: str | None, sidecar: str, photo: str) -> bool:
    """Return whether `sidecar` has the name that takes precedence in `app`."""
    naming = "long" if is_long_sidecar(sidecar, photo) else "short"
    return app is not None and APP_PROFILES[app].preferred_sidecar == naming
