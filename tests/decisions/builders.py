"""Direct access to the decision log, for tests that need no review."""

from tagkin import Library
from tagkin.catalog.decisions import Catalog, EntryKind, LogEntry
from tagkin.decisions.log import DecisionLog
from tagkin.images import compute_fingerprint


def record_decision(path, keyword, accepted, root=None):
    """Log a decision on the photo at `path` in the library `root`, and return its step."""
    root = root or path.parent
    with Library.open(root) as library:
        workspace = library._workspace
        workspace.resolve_decisions()
        photo = str(path), compute_fingerprint(path).identity
        (file,) = workspace.decisions.tracker.track_files([photo], str(root))
        return workspace.catalog.append_step([LogEntry(EntryKind.DECIDE, file, keyword, accepted)])


def list_entries(kind=EntryKind.DECIDE):
    """Return the log's entries of `kind` that are not undone or cleared, oldest first."""
    log = DecisionLog(Catalog())
    log.update()
    entries = []
    for step in sorted(log.iter_steps_in_effect()):
        for entry in log.get_step(step):
            if entry.kind is EntryKind.CLEAR:
                entries = [e for e in entries if (e.file, e.keyword) != (entry.file, entry.keyword)]
            elif entry.kind is kind:
                entries.append(entry)
    return entries


def get_decided_keywords(source, name):
    """Return the sorted keywords that `export` gives the photo whose path ends in `name`."""
    with Library.open(source) as library:
        photos = library._workspace.get_decided_collection().photos
    return next(sorted(photo.confirmed) for photo in photos if photo.path.endswith(name))
