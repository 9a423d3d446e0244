"""A table of photo paths and keywords as a source."""

from pathlib import Path

from tagkin.photo import Photo
from tagkin.reporting import Reporter
from tagkin.sources.listing_source import ListingSource, is_json_path
from tagkin.tables.photo_table import read_photo_table
from tagkin.tables.reader import read_table
from tagkin.tables.records import build_json_table
from tagkin.tables.table import Table


class TableSource(ListingSource):
    """Accepts any file, so that the table reader reports an unsupported format."""

    kind = "table"
    untagged_advice = (
        "Put each photo's keywords in a column named `keywords`, joined by `;`, or name their "
        "column with --keyword-column."
    )
    _retained_table: Table | None = None

    @classmethod
    def _matches_path(cls, path: Path) -> bool:
        return True

    def retain_table(self) -> Table:
        """Read the table, and keep it for later reads, which then describe the same rows."""
        self._retained_table = self._read_table()
        return self._retained_table

    def _parse_photos(self, reporter: Reporter, *, with_keywords: bool) -> list[Photo]:
        table = self._retained_table or self._read_table()
        return read_photo_table(table, reporter, with_keywords=with_keywords)

    def _read_table(self) -> Table:
        if not is_json_path(self.path):
            return read_table(self.path, options=self.table_options)
        table = build_json_table(self.path, self._load_document())
        table.options = self.table_options
        return table
