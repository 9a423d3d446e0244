"""Detects requests that are repeated, or that rest on an outdated view of the decisions."""

from collections.abc import Collection
from dataclasses import dataclass

from cachetools import LRUCache

from tagkin.decisions.log import NO_FILE
from tagkin.review.overlay import DecisionOverlay

_MAX_REMEMBERED_COUNT = 10_000


@dataclass(frozen=True)
class Action:
    """Identifies one request of a `client`, such as a browser tab, by its `number`.

    `revision` is that of the `Page`, `PhotoDetail` or `Status` that the user saw.
    """

    client: str
    number: int
    revision: int


class ActionHistory:
    """The recent actions, and the client that made each step. Not thread-safe."""

    def __init__(self) -> None:
        self._numbers: LRUCache[tuple[str, int], bool] = LRUCache(_MAX_REMEMBERED_COUNT)
        self._client_by_step: LRUCache[int, str] = LRUCache(_MAX_REMEMBERED_COUNT)

    def is_repeated(self, action: Action) -> bool:
        """Return whether `action` has been recorded."""
        return (action.client, action.number) in self._numbers

    def is_stale(self, action: Action, overlay: DecisionOverlay, photos: Collection[str]) -> bool:
        """Return whether another client decided on one of `photos` after `action.revision`.

        Without `photos`, return whether another client changed an exclusion.
        """
        changed_files = {
            file
            for step, file in overlay.store.log.list_user_changes(action.revision)
            if self._client_by_step.get(step) != action.client
        }
        if not photos:
            return NO_FILE in changed_files
        return not set(map(overlay.find_photo, changed_files)).isdisjoint(photos)

    def record_action(self, action: Action, step: int | None) -> None:
        """Remember `action`, and the `step` that it stored, if any."""
        self._numbers[action.client, action.number] = True
        if step is not None:
            self._client_by_step[step] = action.client
