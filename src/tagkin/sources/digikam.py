"""digiKam's SQLite database as a source."""

from tagkin.apps.databases import digikam
from tagkin.photo import Photo
from tagkin.sources.database_source import DatabaseSource


class DigikamSource(DatabaseSource):
    """A `digikam4.db` file."""

    kind = "digikam"
    untagged_advice = "Give some of its photos tags in digiKam first."

    def _read_entries(self) -> list[Photo]:
        return digikam.read_entries(self.path)
