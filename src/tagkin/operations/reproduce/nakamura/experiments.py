"""Scores Nakamura and Babaguchi's distances over their parameters, for one seed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.validation import BoolArray, FloatArray
from tagkin.concepts.fusion import Fusion
from tagkin.concepts.methods import PAPER_SETTINGS
from tagkin.concepts.views import compute_code_views, quantize_features
from tagkin.metrics import ccj, compute_pair_ranks, compute_rating_agreement
from tagkin.metrics.agreement import compute_ccj_replicates
from tagkin.metrics.intervals import Statistic, compute_jackknife
from tagkin.operations.distances.agreement import RatedPairs
from tagkin.operations.reproduce.nakamura.data import Dataset
from tagkin.operations.reproduce.report import Statistics

ADAPTIVE, AVERAGE = "adaptive", "average"
DEFAULT_PRIOR = "default"
"""The label of tagkin's empirical prior."""
PAPER_PRIOR, PAPER_CODES, PAPER_BETA = (
    f"{PAPER_SETTINGS[name]:g}" for name in ("prior", "n_codes", "beta")
)
# Parameter values are the labels of the statistics, so they are strings.
COMPARED_PRIORS = (PAPER_PRIOR, DEFAULT_PRIOR)
BETAS = ("0", "1", "2", "4", "8", "16", "32")
PRIORS = ("1", "1.05", "1.5", "2", "5", "20", "50", "100")
CODE_COUNTS = ("10", "20", "50", "100", "150", "200")


def run_seed(dataset: Dataset, seed: int, advance: Callable[[int], None]) -> dict[str, Statistics]:
    """Return the statistics of each table, by (prior, K, beta, method, measure).

    `seed` seeds k-means as in `ConceptDistance`. `advance` is called once per value of K.
    """

    @cache
    def get_codes(code_count: str) -> dict[str, NDArray[np.int32]]:
        codes = quantize_features(dataset.X, int(code_count), np.random.RandomState(seed))
        advance(1)
        return codes

    @cache
    def get_fusion(prior: str, code_count: str) -> Fusion:
        alpha = None if prior == DEFAULT_PRIOR else float(prior)
        views = compute_code_views(get_codes(code_count), dataset.Y, int(code_count), alpha)
        return Fusion(*views, PAPER_SETTINGS["beta"], PAPER_SETTINGS["epsilon"])

    def compute_distances(prior: str, code_count: str, beta: str) -> dict[str, FloatArray]:
        fusion = get_fusion(prior, code_count)
        return {
            ADAPTIVE: replace(fusion, beta=float(beta)).compute_distances(),
            AVERAGE: replace(fusion, beta=0).compute_distances(),
            **dict(zip(fusion.views, fusion.dissimilarities, strict=True)),
        }

    grids = {
        "figure-2": list(product(COMPARED_PRIORS, [PAPER_CODES], BETAS)),
        "figure-3": [
            *product(PRIORS, [PAPER_CODES], [PAPER_BETA]),
            *product(COMPARED_PRIORS, CODE_COUNTS, [PAPER_BETA]),
        ],
    }
    tables: dict[str, Statistics] = {"figure-2": {}, "figure-3": {}, "table-1": {}}
    if dataset.jcn is not None:
        for name, grid in grids.items():
            for settings in grid:
                for method, distances in compute_distances(*settings).items():
                    tables[name][*settings, method, "ccj"] = _score_jcn(distances, dataset.jcn)
    if dataset.rated_pairs is not None:
        for settings in product(COMPARED_PRIORS, [PAPER_CODES], [PAPER_BETA]):
            for method, distances in compute_distances(*settings).items():
                for measure, statistic in _score_ratings(distances, dataset.rated_pairs).items():
                    tables["table-1"][*settings, method, measure] = statistic
    return tables


def _score_jcn(distances: FloatArray, jcn: NDArray[np.float64]) -> Statistic:
    replicates = compute_ccj_replicates(distances, jcn)
    return Statistic(np.array([ccj(distances, jcn)]), replicates[None], (-1, 1))


def _score_ratings(distances: FloatArray, pairs: RatedPairs) -> dict[str, Statistic]:
    ranks = compute_pair_ranks(distances, pairs.first, pairs.second)[pairs.is_similar]
    pair_distances = distances[pairs.first, pairs.second]

    def compute_spearman(mask: BoolArray) -> dict[str, float]:
        return {"spearman": compute_rating_agreement(pair_distances[mask], pairs.scores[mask])}

    pair_count = len(distances) * (len(distances) - 1) // 2
    return compute_jackknife(
        lambda mask: {"mean_rank": float(ranks[mask].mean())}, len(ranks), (1, pair_count)
    ) | compute_jackknife(compute_spearman, len(pair_distances), (-1, 1))
