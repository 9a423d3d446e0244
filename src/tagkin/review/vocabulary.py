"""Lists the library's keywords, and renames, merges, moves and excludes them."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from tagkin.catalog.decisions import EntryKind, LogEntry
from tagkin.decisions.resolver import Resolution
from tagkin.errors import InputError
from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword, get_ancestors, normalize_keyword
from tagkin.keywords.filters import is_unlearned
from tagkin.review.drafts import Draft
from tagkin.review.keyword_input import validate_keyword
from tagkin.review.overlay import DecisionOverlay
from tagkin.review.results import KeywordUsage
from tagkin.review.snapshot import Snapshot
from tagkin.review.state import ReviewState


def list_keywords(state: ReviewState) -> list[KeywordUsage]:
    """Return each keyword in use and each of their ancestors, in hierarchical order."""
    with state.lock_overlay() as overlay:
        snapshot, counts, exclusions = (
            overlay.snapshot,
            _count_spellings(overlay),
            overlay.exclusions,
        )
    names: dict[str, str] = {}
    photo_counts: Counter[str] = Counter()
    for spelling, count in counts.most_common():
        photo_counts[fold_keyword(spelling)] += count
        for name in (spelling, *get_ancestors(spelling)):
            names.setdefault(fold_keyword(name), name)
    return [
        KeywordUsage(
            name,
            photo_counts[key],
            is_excluded=is_unlearned(name, exclusions),
            reason=snapshot.photos.vocabulary.left_out.get(name, ""),
        )
        for key, name in sorted(names.items(), key=lambda item: item[0].split(LEVEL_SEPARATOR))
    ]


def _count_spellings(overlay: DecisionOverlay) -> Counter[str]:
    snapshot = overlay.snapshot
    counts = snapshot.spelling_counts.copy()
    for photo in overlay.changed_photos:
        counts.subtract(snapshot.photos.photos[snapshot.row_by_id[photo]].confirmed)
        counts.update(overlay.get_photo(photo).confirmed)
    return +counts


def draft_exclusion(overlay: DecisionOverlay, keyword: str, is_excluded: bool) -> Draft:
    """Draft excluding `keyword` and its descendants from learning, or including it again."""
    snapshot = overlay.snapshot
    keyword = snapshot.get_canonical_spelling(validate_keyword(snapshot, keyword))
    if is_excluded:
        names = [] if overlay.is_excluded(keyword) else [keyword]
    else:  # This also lifts the exclusion of its ancestors.
        names = [name for name in overlay.exclusions if is_unlearned(keyword, [name])]
    entries = [LogEntry(EntryKind.EXCLUDE, keyword=n, accepted=not is_excluded) for n in names]
    return Draft(exclusions=entries)


def draft_rename(overlay: DecisionOverlay, keyword: str, replacement: str) -> Draft:
    """Draft replacing `keyword` with `replacement` in every photo, in descendants' paths too."""
    snapshot = overlay.snapshot
    replacement = validate_keyword(snapshot, replacement)
    get_new_name = _create_renamer(snapshot, normalize_keyword(keyword), replacement)
    entries = [
        (photo, entry)
        for photo, listed in zip(snapshot.photos.ids, snapshot.photos.photos, strict=True)
        if photo in overlay.decided_photos or any(map(get_new_name, listed.keywords))
        for entry in _iter_rename_entries(overlay.resolve(photo), get_new_name)
    ]
    if not any(entry.is_rename for _, entry in entries):
        raise InputError(f"{keyword!r} must be a keyword in use, other than {replacement!r}.")
    exclusions = list(_iter_renamed_exclusions(overlay, get_new_name))
    return Draft({photo for photo, _ in entries}, entries, exclusions=exclusions)


def _iter_renamed_exclusions(
    overlay: DecisionOverlay, get_new_name: Callable[[str], str]
) -> Iterator[LogEntry]:
    """An exclusion follows its keyword, unless that is merged into one that is in use."""
    used_keys = {
        key
        for name in map(fold_keyword, _count_spellings(overlay))
        for key in (name, *get_ancestors(name))
    }
    for old_name in filter(get_new_name, overlay.exclusions):
        yield LogEntry(EntryKind.EXCLUDE, keyword=old_name, accepted=True)
        if fold_keyword(new_name := get_new_name(old_name)) not in used_keys:
            yield LogEntry(EntryKind.EXCLUDE, keyword=new_name)


def _create_renamer(snapshot: Snapshot, keyword: str, replacement: str) -> Callable[[str], str]:
    """Return a function from a spelling to its new name, or to "" if it keeps its name."""
    key, depth = snapshot.get_keyword_key(keyword), keyword.count(LEVEL_SEPARATOR) + 1
    if fold_keyword(keyword) == fold_keyword(replacement):
        raise InputError(
            f"{keyword!r} and {replacement!r} are the same keyword, since letter case is ignored."
        )
    if LEVEL_SEPARATOR not in replacement and key == snapshot.get_keyword_key(replacement):
        raise InputError(
            f"{replacement!r} is the last level of {keyword!r}, so they are the same keyword.",
            remedy="Choose another parent or another name.",
        )

    @cache
    def get_new_name(spelling: str) -> str:
        if fold_keyword(spelling) == fold_keyword(replacement):
            return ""
        if snapshot.get_keyword_key(spelling) == key:
            return replacement
        if fold_keyword(keyword) in get_ancestors(fold_keyword(spelling)):
            return LEVEL_SEPARATOR.join([replacement, *spelling.split(LEVEL_SEPARATOR)[depth:]])
        return ""

    return get_new_name


def _iter_rename_entries(
    resolution: Resolution, get_new_name: Callable[[str], str]
) -> Iterator[LogEntry]:
    """Yield one photo's entries. The new name inherits the verdict on the old one."""
    photo = resolution.photo
    verdicts = {fold_keyword(verdict.keyword): verdict.accepted for verdict in resolution.verdicts}
    present_keys = set(map(fold_keyword, photo.confirmed))
    for old_name in filter(get_new_name, photo.keywords):
        new_name = get_new_name(old_name)
        yield LogEntry(EntryKind.DECIDE, keyword=old_name, scope=new_name)
        if old_name in photo.confirmed and fold_keyword(new_name) not in present_keys:
            present_keys.add(fold_keyword(new_name))
            scope = "" if verdicts.get(fold_keyword(old_name)) else old_name
            yield LogEntry(EntryKind.DECIDE, keyword=new_name, accepted=True, scope=scope)
    for verdict in resolution.verdicts:
        new_name = "" if verdict.accepted else get_new_name(verdict.keyword)
        if new_name and fold_keyword(new_name) not in present_keys:
            yield LogEntry(EntryKind.DECIDE, keyword=new_name)
