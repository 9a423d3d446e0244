"""The relations between a photo and the tagged photos, each of which is calibrated separately."""

from enum import IntEnum

SESSION_GAP_SECONDS = 3 * 3600
"""A longer pause between two photos ends a session."""

TRIP_GAP_SECONDS = 2 * 86_400
"""A longer pause ends a trip, which is the shoot of photos without a directory of their own."""


class Regime(IntEnum):
    """The first three apply to photos without a usable capture time, and the rest to the others."""

    SEEN_SHOOT = 0
    """From a shoot with tagged photos, which only the pixels identify."""
    NEW_SHOOT = 1
    """From a shoot without tagged photos."""
    TAGGED_DIRECTORY = 2
    """From a directory with tagged photos."""
    TAGGED_SESSION = 3
    """From a session with tagged photos."""
    UNTAGGED_SESSION = 4
    """From another session of a shoot with tagged photos."""
    OLDER_SHOOT = 5
    """From a shoot without tagged photos, before the last tagged photo."""
    LATER_SHOOT = 6
    """From a shoot after all tagged photos."""


UNTIMED_REGIMES = tuple(Regime)[: Regime.TAGGED_SESSION]
TIMED_REGIMES = tuple(Regime)[Regime.TAGGED_SESSION :]
NEW_SHOOT_REGIMES = (Regime.NEW_SHOOT, Regime.OLDER_SHOOT, Regime.LATER_SHOOT)
TAGGED_SHOOT_REGIMES = (Regime.TAGGED_SESSION, Regime.UNTAGGED_SESSION)
