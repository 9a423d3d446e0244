"""The advice for a source that has no keywords."""

from tagkin.sources import registry
from tagkin.sources.directory import DirectorySource


def get_untagged_advice(kind: str) -> str:
    """Return how to get keywords into a source of this `Collection.kind`."""
    advice_by_kind = {type_.kind: type_.untagged_advice for type_ in registry.SOURCE_TYPES}
    return advice_by_kind.get(kind, DirectorySource.untagged_advice)
