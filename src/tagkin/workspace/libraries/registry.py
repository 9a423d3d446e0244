"""Records a sample of each library's photos, and recognizes a library at a new path by it."""

import json
import os
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tagkin.catalog.decisions import Catalog
from tagkin.decisions.tracker import UNREADABLE, Identify
from tagkin.errors import InputError, StorageError
from tagkin.reporting import Reporter
from tagkin.workspace.workspace import Workspace

SAMPLE_SETTING = "sample"
_SAMPLE_SIZE = 64
# Some photos are deleted, renamed or edited between the sample and the move.
_MAX_MISMATCH_FRACTION = 0.1
_MAX_SAMPLE_AGE_SECONDS = 24 * 3600


class _Sample(NamedTuple):
    """`identities` is keyed by the path relative to the library, with `/` as the separator."""

    time: float
    identities: dict[str, str]

    def is_present(self, directory: Path) -> bool:
        """Return whether the sample's paths exist below `directory`. No file is read."""
        missing = (path for path in self.identities if not os.path.isfile(directory / path))
        return not any(islice(missing, self._get_max_mismatch_count(), None))

    def matches(self, directory: Path, identify: Identify) -> bool:
        """Return whether the sample's photos are at their paths below `directory`."""
        if not self.is_present(directory):
            return False
        expected = {str(directory / path): value for path, value in self.identities.items()}
        actual = identify(expected)
        mismatch_count = sum(actual[path] != identity for path, identity in expected.items())
        return mismatch_count <= self._get_max_mismatch_count()

    def _get_max_mismatch_count(self) -> int:
        return int(_MAX_MISMATCH_FRACTION * len(self.identities))


def is_known_library(catalog: Catalog, directory: Path) -> bool:
    """Return whether `register_library` has recorded `directory`."""
    return catalog.get_own_setting(directory, SAMPLE_SETTING) is not None


def register_library(workspace: Workspace) -> None:
    """Record the workspace's directory as a library, unless it has a current sample."""
    directory, catalog = workspace.source, workspace.catalog
    if not directory.is_dir():
        return
    if stored := catalog.get_own_setting(directory, SAMPLE_SETTING):
        sample = _Sample(*json.loads(stored))
        if time.time() - sample.time < _MAX_SAMPLE_AGE_SECONDS and sample.is_present(directory):
            return
    try:
        paths = workspace.photo_source.list_photos(_SilentReporter())
    except InputError:
        return  # It has no photos yet.
    count = min(_SAMPLE_SIZE, len(paths))
    sampled_paths = [paths[(2 * index + 1) * len(paths) // (2 * count)] for index in range(count)]
    identities = {
        Path(path).relative_to(directory).as_posix(): identity
        for path, identity in workspace.identify(sampled_paths).items()
        if identity != UNREADABLE
    }
    if identities:
        with suppress(StorageError):  # A command that only reads works on a full disk too.
            value = json.dumps(_Sample(time.time(), identities))
            catalog.set_setting(directory, SAMPLE_SETTING, value)


def recognize_moved_library(workspace: Workspace) -> None:
    """If the source or an ancestor has a known library's photos, give it that library's settings.

    The previous path keeps its settings only if it still has the photos, as after a full copy.
    """
    catalog = workspace.catalog
    if is_known_library(catalog, workspace.source):
        return
    samples = {
        library: _Sample(*json.loads(value))
        for library, value in catalog.list_settings(SAMPLE_SETTING).items()
    }
    latest_first = sorted(samples, key=lambda library: samples[library].time, reverse=True)
    # Outermost first, since the settings of a library include those of its subdirectories.
    for directory in (*reversed(workspace.source.parents), workspace.source):
        if is_known_library(catalog, directory):
            continue
        for library in latest_first:
            if samples[library].matches(directory, workspace.identify):
                is_copy = samples[library].is_present(library)
                catalog.copy_settings(library, directory, keep_source=is_copy)
                break


class _SilentReporter(Reporter):
    """The command's own read of the library reports the unreadable directories."""

    def note(self, text: str) -> None:
        pass
