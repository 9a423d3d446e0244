"""The `related` command: lists the nearest neighbors of a keyword."""

from dataclasses import dataclass
from itertools import compress

from tagkin.concepts.methods import COOCCURRENCE_VIEW, JCN_VIEW, NAME_VIEW, SUBJECT_SUFFIX
from tagkin.errors import InputError
from tagkin.features import get_visual_aspect
from tagkin.keywords.lookup import KeywordLookup
from tagkin.operations.related.neighbor_lists import NeighborLists, get_neighbor_lists
from tagkin.workspace.workspace import Workspace

_VIEW_ASPECTS = {NAME_VIEW: "name", COOCCURRENCE_VIEW: "use", JCN_VIEW: "meaning"}


@dataclass(frozen=True)
class RelatedKeyword:
    """A neighbor of a keyword. `alike_in` lists the views with a small distance, by weight."""

    keyword: str
    distance: float
    n_photos: int
    alike_in: tuple[str, ...]
    weights: dict[str, float]
    view_distances: dict[str, float]

    @property
    def why(self) -> str:
        """`alike_in` as a phrase, such as "alike in colour and texture"."""
        features = (view.removesuffix(SUBJECT_SUFFIX) for view in self.alike_in)
        aspects = list(
            dict.fromkeys(_VIEW_ASPECTS.get(name) or get_visual_aspect(name) for name in features)
        )
        if not aspects:
            return "not especially alike"
        return "alike in " + " and ".join(filter(None, [", ".join(aspects[:-1]), aspects[-1]]))


def find_related_keywords(
    workspace: Workspace, keyword: str, *, top: int = 10, method: str = "fused"
) -> list[RelatedKeyword]:
    """Return the `top` nearest neighbors of `keyword`, a full path or its last level."""
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    neighbors = get_neighbor_lists(workspace, method, top)
    row = neighbors.keywords.index(_resolve_keyword(keyword, neighbors))
    return [
        _build_related_keyword(neighbors, *entry) for entry in neighbors.get_neighbors(row)[:top]
    ]


def _resolve_keyword(word: str, neighbors: NeighborLists) -> str:
    lookup = KeywordLookup([*neighbors.keywords, *neighbors.left_out])
    matches = lookup.find_matches(word)
    if not matches:
        hint = lookup.format_spelling_hint(word) or "Choose a keyword from `tagkin keywords`."
        raise InputError(f"{word!r} is not a keyword here.", remedy=hint)
    if len(matches) > 1:
        raise InputError(
            f"{word!r} could be {' or '.join(map(repr, matches))}.",
            remedy="Give the keyword in full.",
        )
    if reason := neighbors.left_out.get(matches[0]):
        raise InputError(
            f"{matches[0]!r} has no distances ({reason}).", remedy="Try another keyword."
        )
    return matches[0]


def _build_related_keyword(
    neighbors: NeighborLists,
    row: int,
    distance: float,
    weights: list[float],
    view_distances: list[float],
    alike: list[bool],
) -> RelatedKeyword:
    weight_by_view = dict(zip(neighbors.views, weights, strict=True))
    return RelatedKeyword(
        keyword=neighbors.keywords[row],
        distance=distance,
        n_photos=neighbors.counts[row],
        alike_in=tuple(
            sorted(compress(neighbors.views, alike), key=lambda view: -weight_by_view[view])
        ),
        weights=weight_by_view,
        view_distances=dict(zip(neighbors.views, view_distances, strict=True)),
    )
