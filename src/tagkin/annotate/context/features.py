"""The calibrator's context features for each (photo, keyword) pair."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagkin.annotate.context.kernels import KernelSums
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray

TIME_KERNELS = ("habit", "weeks", "days", "before", "after", "hours", "minutes")
LOCATION_KERNELS = ("region", "town", "area", "spot")
# From wide to narrow. In the combined estimate, each kernel shrinks toward the previous result.
KERNELS = (
    *("camera", "habit", "region", "weeks", "directory", "town", "days", "area"),
    *("before", "after", "hours", "spot", "minutes"),
)
CONTEXT_SOURCES = {
    "time": ("weeks", "days", "hours", "minutes"),
    "location": ("town", "area", "spot"),
    "directory": ("directory",),
    "camera": ("camera",),
}
"""The kernels of each kind of context."""

SOURCES = ("pixels", *CONTEXT_SOURCES)
"""What predicts keywords. Each source has a weight per keyword."""

_SIDE_KERNELS = ("before", "after")
_SESSION_KERNELS = {"hours", "minutes"}
_PSEUDOCOUNT = 0.5
_COMBINED_PSEUDOCOUNT = 1.0
_MIN_RATE = 0.01


@dataclass(frozen=True)
class ContextFeatures:
    """The kernel `sums` of a block of photos, by kernel name.

    `regimes` is each photo's timed regime, or negative without a usable time. `base_rates`,
    `(n_keywords,)`, is each keyword's frequency, with equal weight for each session.
    """

    sums: dict[str, KernelSums]
    regimes: IndexArray
    base_rates: FloatArray

    @property
    def follows_all_examples(self) -> BoolArray:
        """Mask of the photos without an example after them in time. Requires the time kernels."""
        return np.asarray(self.sums["after"].masses == 0)

    def drop_session_kernels(self, mask: BoolArray) -> ContextFeatures:
        """Return a copy in which the photos in `mask` have no neighbors within a session."""
        sums = dict(self.sums)
        for name in sums.keys() & _SESSION_KERNELS:
            counts = sparse.csr_array(sums[name].counts.multiply(~mask[:, None]))
            sums[name] = KernelSums(counts, sums[name].masses * ~mask)
        return ContextFeatures(sums, self.regimes, self.base_rates)

    def compute_ranking_scores(self) -> FloatArray | float:
        """Return a cheap estimate of each keyword's local frequency, for the shortlist."""
        if not self.sums:
            return 0.0
        rates = [sums.counts / (sums.masses[:, None] + 1) for sums in self.sums.values()]
        scores: FloatArray = sum(rates[1:], rates[0]).toarray() / np.float32(len(rates))
        return scores

    def build_pair_features(
        self, photos: IndexArray, keywords: IndexArray, kernels: Sequence[str]
    ) -> tuple[FloatArray, FloatArray]:
        """Return the features of each pair for `kernels`, and its rate under each context source.

        The features are log odds ratios against the base rate, so a missing context contributes
        zero. The first column combines all kernels. The source rates, `(n_pairs, n_sources)`, are
        NaN where a source has no neighbors.
        """
        source_rates = np.full((len(photos), len(CONTEXT_SOURCES)), np.nan, dtype=np.float32)
        if not kernels:
            return np.empty((len(photos), 0), dtype=np.float32), source_rates
        base_rates = self.base_rates[keywords]
        base_logits = _compute_logits(base_rates)
        zeros = np.zeros(len(photos), dtype=np.float32)
        combined, columns = base_rates, []
        counts_by_kernel, masses_by_kernel = {}, {}
        for name in kernels:
            counts, masses = zeros, zeros
            if (sums := self.sums.get(name)) is not None:
                counts, masses = sums.counts.toarray()[photos, keywords], sums.masses[photos]
            counts_by_kernel[name], masses_by_kernel[name] = counts, masses
            rates = (counts + _PSEUDOCOUNT * base_rates) / (masses + _PSEUDOCOUNT)
            columns += [_compute_logits(rates) - base_logits, masses / (masses + 1)]
            if name not in _SIDE_KERNELS:
                combined = (counts + _COMBINED_PSEUDOCOUNT * combined) / (
                    masses + _COMBINED_PSEUDOCOUNT
                )
        for source, names in enumerate(CONTEXT_SOURCES.values()):
            rates, total_masses = base_rates, zeros
            for name in counts_by_kernel:
                if name in names:
                    masses = masses_by_kernel[name]
                    rates = (counts_by_kernel[name] + _PSEUDOCOUNT * rates) / (
                        masses + _PSEUDOCOUNT
                    )
                    total_masses = total_masses + masses
            source_rates[:, source] = np.where(total_masses > _PSEUDOCOUNT / 2, rates, np.nan)
        leading = [_compute_logits(combined) - base_logits, combined, base_logits]
        return np.stack([*leading, *columns], axis=1, dtype=np.float32), source_rates


def count_context_features(n_kernels: int) -> int:
    """Return the number of columns that `build_pair_features` returns for `n_kernels`."""
    return 3 + 2 * n_kernels if n_kernels else 0


def _compute_logits(rates: FloatArray) -> FloatArray:
    logits: FloatArray = np.log((rates + _MIN_RATE) / (1 + _MIN_RATE - rates))
    return logits
