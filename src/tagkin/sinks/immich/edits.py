"""Computes and describes changes to one asset's set of tags."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tagkin.apps.immich.tags import is_marker, parse_tags, to_keyword, to_marker, to_tag
from tagkin.errors import WriteSkippedError
from tagkin.keywords import fold_keyword, get_leaf
from tagkin.keywords.lists import drop_flattened_levels, index_by_folded
from tagkin.sinks.results import Change, Request

type Tags = frozenset[str]

# Immich reads its sidecar back through JSON, which turns the tag `1.50` into `1.5`.
_ALTERED_NUMBER_PATTERN = re.compile(r"-?(0|[1-9]\d*)\.\d*0")


class TagEdit(NamedTuple):
    """An asset's tag paths before and after a change, markers included."""

    before: Tags
    after: Tags

    @property
    def added(self) -> Tags:
        return self.after - self.before

    @property
    def removed(self) -> Tags:
        return self.before - self.after

    def restrict_to(self, current: Tags) -> TagEdit:
        """Return the part of this edit that is in effect on an asset with the `current` tags."""
        return TagEdit(self.before, self.before - (self.removed - current) | (self.added & current))

    def invert(self, current: Tags) -> TagEdit:
        """Return the edit that reverts this one, and keeps other changes among `current`."""
        after = current - self.added | self.removed
        keys = {_get_key(tag) for tag in after if not is_marker(tag)}
        orphaned_markers = {tag for tag in self.removed - current if _get_key(tag) not in keys}
        return TagEdit(current, after - orphaned_markers)

    def describe(self, key: str) -> Change:
        """Return the edit in terms of keywords."""
        (old, old_marked), (new, new_marked) = (
            map(index_by_folded, parse_tags(tags)) for tags in self
        )
        return Change(
            key,
            key,
            added=tuple(new[name] for name in new if name not in old),
            removed=tuple(old[name] for name in old if name not in new),
            confirmed=tuple(new[n] for n in old_marked if n in new and n not in new_marked),
            unconfirmed=tuple(new[name] for name in new_marked if name not in old_marked),
        )


def index_tags(tags: Tags) -> dict[str, str]:
    """Return the tags that are no markers, by folded keyword."""
    return {_get_key(tag): tag for tag in sorted(tags) if not is_marker(tag)}


def compute_edit(request: Request, before: Tags, server_tags: Mapping[str, str]) -> TagEdit:
    """Return the edit that fulfills `request`. `server_tags` is a result of `index_tags`.

    Tag names are case-sensitive, so a keyword gets the spelling that the server already has.
    """
    requested = [*request.add, *request.suggest]
    rejected = index_by_folded(request.remove).keys() - index_by_folded(requested)
    after = {tag for tag in before if _get_key(tag) not in rejected}
    kept = index_tags(frozenset(after))
    confirmed, suggested = index_by_folded(request.add), index_by_folded(request.suggest)
    expected = drop_flattened_levels([*map(to_keyword, kept.values()), *requested])
    for key, keyword in index_by_folded(expected).items():
        if key not in kept:
            tag = server_tags.get(key) or to_tag(keyword)
            if is_marker(tag) or _ALTERED_NUMBER_PATTERN.fullmatch(tag):
                raise WriteSkippedError(f"Immich cannot hold the keyword {keyword!r}; rename it")
            after |= {tag, to_marker(tag)} if key in suggested else {tag}
    # Confirming `dog` also confirms `Animals|dog`, which represents it on this asset.
    after -= {
        tag
        for tag in filter(is_marker, after)
        if not confirmed.keys().isdisjoint((_get_key(tag), get_leaf(_get_key(tag))))
    }
    return TagEdit(before, frozenset(after))


def _get_key(tag: str) -> str:
    return fold_keyword(to_keyword(tag))
