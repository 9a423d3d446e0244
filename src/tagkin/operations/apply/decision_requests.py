"""Builds requests from the decisions made in review."""

import os
from collections.abc import Iterable
from contextlib import suppress

from tagkin.catalog.decisions import LogEntry
from tagkin.decisions.resolver import Resolution
from tagkin.errors import InputError, UnreadablePhotoError
from tagkin.keywords import LEVEL_SEPARATOR
from tagkin.keywords.lists import is_same_keyword
from tagkin.operations.apply.request_builder import RequestBuilder
from tagkin.photo import Photo


def request_decisions(requests: RequestBuilder, resolutions: Iterable[Resolution]) -> None:
    """Request adding the pending acceptances and removing the pending rejections."""
    for resolution in resolutions:
        photo = resolution.source_photo
        for keyword, accepted, is_pending in resolution.decisions:
            if is_pending and accepted:
                is_path = LEVEL_SEPARATOR in keyword
                spellings = [] if is_path else requests.find_spellings(photo, keyword)
                requests.add_keywords(photo, spellings or [keyword])
            elif is_pending:
                requests.remove_keyword(photo, keyword)


def request_embedded_removals(requests: RequestBuilder, resolutions: Iterable[Resolution]) -> None:
    """Request finishing the rejections that a sidecar only hides: the photo file still has them."""
    for resolution in resolutions:
        photo = resolution.source_photo
        for write in resolution.sidecar_removals:
            is_undecided_since = all(
                not decision.is_pending
                for decision in resolution.decisions
                if is_same_keyword(decision.keyword, write.keyword)
            )
            with suppress(OSError, InputError, UnreadablePhotoError):
                if is_undecided_since and _is_only_embedded(photo, write):
                    requests.remove_hidden_keyword(photo, write.keyword)


def _is_only_embedded(photo: Photo, write: LogEntry) -> bool:
    """Return whether only the photo file has the keyword, and has had it since `write`."""
    from tagkin.sinks.sidecars.drafts import read_document
    from tagkin.workspace.source_view import list_sidecar_paths

    def has_keyword(path: str) -> bool:
        keywords = read_document(photo.path, path).metadata.keywords
        return any(is_same_keyword(write.keyword, keyword) for keyword in keywords)

    return (
        os.path.getmtime(photo.path) < write.time
        and has_keyword(photo.path)
        and not any(map(has_keyword, list_sidecar_paths(photo)))
    )
