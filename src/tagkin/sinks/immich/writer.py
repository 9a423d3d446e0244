"""Changes tags so that they outlast Immich's background jobs.

After each tag call, Immich writes the asset's sidecar, reads it back, and replaces the asset's tags
with what it read. A second call before that is lost, and on a read-only library every call is. The
second job changes `updatedAt`, which is how a key without admin rights can tell that it has run.

A tag call is not atomic. A server that stops during one can have changed the asset's tags without
queuing the jobs, so that the next metadata refresh restores the sidecar's. See `resync_sidecars`.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from tagkin.apps.immich.addresses import get_asset_id
from tagkin.apps.immich.assets import is_own_asset
from tagkin.apps.immich.client import ImmichClient, map_concurrently
from tagkin.apps.immich.tags import MARKER_ROOT, is_marker
from tagkin.errors import ServerError
from tagkin.sinks.immich.edits import TagEdit, Tags

POLL_INTERVAL_SECONDS = 0.5
JOB_TIMEOUT_SECONDS = 120.0
_MAX_ATTEMPTS = 3
_MAX_STABILITY_CHECKS = 10


class AssetState(NamedTuple):
    """An asset's `updatedAt`, and the ids of its tags by path."""

    updated_at: str
    tag_ids: dict[str, str]

    @property
    def tags(self) -> Tags:
        return frozenset(self.tag_ids)


class _Call(NamedTuple):
    """One request: it adds all of `tags`, or removes the only one."""

    key: str
    is_addition: bool
    tags: Tags


class TagWriter:
    """Reads and edits the assets of the key's owner, by photo key."""

    def __init__(self, client: ImmichClient) -> None:
        self.client = client
        self._owner_id, _ = client.get_user()

    def read_states(self, keys: Collection[str]) -> dict[str, AssetState]:
        """Return the states of `keys`, without the assets that `is_own_asset` rejects."""
        states = zip(keys, map_concurrently(self._read_state, keys), strict=True)
        return {key: state for key, state in states if state}

    def write_edits(
        self, edits: Mapping[str, TagEdit], states: Mapping[str, AssetState]
    ) -> dict[str, AssetState]:
        """Make `edits` on assets that have `states`, and return the states after the last job."""
        return self._run_rounds(edits, states, self.resync_sidecars)

    def resync_sidecars(self, keys: Collection[str]) -> dict[str, AssetState]:
        """Make the server write each asset's tags to its sidecar, and return the resulting states.

        Only a tag change queues that job, so `MARKER_ROOT` is added and removed again.
        """
        states = self._wait_until_unchanged(keys)
        addition = TagEdit(frozenset(), frozenset([MARKER_ROOT]))
        for edit in (addition, TagEdit(addition.after, addition.before)):
            states = self._run_rounds(dict.fromkeys(states, edit), states, self.read_states)
        return states

    def _run_rounds(
        self,
        edits: Mapping[str, TagEdit],
        states: Mapping[str, AssetState],
        read_unacknowledged: Callable[[Collection[str]], dict[str, AssetState]],
    ) -> dict[str, AssetState]:
        """Send at most one call for each asset in a round, and repeat those that did not hold.

        A call that reports no change may be the retry of one that the server processed in part.
        `read_unacknowledged` returns the states of those assets.
        """
        current = {key: states[key] for key in edits}
        attempt_counts: Counter[_Call] = Counter()
        while calls := [
            call
            for key, state in current.items()
            if (call := _get_next_call(key, edits[key], state.tags))
            and attempt_counts[call] < _MAX_ATTEMPTS
        ]:
            attempt_counts.update(calls)
            changed_keys = self._send_calls(calls, current)
            previous = {call.key: current.pop(call.key) for call in calls}
            results = self._wait_for_jobs({key: previous.pop(key) for key in changed_keys})
            current |= self._read_stable_states(results)
            if previous:
                current |= read_unacknowledged(previous)
        return current

    def _read_stable_states(self, first_read: Mapping[str, AssetState]) -> dict[str, AssetState]:
        """Read each asset until two consecutive reads agree: a job sets `updatedAt` before tags."""
        states, keys = dict(first_read), list(first_read)
        for _ in range(_MAX_STABILITY_CHECKS):
            time.sleep(POLL_INTERVAL_SECONDS)
            earlier = {key: states.pop(key, None) for key in keys}
            states |= self.read_states(keys)
            if not (keys := [key for key in keys if states.get(key) != earlier[key]]):
                break
        return states

    def _wait_until_unchanged(self, keys: Collection[str]) -> dict[str, AssetState]:
        """Return the states once none changes between two reads, so their queued jobs have run."""
        states, deadline = self.read_states(keys), time.monotonic() + JOB_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(POLL_INTERVAL_SECONDS)
            if states == (states := self.read_states(keys)):
                break
        return states

    def _read_state(self, key: str) -> AssetState | None:
        asset = self.client.get_asset(get_asset_id(key))
        if asset is None or not is_own_asset(asset, self._owner_id):
            return None
        tag_ids = {tag["value"]: tag["id"] for tag in asset.get("tags", ())}
        return AssetState(asset["updatedAt"], tag_ids)

    def _send_calls(self, calls: list[_Call], states: Mapping[str, AssetState]) -> list[str]:
        """Return the keys of the assets that changed, for which the server has queued jobs."""
        paths = {tag for call in calls if call.is_addition for tag in call.tags}
        tag_ids = self.client.upsert_tags(paths) if paths else {}

        def send_call(call: _Call) -> bool:
            asset_id = get_asset_id(call.key)
            if call.is_addition:
                return self.client.add_tags(asset_id, (tag_ids[tag] for tag in call.tags))
            (tag,) = call.tags
            return self.client.remove_tag(asset_id, states[call.key].tag_ids[tag])

        results = zip(calls, map_concurrently(send_call, calls), strict=True)
        return [call.key for call, is_changed in results if is_changed]

    def _wait_for_jobs(self, previous: Mapping[str, AssetState]) -> dict[str, AssetState]:
        """Poll one asset at a time, since jobs run in order, and return the updated states."""
        states = {}
        for key, old_state in previous.items():
            deadline = time.monotonic() + JOB_TIMEOUT_SECONDS
            while (state := self._read_state(key)) and state.updated_at == old_state.updated_at:
                if time.monotonic() > deadline:
                    raise ServerError(
                        f"Immich has not processed the tags of {key} in {JOB_TIMEOUT_SECONDS:g} s.",
                        remedy="Let Immich's job queues Sidecar metadata and Extract metadata "
                        "finish, then run the command again.",
                    )
                time.sleep(POLL_INTERVAL_SECONDS)
            if state:
                states[key] = state
        return states


def _get_next_call(key: str, edit: TagEdit, current: Tags) -> _Call | None:
    """Additions go first, and markers are removed last, so no partial edit confirms a tag."""
    if missing := edit.added - current:
        return _Call(key, True, missing)
    if surplus := edit.removed & current:
        return _Call(key, False, frozenset([min(surplus, key=lambda tag: (is_marker(tag), tag))]))
    return None
