"""The `distances` command: computes and evaluates the distances between keywords."""

import os
from typing import TYPE_CHECKING, Any

from tagkin.concepts.methods import PAPER_SETTINGS, PUBLISHED_METHODS
from tagkin.errors import InputError
from tagkin.filesystem.input_files import resolve_input_path
from tagkin.operations.distances.cache import get_distance_table
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.concepts.table import DistanceTable
    from tagkin.operations.distances.agreement import JcnAgreement, RatingAgreement


def compute_distances(
    workspace: Workspace, method: str | None = None, *, preset: str | None = None, **settings: Any
) -> DistanceTable:
    """Resolve `preset` and `settings`, and return the distance table of `method`."""
    settings = {name: value for name, value in settings.items() if value is not None}
    if unknown := settings.keys() - PAPER_SETTINGS.keys():
        raise InputError(
            f"Unknown setting {min(unknown)}.", remedy=f"Use {', '.join(PAPER_SETTINGS)}."
        )
    if preset not in (None, "paper"):
        raise InputError(f"Unknown preset {preset!r}.", remedy="Use the preset 'paper'.")
    method = method or ("adaptive" if preset else "fused")
    if preset:
        settings = PAPER_SETTINGS | ({"beta": 0.0} if method == "average" else {}) | settings
    if method not in PUBLISHED_METHODS and settings.keys() & {"n_codes", "prior"}:
        raise InputError(
            "The paper's preset, the prior and the number of codes belong to the methods adaptive "
            "and average.",
            remedy="Choose the method adaptive or average.",
        )
    return get_distance_table(workspace, method, **settings)


def evaluate_distances(
    workspace: Workspace,
    against: str | os.PathLike[str] = "jcn",
    method: str | None = None,
    **settings: Any,
) -> JcnAgreement | RatingAgreement:
    """Score the distance table against `"jcn"` or a file of word-pair ratings."""
    from tagkin.operations.distances.agreement import against_jcn, against_ratings
    from tagkin.tables.ratings import read_ratings

    if against == "jcn":
        return against_jcn(compute_distances(workspace, method, **settings))
    ratings = read_ratings(resolve_input_path(against))
    return against_ratings(compute_distances(workspace, method, **settings), ratings)
