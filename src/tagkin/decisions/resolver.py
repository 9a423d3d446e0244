"""Derives the state of one photo's decisions from its log entries and its source.

A decision is pending until it is written or the source is seen to agree with it. After that it is
closed, and the source alone says whether the photo has the keyword.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from tagkin.catalog.decisions import EntryKind, LogEntry
from tagkin.decisions.database_lag import reconcile_writes
from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword
from tagkin.keywords.lists import find_spellings, is_same_keyword
from tagkin.photo import Photo


class Decision(NamedTuple):
    """The verdict in effect on one keyword. If it is closed, `accepted` follows the source."""

    keyword: str
    accepted: bool
    is_pending: bool


@dataclass(frozen=True, slots=True)
class Resolution:
    """One photo with its decisions."""

    source_photo: Photo
    """As the source has it, with the unconfirmed marks that only the log still has."""
    decisions: tuple[Decision, ...] = ()
    is_finished: bool = False
    """Whether the user declared its keywords complete."""
    is_stale: bool = False
    """Whether an apply or undo has changed the photo since the source was read."""
    sidecar_removals: tuple[LogEntry, ...] = ()
    """The `WRITE` entries of the rejections that were written only to a sidecar."""
    observations: tuple[LogEntry, ...] = ()
    """Entries that record what the source shows, for the caller to append to the log."""
    renamed: frozenset[str] = frozenset()
    """The keywords of the `decisions` that come from a rename."""

    @property
    def verdicts(self) -> tuple[Decision, ...]:
        """The `decisions` that say whether a keyword suits the photo: all but renames."""
        return tuple(d for d in self.decisions if d.keyword not in self.renamed)

    @property
    def photo(self) -> Photo:
        """The photo as it will be once the pending decisions are written."""
        pending = [decision for decision in self.decisions if decision.is_pending]
        if not pending:
            return self.source_photo
        photo, decided = self.source_photo, {fold_keyword(d.keyword) for d in pending}
        kept = [keyword for keyword in photo.keywords if fold_keyword(keyword) not in decided]
        return replace(
            photo,
            keywords=(*kept, *(decision.keyword for decision in pending if decision.accepted)),
            unconfirmed=tuple(k for k in photo.unconfirmed if fold_keyword(k) not in decided),
        )


class SourceView(Protocol):
    """One read of the source at `root`.

    `scope` names where the source keeps its keywords, and `revision` is the log's latest step
    before the read.
    """

    root: str
    scope: str
    revision: int
    separator: str | None
    """The character at which the source, if it is an app's database, splits a keyword."""

    def is_sidecar_modified(self, photo: Photo, since: float) -> bool:
        """Return whether `photo` has a sidecar that was modified after the time `since`."""

    def is_unchanged(self, photo: Photo) -> bool:
        """Return whether the source still has `photo` as it was read."""


def resolve_photo(photo: Photo, entries: Sequence[LogEntry], view: SourceView) -> Resolution:
    """Resolve the log `entries` of `photo`, which must be in order."""
    photo, entries, observations = reconcile_writes(
        photo, entries, view.scope, view.revision, view.separator
    )
    history = _replay_entries(entries, view)

    def is_removed_by_user(entry: LogEntry) -> bool:
        # A sidecar that is unreadable, left behind in a move or ignored by this app is no edit.
        return (
            entry.scope == view.scope
            and not photo.has_read_error
            and (not entry.in_sidecar or view.is_sidecar_modified(photo, entry.time))
        )

    unconfirmed = dict.fromkeys(photo.unconfirmed)
    for suggestion in history.list_open_suggestions():
        verdict = history.verdicts.get(fold_keyword(suggestion.keyword))
        if spellings := find_spellings(suggestion.keyword, photo.keywords):
            # Whether the file still has the mark decides about an accepted keyword, which the user
            # may have accepted in the spelling that an app gave it.
            verdicts = [verdict, *(history.verdicts.get(fold_keyword(k)) for k in spellings)]
            if not any(entry and entry.accepted for entry in verdicts):
                unconfirmed.update(dict.fromkeys(spellings))
        elif is_removed_by_user(suggestion):
            observations.append(suggestion._replace(kind=EntryKind.WITHDRAW))
            if verdict is None:
                observations.append(suggestion._replace(kind=EntryKind.DISMISS, accepted=False))
                history.verdicts[fold_keyword(suggestion.keyword)] = observations[-1]

    decisions, sidecar_removals = [], []
    for verdict in history.verdicts.values():
        closures = history.find_closures(verdict)
        is_present = bool(find_spellings(verdict.keyword, photo.keywords))
        if not closures:
            is_agreed = not photo.has_read_error and (
                _has_confirmed(photo, verdict) if verdict.accepted else not is_present
            )
            decisions.append(Decision(verdict.keyword, verdict.accepted, is_pending=not is_agreed))
            if is_agreed:
                target = max(verdict.step, view.revision)
                observations.append(
                    verdict._replace(kind=EntryKind.AGREE, target=target, scope=view.scope)
                )
            continue
        if is_present:
            if find_spellings(verdict.keyword, photo.confirmed):
                decisions.append(Decision(verdict.keyword, accepted=True, is_pending=False))
        elif not verdict.accepted or any(map(is_removed_by_user, closures)):
            decisions.append(Decision(verdict.keyword, accepted=False, is_pending=False))
        writes = [closure for closure in closures if closure.kind is EntryKind.WRITE]
        if writes and not verdict.accepted and all(write.in_sidecar for write in writes):
            sidecar_removals.append(writes[-1])

    if entries:
        # Marks that the log lacks, as after format 1, must also outlive an app that drops them.
        observations += [
            LogEntry(
                EntryKind.SUGGEST,
                entries[-1].file,
                keyword,
                scope=view.scope,
                in_sidecar=view.is_sidecar_modified(photo, 0),
            )
            for keyword in photo.unconfirmed
            if not any(is_same_keyword(keyword, s.keyword) for s in history.suggestions.values())
        ]
    if len(unconfirmed) > len(photo.unconfirmed):
        photo = replace(photo, unconfirmed=tuple(k for k in photo.keywords if k in unconfirmed))
    return Resolution(
        photo,
        tuple(decisions),
        history.is_finished,
        history.is_stale,
        tuple(sidecar_removals),
        () if history.is_stale else tuple(observations),
        frozenset(verdict.keyword for verdict in history.verdicts.values() if verdict.is_rename),
    )


