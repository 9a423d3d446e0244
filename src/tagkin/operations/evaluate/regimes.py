"""The precision delivered in each way in which a model is used."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.context.regimes import NEW_SHOOT_REGIMES, Regime
from tagkin.annotate.keyword_model import ContextModel
from tagkin.annotate.selection import selector_for
from tagkin.learning.training_set import TrainingSet
from tagkin.operations.evaluate.splits import Split, create_splits, sample_test_rows

REGIME_NAMES = ("tagged shoot", "untagged shoot", "later shoot")
_MAX_GAP_FOLDS = 2


@dataclass(frozen=True)
class Promise:
    """The requested (`asked`) and measured (`delivered`) precision; None without suggestions."""

    asked: float
    delivered: float | None
    recall: float
    n_suggestions: int


@dataclass(frozen=True)
class RegimeScore:
    """The results on the `n_photos` test photos of one `regime`.

    That is `tagged shoot` for a gap among tagged photos, `untagged shoot` for a shoot without
    any, and `later shoot` for one that also follows all tagged photos.
    """

    regime: str
    n_photos: int
    promises: tuple[Promise, ...]


class RegimeScorer:
    """Pools the results of splits by each test photo's regime, at each of `precisions`."""

    def __init__(self, precisions: Sequence[float]) -> None:
        self._precisions = precisions
        # Per regime and precision: photos, true keywords, suggestions, correct ones, found ones.
        self._counts: dict[str, NDArray[np.int64]] = defaultdict(
            lambda: np.zeros((len(precisions), 5), np.int64)
        )

    def add_split(self, split: Split) -> None:
        """Count the first model's suggestions, selected for each regime's photos separately."""
        fitted, rows = split.models[0].fitted, sample_test_rows(split)
        model, index = split.models[0].keyword_model, fitted.keyword_index
        if not isinstance(model, ContextModel):
            return
        regimes = model.assign_regimes(fitted.build_context(split.photos, rows))
        groups = np.isin(regimes, NEW_SHOOT_REGIMES).astype(int) + (regimes == Regime.LATER_SHOOT)
        ancestors = index.build_ancestor_matrix(index.keywords)
        for group in np.unique(groups):
            part = rows[groups == group]
            truth = index.to_matrix_with_ancestors(split.photos.photos[i].confirmed for i in part)
            blocks = model.predict_blocks(
                split.photos.load_vectors(part), fitted.build_context(split.photos, part)
            )
            candidates = selector_for(model, truth.shape, keywords=index.keywords).candidates(
                blocks
            )
            for counts, level in zip(
                self._counts[REGIME_NAMES[group]], self._precisions, strict=True
            ):
                selected = candidates.at(level).to_matrix()
                hits = (truth.multiply(sets > 0).sum() for sets in (selected, selected @ ancestors))
                counts += [len(part), truth.nnz, selected.nnz, *hits]

    def add_missing_regimes(self, training: TrainingSet, method: str) -> None:
        """Run the splits that folds grouped by shoot lack: gaps in shoots, and forward in time."""
        if not self._counts:
            return
        splits = {"forward": training.split_forward()}
        gap_counts = self._counts.get(REGIME_NAMES[0])
        total = sum(counts[0, 0] for counts in self._counts.values())
        if gap_counts is None or gap_counts[0, 0] < total / 2:
            splits["gaps"] = islice(training.split_folds(by_shoot=False), _MAX_GAP_FOLDS)
        for name, pairs in splits.items():
            for split in create_splits(pairs, [method], name):
                self.add_split(split)

    def compute_scores(self) -> tuple[RegimeScore, ...]:
        """Return the scores of the regimes that occurred."""
        return tuple(self._score_regime(name) for name in REGIME_NAMES if name in self._counts)

    def _score_regime(self, name: str) -> RegimeScore:
        counts = self._counts[name].tolist()
        promises = tuple(
            Promise(asked, correct / selected if selected else None, found / max(true, 1), selected)
            for asked, (_, true, selected, correct, found) in zip(
                self._precisions, counts, strict=True
            )
        )
        return RegimeScore(name, counts[0][0], promises)
