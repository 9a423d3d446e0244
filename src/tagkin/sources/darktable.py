"""darktable's library as a source."""

from tagkin.apps.databases import darktable
from tagkin.photo import Photo
from tagkin.sources.database_source import DatabaseSource


class DarktableSource(DatabaseSource):
    """A `library.db` file, with `data.db` in the same directory."""

    kind = "darktable"
    untagged_advice = "Give some of its photos tags in darktable first."

    def _read_entries(self) -> list[Photo]:
        return darktable.read_entries(self.path)