@dataclass
class _History:
    """Each dictionary holds the latest entry of its kind on each case-folded keyword."""

    verdicts: dict[str, LogEntry] = field(default_factory=dict)
    renames: dict[str, LogEntry] = field(default_factory=dict)
    suggestions: dict[str, LogEntry] = field(default_factory=dict)
    closures: list[LogEntry] = field(default_factory=list)
    is_finished: bool = False
    is_stale: bool = False

    def find_closures(self, verdict: LogEntry) -> list[LogEntry]:
        if verdict.kind is EntryKind.DISMISS:
            return [verdict]
        return [
            closure for closure in self.closures if _is_closure_of(closure, verdict, verdict.step)
        ]

    def list_open_suggestions(self) -> list[LogEntry]:
        """Return the suggestions that no later apply has confirmed or removed."""
        writes = [closure for closure in self.closures if closure.kind is EntryKind.WRITE]
        return [
            suggestion
            for suggestion in self.suggestions.values()
            if not any(
                write.step > suggestion.step and is_same_keyword(write.keyword, suggestion.keyword)
                for write in writes
            )
        ]


def _replay_entries(entries: Iterable[LogEntry], view: SourceView) -> _History:
    history = _History()
    for entry in entries:
        key = fold_keyword(entry.keyword)
        is_after_read = entry.step > view.revision
        match entry.kind:
            case EntryKind.WRITE | EntryKind.SUGGEST if is_after_read:
                # The source was read before this write, so it cannot show the write's effect.
                history.is_stale = True
            case EntryKind.DECIDE | EntryKind.DISMISS:
                history.verdicts.pop(key, None)
                history.verdicts[key] = entry
                if entry.is_rename:
                    history.renames[key] = entry
            case EntryKind.CLEAR if key in history.renames:
                history.verdicts[key] = history.renames[key]
            case EntryKind.CLEAR:
                history.verdicts.pop(key, None)
            case EntryKind.FINISH:
                history.is_finished = True
            case EntryKind.WRITE:
                history.closures.append(entry)
            case EntryKind.AGREE if entry.scope == view.scope:
                history.closures.append(entry)
            case EntryKind.REOPEN:
                history.is_stale |= is_after_read
                history.closures = [
                    closure
                    for closure in history.closures
                    if not _is_closure_of(closure, entry, entry.target)
                ]
            case EntryKind.SUGGEST:
                history.suggestions[key] = entry
            case EntryKind.WITHDRAW:
                history.suggestions.pop(key, None)
    return history


def _is_closure_of(closure: LogEntry, entry: LogEntry, step: int) -> bool:
    return (
        closure.accepted == entry.accepted
        and closure.target >= step
        and is_same_keyword(closure.keyword, entry.keyword)
    )


def _has_confirmed(photo: Photo, verdict: LogEntry) -> bool:
    # A file cannot hold a flat keyword beside a path that has it as a level, but a rename may
    # remove that path.
    key = fold_keyword(verdict.keyword)
    return any(
        key == other or (key in other.split(LEVEL_SEPARATOR) and not verdict.is_rename)
        for other in map(fold_keyword, photo.confirmed)
    )
