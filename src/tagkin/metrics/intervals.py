"""Confidence intervals that cover both the random seed and the sampling of the test items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

MAX_GROUP_COUNT = 20


@dataclass(frozen=True)
class Estimate:
    """The mean of `values` (one per seed) and its 95% interval. Undefined numbers are NaN."""

    mean: float
    low: float
    high: float
    values: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Statistic:
    """A measure's `values`, `(n_seeds,)`, and its jackknife `replicates`, `(n_seeds, n_groups)`.

    A replicate is the measure without one group of items. Statistics of the same seeds and groups
    can be subtracted, which gives a paired comparison. Intervals are clipped to `bounds`.
    """

    values: NDArray[np.float64]
    replicates: NDArray[np.float64]
    bounds: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join the statistics of different seeds."""
        values, replicates = [part.values for part in parts], [part.replicates for part in parts]
        return cls(np.concatenate(values), np.vstack(replicates), parts[0].bounds)

    def __sub__(self, other: Self) -> Statistic:
        return Statistic(self.values - other.values, self.replicates - other.replicates)

    def compute_estimate(self) -> Estimate:
        """Return the mean over seeds, with a t interval (Welch-Satterthwaite degrees of freedom).

        Its variance is the jackknife variance of that mean, plus the variance between seeds
        divided by their number. With one seed, it covers only the sampling of the items.
        """
        seed_count, group_count = self.replicates.shape
        mean, margin = float(self.values.mean()), np.nan
        if group_count > 1:
            components = [((group_count - 1) * self.replicates.mean(axis=0).var(), group_count - 1)]
            if seed_count > 1:
                components.append((self.values.var(ddof=1) / seed_count, seed_count - 1))
            variances, degrees = np.transpose(components)
            margin = np.sqrt(variances.sum())
            if margin > 0:
                margin *= stats.t.ppf(0.975, 1 / ((variances / margin**2) ** 2 / degrees).sum())
        low, high = np.clip([mean - margin, mean + margin], *self.bounds).tolist()
        return Estimate(mean, low, high, tuple(self.values.tolist()))


def compute_jackknife(
    compute_measures: Callable[[NDArray[np.bool_]], dict[str, float]],
    item_count: int,
    bounds: tuple[float, float],
) -> dict[str, Statistic]:
    """Return the statistics of one seed. `compute_measures` receives the mask of items to use.

    Item `i` belongs to group `i % MAX_GROUP_COUNT` (a delete-a-group jackknife).
    """
    groups = np.arange(item_count) % MAX_GROUP_COUNT
    replicates = [compute_measures(groups != group) for group in np.unique(groups)]
    return {
        name: Statistic(np.array([value]), np.array([[part[name] for part in replicates]]), bounds)
        for name, value in compute_measures(groups >= 0).items()
    }
