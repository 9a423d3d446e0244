"""The contents of a reproduction report, independent of the paper and of the output format."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tagkin.metrics.intervals import Estimate, Statistic

type Cell = str | int | float | Estimate | None
type Statistics = dict[tuple[str, ...], Statistic]
"""Statistics by the labels that identify them, of which the last is the measure."""

ESTIMATE_COLUMNS = ("measure", "mean", "low", "high")
_MAX_LISTED_WORDS = 8


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @classmethod
    def from_statistics(cls, columns: Sequence[str], statistics: Statistics, seeds: int) -> Self:
        """Return a row per statistic: its labels, its estimate, and a value per seed.

        `columns` ends in `ESTIMATE_COLUMNS`. Undefined numbers are None.
        """
        rows = []
        for labels, statistic in statistics.items():
            estimate = statistic.compute_estimate()
            numbers = estimate.mean, estimate.low, estimate.high, *estimate.values
            rows.append([*labels, *(None if math.isnan(x) else x for x in numbers)])
        return cls([*columns, *(f"seed_{seed}" for seed in range(seeds))], rows)


@dataclass(frozen=True)
class Claim:
    """A statement of the paper, and the paired `difference` in `measure` that it says is > 0."""

    statement: str
    measure: str
    difference: Estimate

    @property
    def verdict(self) -> str:
        """`holds` if the interval is above 0, `reversed` if below, and else `not shown`."""
        if self.difference.low > 0:
            return "holds"
        return "reversed" if self.difference.high < 0 else "not shown"


@dataclass(frozen=True)
class Panel:
    """A plot of each of `series` over `ticks`. Unless `is_ordered`, the points are not joined."""

    title: str
    x_label: str
    y_label: str
    ticks: Sequence[str]
    series: Mapping[str, Sequence[Estimate]]
    is_ordered: bool = True


@dataclass(frozen=True)
class Section:
    """A part of the page, whose data is in `Report.tables[table_name]`. `tables` is by caption."""

    title: str
    text: str
    table_name: str
    panels: Sequence[Panel] = ()
    tables: Mapping[str, Table] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    """The result of reproducing a paper on a collection.

    `setup` describes the data and the settings, and `notes` what was limited or skipped. `tables`
    holds the contents of each CSV file, by name. `files` are the paths written, the page first.
    """

    title: str
    citation: str
    setup: Mapping[str, str]
    notes: tuple[str, ...]
    claims: tuple[Claim, ...]
    tables: Mapping[str, Table] = field(repr=False)
    sections: tuple[Section, ...] = field(repr=False)
    files: tuple[Path, ...] = ()


def merge_seeds(results: Sequence[Statistics]) -> Statistics:
    """Join the statistics of several seeds, which must have the same labels."""
    return {key: Statistic.concatenate([result[key] for result in results]) for key in results[0]}


def format_estimate(estimate: Estimate) -> tuple[str, str]:
    """Return the texts of the mean and of the interval; the latter is empty if it is undefined."""
    if math.isnan(estimate.mean):
        return "undefined", ""
    # Ranks exceed 1 in magnitude. Rates, correlations and their differences do not.
    is_rank = max(abs(estimate.mean), estimate.high - estimate.low) > 10
    spec = "z,.0f" if is_rank else "z.3f"
    interval = (
        "" if math.isnan(estimate.low) else f"{estimate.low:{spec}} to {estimate.high:{spec}}"
    )
    return f"{estimate.mean:{spec}}", interval


def describe_seeds(seed_count: int, items: str) -> dict[str, str]:
    """Return the entries of `Report.setup` for intervals from a jackknife over `items`."""
    return {
        "Seeds": str(seed_count),
        "Intervals": f"95%, from a jackknife over {items}"
        + (" and the variance between seeds" if seed_count > 1 else "; one seed shows no variance"),
    }


def describe_missing_words(missing: Sequence[str], consequence: str) -> list[str]:
    """Return the note on the keywords that WordNet lacks, if there are any."""
    examples = ", ".join(missing[:_MAX_LISTED_WORDS]) + " ..." * (len(missing) > _MAX_LISTED_WORDS)
    note = f"WordNet lacks {len(missing):,} of the keywords ({examples}). {consequence}"
    return [note] if missing else []
