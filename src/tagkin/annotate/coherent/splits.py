"""Cross-validation splits that reproduce the ways in which a model is used."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.validation import BoolArray, IndexArray
from tagkin.arrays.vectors import group_indices

type SplitLevel = Literal["burst", "session", "shoot", "forward"]

_N_FOLDS = 8
_N_FORWARD_SPLITS = 8
_FIRST_FORWARD_QUANTILE = 0.2
# The closed-form solution is cubic in the size of a held-out group.
_MAX_FORWARD_GROUP_SIZE = 1000
_MAX_GROUP_SIZE = 2000


@dataclass(frozen=True)
class Split:
    """The regression holds out each of `groups` separately, and the context index all at once.

    The masks cover all examples. `is_training` marks those that stay in the context index, and
    `is_tested` those members of `groups` that are predicted.
    """

    level: SplitLevel
    groups: list[IndexArray]
    is_training: BoolArray
    is_tested: BoolArray


def iter_group_splits(
    level: SplitLevel, codes: IndexArray, is_tested: BoolArray, *, has_context: bool
) -> Iterator[Split]:
    """Yield grouped k-fold splits of the groups in `codes` that contain a tested example.

    Without context, one split suffices.
    """
    groups = [g for g in group_indices(codes) if len(g) <= _MAX_GROUP_SIZE and is_tested[g].any()]
    n_folds = _N_FOLDS if has_context else 1
    for fold in range(min(n_folds, len(groups))):
        is_training = np.ones(len(codes), dtype=bool)
        is_training[np.concatenate(groups[fold::n_folds])] = False
        yield Split(level, groups[fold::n_folds], is_training, is_tested & ~is_training)


def iter_forward_splits(
    times: NDArray[np.float64], bursts: IndexArray, is_tested: BoolArray
) -> Iterator[Split]:
    """Yield forward-in-time splits: each trains on the past and tests the photos that follow.

    In a large library, the regression holds out only the next `_MAX_FORWARD_GROUP_SIZE` photos.
    """
    burst_times = times[np.unique(bursts, return_index=True)[1]][bursts]
    order = np.argsort(burst_times, kind="stable")[: np.count_nonzero(~np.isnan(burst_times))]
    if not len(order):
        return
    sorted_times = burst_times[order]
    quantiles = np.linspace(_FIRST_FORWARD_QUANTILE, 1, _N_FORWARD_SPLITS, endpoint=False)
    cuts = np.unique(np.searchsorted(sorted_times, np.quantile(sorted_times, quantiles)))
    for start, stop in zip(cuts, [*cuts[1:], len(order)], strict=True):
        group = order[start : start + _MAX_FORWARD_GROUP_SIZE]
        is_training, in_window = np.ones(len(times), dtype=bool), np.zeros(len(times), dtype=bool)
        is_training[order[start:]] = False
        in_window[group[: stop - start]] = True
        if start and (in_window & is_tested).any():
            yield Split("forward", [group], is_training, in_window & is_tested)
