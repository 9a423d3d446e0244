"""The databases that persist between runs."""

from dataclasses import dataclass
from typing import Self

from tagkin.catalog.decisions import Catalog
from tagkin.catalog.features import FeatureStore
from tagkin.catalog.journal import Journal


@dataclass(frozen=True)
class Stores:
    """One connection to each database. A connection opens on first use."""

    catalog: Catalog
    journal: Journal
    features: FeatureStore

    @classmethod
    def open(cls) -> Self:
        """Return new connections to the user's databases."""
        return cls(Catalog(), Journal(), FeatureStore())

    def close(self) -> None:
        """Close all connections. The next use opens them again."""
        self.catalog.close()
        self.journal.close()
        self.features.close()
