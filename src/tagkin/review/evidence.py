"""Compares the capture metadata of two photos. The model's reason is `describe_evidence`."""

import numpy as np

from tagkin.annotate.context.geometry import to_cartesian
from tagkin.capture import Capture

_TIME_UNITS = (("year", 31_557_600), ("month", 2_629_800), ("day", 86_400), ("hour", 3600))
_SECONDS_PER_MINUTE = 60


def describe_relation(capture: Capture, other: Capture) -> tuple[str, ...]:
    """Return phrases such as `12 min later`, `200 m away` and `same camera` for `other`."""
    phrases = []
    if capture.taken is not None and other.taken is not None:
        phrases.append(_describe_interval(other.taken - capture.taken))
    if capture.coordinates and other.coordinates:
        points = to_cartesian(np.array([capture.coordinates, other.coordinates]))
        kilometers = float(np.linalg.norm(points[0] - points[1]))
        phrases.append(
            f"{round(kilometers * 1000, -1):.0f} m away"
            if kilometers < 1
            else f"{kilometers:,.0f} km away"
        )
    if capture.camera and other.camera:
        phrases.append("same camera" if capture.camera == other.camera else "other camera")
    return tuple(phrases)


def _describe_interval(seconds: float) -> str:
    direction = "later" if seconds > 0 else "earlier"
    for unit, unit_seconds in _TIME_UNITS:
        if count := int(abs(seconds) // unit_seconds):
            return f"{count} {unit}{'s' * (count > 1)} {direction}"
    minutes = int(abs(seconds) // _SECONDS_PER_MINUTE)
    return f"{minutes} min {direction}" if minutes else "same time"
