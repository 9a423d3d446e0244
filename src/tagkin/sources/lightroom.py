"""A Lightroom Classic catalog as a source."""

from tagkin.apps.databases import lightroom
from tagkin.photo import Photo
from tagkin.sources.database_source import DatabaseSource


class LightroomSource(DatabaseSource):
    """A `.lrcat` file."""

    kind = "lightroom"
    untagged_advice = "Give some of its photos keywords in Lightroom first."

    def _read_entries(self) -> list[Photo]:
        return lightroom.read_entries(self.path)
