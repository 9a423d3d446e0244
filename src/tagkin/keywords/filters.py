"""Name-based filters for keywords that do not describe a photo's content."""

import re
from collections.abc import Sequence

from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword
from tagkin.photo import ReadingOptions

# Matched case-sensitively, so that a user's German `Auto|BMW` is not filtered.
_INTERNAL_PREFIXES = ("darktable|", "auto|", "st|", "_Digikam_Internal_Tags_|")

_YEAR = r"(?:18|19|20)\d\d"
_MONTH_OR_SEASON = (
    "(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|january|february|march|april|may|june|july"
    "|august|september|october|november|december|spring|summer|autumn|fall|winter"
    "|januar|februar|märz|mai|juni|juli|oktober|dezember|frühling|sommer|herbst"
    "|janvier|février|mars|avril|juin|juillet|août|septembre|octobre|novembre|décembre"
    "|enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre)"
)
_DATE_PART = rf"(?:\d\d?(?:st|nd|rd|th)?|{_MONTH_OR_SEASON})"
_DATE_SEPARATOR = r"[-_./:,| 年月]+"
# A year, optionally with months, days or another year. It may span the trailing levels.
_DATE = re.compile(
    rf"(?:^|\|)(?:(?:{_DATE_PART}{_DATE_SEPARATOR}){{0,2}}{_YEAR}"
    rf"(?:{_DATE_SEPARATOR}(?:{_DATE_PART}|{_YEAR})){{0,5}}[年月日]?"
    rf"|{_YEAR}(?:'?s|[01]\d[0-3]\d)|\d\d?([-./])\d\d?\1\d\d)\Z"
)


def is_internal_keyword(keyword: str) -> bool:
    """Return whether `keyword` is an internal tag of darktable, digiKam or STAG."""
    return keyword.startswith(_INTERNAL_PREFIXES)


def is_date(keyword: str) -> bool:
    """Return True for `2019`, `Fall 2023` and `When|2019|June`, but not for `2019|Wedding`."""
    return _DATE.search(fold_keyword(keyword)) is not None


def get_branch_depth(keyword: str, branch: str) -> int:
    """Return the end offset of the last whole-level match of `branch` in `keyword`, or 0."""
    pattern = f"{LEVEL_SEPARATOR}{fold_keyword(branch)}{LEVEL_SEPARATOR}"
    start = f"{LEVEL_SEPARATOR}{fold_keyword(keyword)}{LEVEL_SEPARATOR}".rfind(pattern)
    return 0 if start < 0 else start + len(pattern)


def get_user_override(keyword: str, options: ReadingOptions) -> bool | None:
    """Return True if `options` includes `keyword`, False if it excludes it, else None.

    If both match, the deeper branch takes precedence, and exclusion wins a tie.
    """
    included = max((get_branch_depth(keyword, branch) for branch in options.include), default=0)
    excluded = max((get_branch_depth(keyword, branch) for branch in options.exclude), default=0)
    return included > excluded if included or excluded else None


def is_unlearned(keyword: str, branches: Sequence[str]) -> bool:
    """Return whether `keyword` is one of the unlearned `branches`, or a descendant of one."""
    path = f"{fold_keyword(keyword)}{LEVEL_SEPARATOR}" if branches else ""
    return any(path.startswith(f"{fold_keyword(branch)}{LEVEL_SEPARATOR}") for branch in branches)
