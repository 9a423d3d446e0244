"""The data model of a keyword map, shared by all renderers."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tagkin.keywords import fold_keyword, get_leaf

if TYPE_CHECKING:
    from tagkin.concepts.layout import LinkageMatrix

# Dark enough for text on white. Consecutive colors contrast, since adjacent clusters get them.
COLORS = (
    *("#1f63b5", "#c75300", "#1e7d34", "#b8235a", "#6b46c1", "#8a6d00", "#007c85", "#c62828"),
    *("#4f7a00", "#a02ca8", "#35507a", "#8d4a2b", "#0a6b58", "#d1477a", "#2f3fd0", "#66661f"),
    *("#0a7bb8", "#7d1f3f", "#5c6670", "#4b2580"),
)
LABEL_GAP = 3  # pixels between a dot and its label
_MAX_LABEL_LENGTH = 32


@dataclass(frozen=True)
class MapPoint:
    """A keyword's marker at `x`, `y`, with `label` to its right. Lengths are in pixels.

    `nearest` holds the nearest keywords and `distances` their distances. `samples` holds the paths
    of representative photos.
    """

    keyword: str
    label: str
    x: float
    y: float
    radius: float
    font_size: float
    cluster: int
    n_photos: int
    nearest: tuple[str, ...]
    distances: tuple[float, ...]
    samples: tuple[str, ...]


@dataclass(frozen=True)
class Cluster:
    """A cluster of related keywords, named after its most frequent members."""

    name: str
    color: str


@dataclass(frozen=True)
class KeywordMap:
    """Keywords on a `width` x `height` canvas, with `y` increasing downward.

    No two labels overlap. `tree` is a SciPy linkage matrix over `points`. `left_out` maps each
    excluded keyword to the reason.
    """

    points: tuple[MapPoint, ...]
    clusters: tuple[Cluster, ...]
    width: float
    height: float
    left_out: dict[str, str]
    tree: LinkageMatrix = field(repr=False, compare=False)

    def get_color(self, point: MapPoint) -> str:
        """Return the color of the cluster that contains `point`."""
        return self.clusters[point.cluster].color


def get_short_names(keywords: Sequence[str]) -> list[str]:
    """Return each keyword's leaf, or its full path if another keyword has the same leaf."""
    leaf_counts = Counter(fold_keyword(get_leaf(keyword)) for keyword in keywords)
    return [
        get_leaf(keyword) if leaf_counts[fold_keyword(get_leaf(keyword))] == 1 else keyword
        for keyword in keywords
    ]


def sanitize_text(text: str) -> str:
    """Replace characters that are invalid in XML, fonts or line-based files with spaces."""
    characters = (
        " " if unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" else c for c in text
    )
    return " ".join("".join(characters).split())


def format_label(name: str) -> str:
    """Sanitize `name` and truncate it to `_MAX_LABEL_LENGTH` characters."""
    name = sanitize_text(name)
    return name if len(name) <= _MAX_LABEL_LENGTH else name[: _MAX_LABEL_LENGTH - 1] + "…"


def estimate_label_width(text: str, font_size: float) -> float:
    """Estimate the width of `text` in pixels, in a wide sans-serif font."""

    def estimate_width(character: str) -> float:
        if character in "mwMW@%…" or unicodedata.east_asian_width(character) in "WF":
            return 1.0
        return 0.36 if character in "fijlrtI .,'|-" else 0.74 if character.isupper() else 0.63

    return font_size * sum(map(estimate_width, text))


def compute_prominence(counts: Sequence[int]) -> list[float]:
    """Map photo counts to [0, 1] on a logarithmic scale, with 0 for the smallest count."""
    min_count = min(counts)
    log_range = max(math.log(max(counts) / min_count), math.log(10))
    return [(math.log(count / min_count) / log_range) ** 1.5 for count in counts]


def get_most_frequent_labels(points: Iterable[MapPoint], count: int = 3) -> list[str]:
    """Return the labels of the `count` points with the most photos."""
    return [point.label for point in sorted(points, key=lambda point: -point.n_photos)[:count]]
