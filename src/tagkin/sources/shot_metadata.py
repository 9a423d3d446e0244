"""Read the metadata of many shots, with progress, error reports and caching."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from tagkin.filesystem.file_types import format_file_group
from tagkin.filesystem.shots import Shot
from tagkin.keywords.filters import get_user_override, is_internal_keyword
from tagkin.photo import Photo, ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.metadata_cache import ShotCache, compute_shot_signature

_MAX_NAMED_FILES = 5


def read_shots_cached(
    shots: list[Shot],
    app: str | None,
    reporter: Reporter,
    cache: ShotCache,
    *,
    report_errors: bool = True,
) -> list[Photo]:
    """Return a photo for each shot, parsing only the shots that changed since they were cached."""
    photos: dict[str, Photo] = {}
    changed: list[Shot] = []
    cached_causes: dict[str, str] = {}
    for shot in shots:
        if entry := cache.get_entry(shot, compute_shot_signature(shot)):
            photo, causes = entry
            photos[photo.path] = photo
            cached_causes |= causes
        else:
            changed.append(shot)
    if report_errors:
        _report_errors(cached_causes, reporter)
    for photo in read_shots(changed, app, reporter, cache, report_errors=report_errors):
        photos[photo.path] = photo
    return [photos[shot[0].path] for shot in shots]


def read_shots(
    shots: list[Shot],
    app: str | None,
    reporter: Reporter,
    cache: ShotCache | None = None,
    *,
    report_errors: bool = True,
) -> list[Photo]:
    """Parse every shot's files, and store the results in `cache` if one is given."""
    if not shots:
        return []
    from tagkin.apps.shot_reader import ReadErrors, read_shot  # Imports exiv2 and lxml.

    photos = []
    causes: dict[str, str] = {}
    with reporter.progress("Reading metadata", len(shots)) as advance:
        for shot in shots:
            # Computed before reading, so that an edit during the read invalidates the entry.
            signature = compute_shot_signature(shot) if cache else 0
            errors = ReadErrors()
            photos.append(read_shot(shot, app, errors))
            if cache and not errors.is_transient:
                cache.put_entry(shot, signature, photos[-1], errors.causes)
            causes |= errors.causes
            advance(1)
    if report_errors:
        _report_errors(causes, reporter)
    return photos


def drop_bookkeeping(photos: list[Photo], options: ReadingOptions) -> list[Photo]:
    """Remove other programs' internal keywords, except those that `options.include` selects."""
    dropped = {
        keyword
        for keyword in {keyword for photo in photos for keyword in photo.keywords}
        if is_internal_keyword(keyword) and not get_user_override(keyword, options)
    }
    if not dropped:
        return photos
    return [
        photo
        if dropped.isdisjoint(photo.keywords)
        else replace(
            photo,
            keywords=tuple([keyword for keyword in photo.keywords if keyword not in dropped]),
            unconfirmed=tuple([keyword for keyword in photo.unconfirmed if keyword not in dropped]),
        )
        for photo in photos
    ]


def report_joined_keywords(photos: list[Photo], reporter: Reporter) -> None:
    """Name a photo whose only keyword is a list of three or more items that recur in other lists.

    It is not split, because photo apps show it as one keyword too.
    """
    sole_keywords = {photo.keywords[0]: photo.path for photo in photos if len(photo.keywords) == 1}
    lists = {
        keyword: items
        for keyword in sole_keywords
        if len(items := set(re.split(r"\s*[,;]\s*", keyword))) > 2
    }
    counts = Counter(item for items in lists.values() for item in items)
    for keyword, items in lists.items():
        if any(counts[item] > 1 for item in items):
            reporter.note(
                f"{sole_keywords[keyword]} has the single keyword {keyword[:80]!r}, and others are "
                "alike. If these are keywords joined by a separator, split them in your photo app."
            )
            return


def _report_errors(causes: dict[str, str], reporter: Reporter) -> None:
    paths_by_cause = defaultdict(list)
    for path, cause in causes.items():
        paths_by_cause[cause].append(path)
    for cause, paths in paths_by_cause.items():
        for path in paths[:_MAX_NAMED_FILES]:
            reporter.note(f"Cannot read keywords from {path}: {cause}.")
        if others := paths[_MAX_NAMED_FILES:]:
            reporter.note(f"The same holds for {format_file_group(others, 'other file')}.")
