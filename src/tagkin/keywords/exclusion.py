"""Identifies the keywords that must not leave the library: private and excluded ones."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword, get_leaf
from tagkin.keywords.filters import get_branch_depth
from tagkin.photo import Photo, ReadingOptions

EXCLUDED_REASON = "excluded"
PRIVATE_REASON = "private"

# The level separators of digiKam and Immich, of Windows, and of spreadsheets.
_FOREIGN_SEPARATORS = re.compile(r"[/\\>]")


class ExclusionFilter:
    """Matches the private keywords of `photos` and the branches of `options.exclude`.

    Apps copy a path's levels into flat keywords, so a flat keyword also matches if it repeats a
    level at or below an excluded branch, or the last level of a private keyword.
    """

    def __init__(self, photos: Sequence[Photo], options: ReadingOptions) -> None:
        self._excluded = list(map(_fold_levels, options.exclude))
        self._included = list(map(_fold_levels, options.include))
        private = set(map(_fold_levels, {keyword for photo in photos for keyword in photo.private}))
        self._private = private | set(map(get_leaf, private))
        self._excluded_levels = set(map(get_leaf, self._excluded))
        keywords = {word for photo in photos for word in photo.keywords} if self._excluded else ()
        paths = set(map(_fold_levels, keywords))
        for path in paths:
            if depth := self._get_excluded_depth(path):
                self._excluded_levels.update(path[depth - 1 :].split(LEVEL_SEPARATOR))
        self.unmatched_branches = [
            name
            for name, branch in zip(options.exclude, self._excluded, strict=True)
            if get_leaf(branch) not in paths
            and not any(get_branch_depth(path, branch) for path in paths)
        ]
        self.get_reason = cache(self._find_reason)

    def filter_keywords(self, keywords: Iterable[str]) -> tuple[str, ...]:
        """Return the `keywords` that are neither private nor excluded."""
        return tuple(keyword for keyword in keywords if not self.get_reason(keyword))

    def filter_photo(self, photo: Photo) -> Photo:
        """Return `photo` without its private and excluded keywords, and without private levels."""
        if not (self._private or any(map(self.get_reason, photo.keywords))):
            return photo
        return replace(
            photo,
            keywords=self._filter_levels(photo.keywords),
            unconfirmed=self._filter_levels(photo.unconfirmed),
            private=(),
        )

    def _filter_levels(self, keywords: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self._drop_private_levels, self.filter_keywords(keywords))))

    def _drop_private_levels(self, keyword: str) -> str:
        levels = keyword.split(LEVEL_SEPARATOR)
        return LEVEL_SEPARATOR.join(
            level
            for depth, level in enumerate(levels, 1)
            if self.get_reason(LEVEL_SEPARATOR.join(levels[:depth])) != PRIVATE_REASON
        )

    def _find_reason(self, keyword: str) -> str | None:
        path = _fold_levels(keyword)
        if self._get_excluded_depth(path):
            return EXCLUDED_REASON
        # Only its own name includes a private keyword, not the name of a branch above it.
        if any(f"|{path}".endswith(f"|{name}") for name in self._included):
            return None
        if path in self._private:
            return PRIVATE_REASON
        return EXCLUDED_REASON if path in self._excluded_levels else None

    def _get_excluded_depth(self, path: str) -> int:
        """Return the depth of the deepest matching exclusion, or 0 if an inclusion is deeper."""
        excluded, included = (
            max((get_branch_depth(path, branch) for branch in branches), default=0)
            for branches in (self._excluded, self._included)
        )
        return excluded if excluded >= included else 0


def drop_excluded_entries(reasons: Mapping[str, str]) -> dict[str, str]:
    """Return a keyword-to-reason mapping without its private and excluded keywords."""
    return {
        keyword: reason
        for keyword, reason in reasons.items()
        if reason not in (EXCLUDED_REASON, PRIVATE_REASON)
    }


def _fold_levels(keyword: str) -> str:
    return fold_keyword(_FOREIGN_SEPARATORS.sub(LEVEL_SEPARATOR, keyword))
