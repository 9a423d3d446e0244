"""A library that is learned from, together with the photos that are worked on."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from tagkin.decisions.moves import is_below
from tagkin.decisions.store import ResolvedDecisions
from tagkin.photo import Collection, Photo
from tagkin.reporting import Reporter
from tagkin.sinks.protocol import Sink
from tagkin.workspace.source_view import SourceRead
from tagkin.workspace.workspace import Workspace


class TargetedWorkspace(Workspace):
    """Reads `library`, followed by the photos of `target` that it lacks. Writes only to `target`.

    The location, the options and the cached results are those of `library`.
    """

    def __init__(self, library: Workspace, target: Workspace) -> None:
        super().__init__(
            library.location,
            options=library._options,
            requested_features=library.requested_features,
            extractors=library.extractors,
            stores=library.stores,
            reporter=library.reporter,
            decisions=library.decisions,
        )
        self.library = library
        self._target = target

    @property
    def target(self) -> Workspace:
        return self._target

    @property
    def target_keys(self) -> frozenset[str]:
        return frozenset(self._target_photos)

    def with_options(self, **changes: Any) -> Workspace:
        return TargetedWorkspace(
            self.library.with_options(**changes), self._target.with_options(**changes)
        )

    def clone_for_thread(self, reporter: Reporter) -> Workspace:
        library = self.library.clone_for_thread(reporter)
        target = library._derive(self._target.location, self._target._options)
        return TargetedWorkspace(library, target)

    @cached_property
    def source_view(self) -> SourceRead:
        return (self._target if self.outside_photos else self.library).source_view

    @cached_property
    def collection(self) -> Collection:
        collection = self.library.collection
        return replace(collection, photos=(*collection.photos, *self.outside_photos))

    @cached_property
    def outside_photos(self) -> list[Photo]:
        """The photos of `target` that `library` does not have."""
        return list(filter(None, self._target_photos.values()))

    def open_sink(self) -> Sink:
        return self._target.open_sink()

    def resolve_decisions(self, identities: Mapping[str, str] | None = None) -> ResolvedDecisions:
        resolutions, revision = self.library.resolve_decisions(identities)
        if self.outside_photos:
            resolutions = self._target.resolve_decisions(identities).resolutions | resolutions
        return ResolvedDecisions(resolutions, revision)

    def refresh(self) -> None:
        for name in ("_target_photos", "outside_photos"):
            vars(self).pop(name, None)
        super().refresh()
        self.library.refresh()
        self._target.refresh()

    @cached_property
    def _target_photos(self) -> dict[str, Photo | None]:
        """The key of each target photo in `collection`, with the photo if it is outside."""
        photos = self._target.collection.photos
        keys = [photo.path for photo in self.library.collection.photos]
        if is_below(self._target.location, self.location):
            key_set = set(keys)
            if all(photo.path in key_set for photo in photos):
                return dict.fromkeys(photo.path for photo in photos)
        # The two sources may reach one directory through different links.
        resolve_path = self.decisions.tracker.resolve_path
        key_by_real_path = {resolve_path(key): key for key in keys}
        matches = ((key_by_real_path.get(resolve_path(photo.path)), photo) for photo in photos)
        return {key or photo.path: None if key else photo for key, photo in matches}
