"""The evidence for suggestions, as photo paths and a phrase."""

import math
from typing import NamedTuple

_SECONDS_PER_HOUR = 3600
_SECONDS_PER_DAY = 86_400
_FIXED_REASONS = {
    "pixels": "looks like",
    "directory": "same directory as",
    "camera": "same camera as",
    "gazetteer": "taken in the location of that name, like",
}


class Explanation(NamedTuple):
    """`reason` relates a suggestion to the tagged `photos`. `kind` is from `Evidence.kinds`."""

    photos: tuple[str, ...] = ()
    kind: str = ""
    reason: str = ""


def describe_evidence(kind: str, distance: float) -> str:
    """Return the phrase that precedes the supporting photos, such as `within 200 m of`."""
    if kind == "time":
        if distance <= _SECONDS_PER_HOUR:
            return "same hour as"
        if distance < _SECONDS_PER_DAY:
            return f"within {math.ceil(distance / _SECONDS_PER_HOUR)} hours of"
        days = math.ceil(distance / _SECONDS_PER_DAY)
        return f"within {days} days of" if days > 1 else "within a day of"
    if kind == "location":
        meters = max(math.ceil(distance * 10), 1) * 100
        return f"within {meters} m of" if meters < 1000 else f"within {math.ceil(distance)} km of"
    return _FIXED_REASONS[kind]
