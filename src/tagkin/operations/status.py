"""The `status` command: summarizes a library and names the next step, without decoding a photo."""

import os
import shlex
from collections import Counter
from dataclasses import dataclass, replace

from tagkin.apps.databases.file_names import get_database_app
from tagkin.concepts.methods import MIN_PHOTOS
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.workspace.libraries.settings import LibrarySettings, OptionValues
from tagkin.workspace.scan_state import find_scanned_photos
from tagkin.workspace.workspace import Workspace


@dataclass(frozen=True)
class NextStep:
    """A shell command, and why to run it."""

    command: str
    reason: str


@dataclass(frozen=True)
class LibraryStatus:
    """The state of `source`, which is the library `library` or a part of it.

    Of `n_photos`, `n_tagged` have a keyword that is learned, with pending decisions applied.
    `n_new` are not scanned yet, by directory in `new_directories`, and `n_unconfirmed` have
    keywords that no person confirmed. `n_pending` decisions are not written yet. The library learns
    `n_keywords`, of which `n_learnable` have at least five photos, and not `n_left_out` others.
    """

    source: str
    library: str
    n_photos: int
    n_tagged: int
    n_untagged: int
    n_new: int
    new_directories: dict[str, int]
    n_unconfirmed: int
    n_pending: int
    n_keywords: int
    n_learnable: int
    n_left_out: int
    options: OptionValues
    next_step: NextStep | None = None


def get_status(workspace: Workspace, settings: LibrarySettings) -> LibraryStatus:
    """Count the source's photos, decisions and keywords."""
    resolutions = workspace.resolve_decisions().resolutions
    photos = workspace.get_decided_collection().photos
    is_part = settings.root != workspace.source
    library = workspace.with_source(settings.root) if is_part else workspace
    library_photos = library.get_decided_collection().photos if is_part else photos
    vocabulary = build_vocabulary(library_photos, library.options)
    tagged_count = sum(
        any(vocabulary.index(keyword) is not None for keyword in photo.confirmed)
        for photo in photos
    )
    scanned = find_scanned_photos(workspace, [photo.path for photo in photos])
    new_directories = Counter(os.path.dirname(p.path) for p in photos if p.path not in scanned)
    status = LibraryStatus(
        source=workspace.location,
        library=library.location,
        n_photos=len(photos),
        n_tagged=tagged_count,
        n_untagged=len(photos) - tagged_count,
        n_new=new_directories.total(),
        new_directories=dict(new_directories),
        n_unconfirmed=sum(bool(photo.unconfirmed) for photo in photos),
        n_pending=sum(d.is_pending for item in resolutions.values() for d in item.decisions),
        n_keywords=len(vocabulary.keywords),
        n_learnable=sum(count >= MIN_PHOTOS for count in vocabulary.counts),
        n_left_out=len(vocabulary.left_out),
        options=settings.read_options(),
    )
    return replace(status, next_step=_select_next_step(workspace, status))


def _select_next_step(workspace: Workspace, status: LibraryStatus) -> NextStep | None:
    source, is_directory = shlex.quote(status.source), workspace.source.is_dir()
    is_database = get_database_app(workspace.source) is not None
    if status.n_pending and not (is_directory or is_database):
        return NextStep(f"tagkin export {source} -o keywords.csv", "exports your decisions")
    if status.n_pending:
        app_option = "" if is_database or "app" in status.options else " --app APP"
        return NextStep(f"tagkin apply {source}{app_option}", "writes your decisions to the files")
    if is_directory and status.n_untagged and 0 < status.n_new < status.n_photos:
        directory = os.path.commonpath(status.new_directories)
        photos = "" if directory == status.source else f" {shlex.quote(directory)}"
        return NextStep(
            f"tagkin review {shlex.quote(status.library) if photos else source}{photos}",
            "scans the new photos and suggests their keywords",
        )
    if status.n_unconfirmed:
        return NextStep(f"tagkin review {source}", "confirms or rejects the unconfirmed keywords")
    if status.n_untagged:
        return NextStep(f"tagkin review {source}", "suggests keywords for the untagged photos")
    return None
