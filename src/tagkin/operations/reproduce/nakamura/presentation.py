"""Runs the experiments of Figures 2 and 3 and Table 1, and arranges the results as a report."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from tagkin.metrics.intervals import Statistic
from tagkin.operations.distances.agreement import RatedPairs, Rating
from tagkin.operations.reproduce.nakamura.data import load_dataset
from tagkin.operations.reproduce.nakamura.experiments import (
    ADAPTIVE,
    AVERAGE,
    BETAS,
    CODE_COUNTS,
    COMPARED_PRIORS,
    DEFAULT_PRIOR,
    PAPER_BETA,
    PAPER_CODES,
    PAPER_PRIOR,
    PRIORS,
    run_seed,
)
from tagkin.operations.reproduce.report import (
    ESTIMATE_COLUMNS,
    Cell,
    Claim,
    Panel,
    Report,
    Section,
    Statistics,
    Table,
    describe_seeds,
    merge_seeds,
)
from tagkin.workspace.workspace import Workspace

CSV_COLUMNS = dict.fromkeys(
    ("figure-2", "figure-3", "table-1"), ("prior", "codes", "beta", "method", *ESTIMATE_COLUMNS)
)
_PRIOR_LABELS = {PAPER_PRIOR: f"Prior {PAPER_PRIOR}", DEFAULT_PRIOR: "Default prior"}
_PUBLISHED_TABLE = Table(
    ["adaptive", "average", "hsv", "gist", "glcm", "bovw"],
    [[9438.9, 9940.7, 10730.0, 10946.6, 12132.8, 11183.2]],
)


def create_report(workspace: Workspace, ratings: Sequence[Rating], seed_count: int) -> Report:
    """Run the experiments for which the collection has a reference: WordNet, or `ratings`."""
    dataset = load_dataset(workspace, ratings)
    step_count = seed_count * (1 if dataset.jcn is None else len(CODE_COUNTS))
    with workspace.reporter.progress("Measuring distances", step_count) as advance:
        results = [run_seed(dataset, seed, advance) for seed in range(seed_count)]
    tables = {name: merge_seeds([result[name] for result in results]) for name in CSV_COLUMNS}
    statistics = {key: value for table in tables.values() for key, value in table.items()}
    features = list(dataset.X)
    methods = [ADAPTIVE, AVERAGE, *features]
    claims: list[Claim] = []
    sections: list[Section] = []
    if dataset.jcn is not None:
        claims += [*_list_fusion_claims(statistics, features, "ccj")]
        claims += _list_parameter_claims(statistics)
        sections += _create_figure_sections(statistics, methods)
    if dataset.rated_pairs is not None:
        claims += _list_fusion_claims(statistics, features, "mean_rank")
        pair_count = math.comb(len(dataset.keywords), 2)
        sections.append(_create_rank_section(statistics, methods, dataset.rated_pairs, pair_count))
    photos_per_keyword = np.bincount(dataset.Y.indices)
    return Report(
        title=f"Nakamura and Babaguchi on {workspace.source.name}",
        citation="Kazuaki Nakamura and Noboru Babaguchi: Inter-Concept Distance Measurement with "
        "Adaptively Weighted Multiple Visual Features.",
        setup={
            "Features": ", ".join(features),
            "Photos": f"{dataset.Y.shape[0]:,}",
            "Keywords": f"{len(dataset.keywords):,}, with {photos_per_keyword.mean():,.0f} photos "
            "on average (the paper has 400, with 948)",
            "Priors": f"{PAPER_PRIOR} is the paper's. The default is tagkin's, which adapts to "
            "each keyword's number of photos",
            **describe_seeds(seed_count, "the keywords (CCJ) or the rated pairs (Table 1)"),
        },
        notes=tuple(dataset.notes),
        claims=tuple(claims),
        tables={
            name: Table.from_statistics(columns, tables[name], seed_count)
            for name, columns in CSV_COLUMNS.items()
        },
        sections=tuple(sections),
    )


def _list_fusion_claims(
    statistics: Statistics, features: list[str], measure: str
) -> Iterator[Claim]:
    is_rank = measure == "mean_rank"
    label = "Decrease in mean rank" if is_rank else "CCJ"
    for prior in COMPARED_PRIORS:
        by_method = {
            method: statistics[prior, PAPER_CODES, PAPER_BETA, method, measure]
            for method in (ADAPTIVE, AVERAGE, *features)
        }
        means = np.nan_to_num([by_method[name].values.mean() for name in features], nan=-np.inf)
        best = features[means.argmin() if is_rank else means.argmax()]
        for better, worse, statement in (
            (AVERAGE, best, f"the average beats the best single feature ({best})"),
            (ADAPTIVE, AVERAGE, "adaptive weights beat the average"),
        ):
            first, second = (worse, better) if is_rank else (better, worse)
            difference = (by_method[first] - by_method[second]).compute_estimate()
            yield Claim(f"{_PRIOR_LABELS[prior]}: {statement}", label, difference)


def _list_parameter_claims(statistics: Statistics) -> Iterator[Claim]:
    def get_ccj(prior: str, code_count: str) -> Statistic:
        return statistics[prior, code_count, PAPER_BETA, ADAPTIVE, "ccj"]

    difference = get_ccj(PAPER_PRIOR, PAPER_CODES) - get_ccj(PRIORS[0], PAPER_CODES)
    statement = f"A prior of {PAPER_PRIOR} beats one of {PRIORS[0]}"
    yield Claim(statement, "CCJ", difference.compute_estimate())
    for prior in COMPARED_PRIORS:
        difference = get_ccj(prior, PAPER_CODES) - get_ccj(prior, CODE_COUNTS[0])
        statement = f"{_PRIOR_LABELS[prior]}: K = {PAPER_CODES} beats K = {CODE_COUNTS[0]}"
        yield Claim(statement, "CCJ", difference.compute_estimate())


def _create_figure_sections(statistics: Statistics, methods: list[str]) -> list[Section]:
    def create_panel(title: str, label: str, settings: dict[str, tuple[str, str, str]]) -> Panel:
        series = {
            method: [
                statistics[*values, method, "ccj"].compute_estimate()
                for values in settings.values()
            ]
            for method in methods
        }
        return Panel(title, label, "CCJ", list(settings), series)

    by_beta = [
        create_panel(title, "beta", {beta: (prior, PAPER_CODES, beta) for beta in BETAS})
        for prior, title in _PRIOR_LABELS.items()
    ]
    by_prior = create_panel(
        f"K = {PAPER_CODES}", "prior", {prior: (prior, PAPER_CODES, PAPER_BETA) for prior in PRIORS}
    )
    by_code_count = [
        create_panel(title, "K", {count: (prior, count, PAPER_BETA) for count in CODE_COUNTS})
        for prior, title in _PRIOR_LABELS.items()
    ]
    rows: list[list[Cell]] = [
        [panel.title, *(panel.series[method][BETAS.index(PAPER_BETA)] for method in methods)]
        for panel in by_beta
    ]
    return [
        Section(
            "Figure 2: CCJ by beta",
            "CCJ is the correlation between the distances and WordNet's JCN distance, over all "
            f"pairs of keywords. Each feature is quantized to K = {PAPER_CODES} values. Only the "
            "adaptive weights depend on beta. The paper has 0.251 for them, 0.226 for the average "
            "and 0.17 to 0.21 for single features.",
            "figure-2",
            by_beta,
            {f"CCJ at beta {PAPER_BETA}": Table(["Prior", *methods], rows)},
        ),
        Section(
            "Figure 3: CCJ by prior and K",
            f"Beta is {PAPER_BETA}. In the paper, CCJ rises with the prior, and with K up to 120.",
            "figure-3",
            [by_prior, *by_code_count],
        ),
    ]


def _create_rank_section(
    statistics: Statistics, methods: list[str], pairs: RatedPairs, pair_count: int
) -> Section:
    def create_table(measure: str) -> Table:
        rows: list[list[Cell]] = [
            [
                label,
                *(
                    statistics[prior, PAPER_CODES, PAPER_BETA, method, measure].compute_estimate()
                    for method in methods
                ),
            ]
            for prior, label in _PRIOR_LABELS.items()
        ]
        return Table(["Prior", *methods], rows)

    return Section(
        "Table 1: agreement with the ratings",
        f"{len(pairs.scores):,} rated pairs are keywords. The {pairs.is_similar.sum():,} in the "
        "top 30% of the ratings' range count as similar. Their mean rank is among all "
        f"{pair_count:,} pairs, nearest first: lower is better, and chance is "
        f"{(pair_count + 1) / 2:,.0f}.",
        "table-1",
        tables={
            "Mean rank of the similar pairs": create_table("mean_rank"),
            "Spearman's correlation over all rated pairs": create_table("spearman"),
            "As published: 80 similar pairs among 79,800": _PUBLISHED_TABLE,
        },
    )
