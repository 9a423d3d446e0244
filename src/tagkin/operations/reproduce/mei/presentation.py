"""Runs Experiments I and II over several seeds, and arranges the results as a report."""

import os
from itertools import compress, product
from pathlib import PurePath

from tagkin.arrays.vectors import sample_evenly
from tagkin.errors import InputError
from tagkin.lexicon import find_missing_words, word_distances
from tagkin.operations.reproduce.mei.data import (
    MAX_TRAINING_PHOTOS,
    MIN_KEYWORD_COUNTS,
    Dataset,
    Split,
    load_dataset,
)
from tagkin.operations.reproduce.mei.experiments import (
    FEATURE_DISTANCE,
    FREQUENCY,
    METHODS,
    PCA_SDF,
    SDF,
    SVM,
    UNCALIBRATED_SVM,
    UNWEIGHTED_PCA_SDF,
    UNWEIGHTED_SDF,
    SplitOutcome,
    run_split,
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
    describe_missing_words,
    describe_seeds,
    merge_seeds,
)
from tagkin.workspace.workspace import Workspace

CSV_COLUMNS = {
    "table-2": ("experiment", "method", *ESTIMATE_COLUMNS),
    "comparisons": ("experiment", "distance", *ESTIMATE_COLUMNS),
    "annotations": ("experiment", "photo", "truth", *METHODS),
}
_LABELS = {
    SDF: "SDF",
    UNWEIGHTED_SDF: "SDF, unweighted",
    PCA_SDF: "SDF-PCA",
    UNWEIGHTED_PCA_SDF: "SDF-PCA, unweighted",
    SVM: "Tuned SVM",
    UNCALIBRATED_SVM: "Uncalibrated SVM",
    FREQUENCY: "Most frequent keywords",
}
_MEASURE_LABELS = {
    "best_50_precision": "Precision, best 50",
    "best_50_recall": "Recall, best 50",
    "rcc_of_sdf": "RCC of SDF against it",
    "rcc": "Its RCC against SDF",
    "rcc_ties": "Ties",
    "f1": "F1",
    "micro_f1": "Micro F1",
    "map": "mAP",
}
_DISTANCE_LABELS = {
    FEATURE_DISTANCE: "Feature distance",
    UNWEIGHTED_SDF: "SDF before learning",
    SDF: "SDF after learning",
    UNWEIGHTED_PCA_SDF: "SDF-PCA before learning",
    PCA_SDF: "SDF-PCA after learning",
}
_PUBLISHED_TABLE = Table(
    ["Experiment", "Method", "Precision", "Recall", "RCC"],
    [
        ["I", "SVM", 0.38, 0.53, 0.37],
        ["I", "SDF", 0.36, 0.51, 0.63],
        ["II", "SVM", 0.32, 0.46, 0.24],
        ["II", "SDF", 0.37, 0.53, 0.76],
    ],
)
_EXAMPLE_COUNT = 8


def create_report(
    workspace: Workspace, test: str | os.PathLike[str] | None, seed_count: int
) -> Report:
    """Run both experiments. Experiment II is skipped, with a note, if its photos are unsuitable."""
    dataset = load_dataset(workspace, test)
    notes = [*dataset.notes, *_describe_vocabulary(dataset)]
    splits: dict[str, list[Split]] = {}
    for name in MIN_KEYWORD_COUNTS:
        try:
            splits[name] = [dataset.create_split(name, seed) for seed in range(seed_count)]
        except InputError as error:
            if not splits:
                raise
            notes.append(f"Experiment {name} is skipped. {error.cause}")
    if len(splits["I"][0].train) == MAX_TRAINING_PHOTOS:
        notes.append(f"Each seed trains on a sample of {MAX_TRAINING_PHOTOS:,} photos at most.")

    distances = word_distances(dataset.keywords)
    fit_count = len(splits) * seed_count * len(METHODS)
    with workspace.reporter.progress("Fitting annotators", fit_count) as advance:
        outcomes = {
            name: [
                run_split(dataset, split, distances, seed, advance=advance)
                for seed, split in enumerate(seed_splits)
            ]
            for name, seed_splits in splits.items()
        }
    scores: Statistics = {}
    comparisons: Statistics = {}
    for name, seed_outcomes in outcomes.items():
        for statistics, parts in (
            (scores, [outcome.scores for outcome in seed_outcomes]),
            (comparisons, [outcome.comparisons for outcome in seed_outcomes]),
        ):
            statistics |= {(name, *key): value for key, value in merge_seeds(parts).items()}
    annotation_rows = [
        row
        for name in splits
        for row in _list_annotations(dataset, name, splits[name][0], outcomes[name][0])
    ]
    experiments = list(splits)
    return Report(
        title=f"Mei et al. on {workspace.source.name}",
        citation="Tao Mei, Yong Wang, Xian-Sheng Hua, Shaogang Gong and Shipeng Li: Coherent Image "
        "Annotation by Learning Semantic Distance.",
        setup={
            "Features": ", ".join(dataset.features),
            "Keywords": f"{len(dataset.keywords):,}",
            **{
                f"Experiment {name}": f"{len(split.train):,} training and {len(split.test):,} test "
                f"photos with {MIN_KEYWORD_COUNTS[name]} or more keywords"
                for name, (split, *_) in splits.items()
            },
            "Split": "Random, 9:1, for each seed" if test is None else "The given test photos",
            **describe_seeds(seed_count, "the test photos"),
        },
        notes=tuple(notes),
        claims=_list_claims(scores, comparisons, experiments),
        tables={
            "table-2": Table.from_statistics(CSV_COLUMNS["table-2"], scores, seed_count),
            "comparisons": Table.from_statistics(
                CSV_COLUMNS["comparisons"], comparisons, seed_count
            ),
            "annotations": Table(CSV_COLUMNS["annotations"], annotation_rows),
        },
        sections=(
            _create_score_section(scores, experiments),
            _create_comparison_section(comparisons, experiments),
            _create_example_section(annotation_rows[: len(splits["I"][0].test)]),
        ),
    )


def _describe_vocabulary(dataset: Dataset) -> list[str]:
    return describe_missing_words(
        find_missing_words(dataset.keywords),
        "In SDF and in RCC, each is at distance 1 from all other keywords.",
    )


def _list_annotations(
    dataset: Dataset, experiment: str, split: Split, outcome: SplitOutcome
) -> list[list[Cell]]:
    """Return a row per test photo. It has only the file name, since reports are shared."""
    columns = [dataset.Y[split.test], *outcome.annotations.values()]
    return [
        [
            experiment,
            PurePath(dataset.paths[row]).name,
            *("; ".join(compress(dataset.keywords, column[index])) for column in columns),
        ]
        for index, row in enumerate(split.test)
    ]


def _list_claims(
    scores: Statistics, comparisons: Statistics, experiments: list[str]
) -> tuple[Claim, ...]:
    baselines = {SVM: "the tuned SVM", UNCALIBRATED_SVM: "the uncalibrated SVM"}
    claims = [
        Claim(
            f"Experiment {name}: SDF is nearer in meaning than {baselines[method]}",
            "RCC",
            (scores[name, method, "rcc_of_sdf"] - scores[name, method, "rcc"]).compute_estimate(),
        )
        for name, method in product(experiments, baselines)
    ]
    claims += [
        Claim(
            f"Experiment II: SDF scores higher than {baselines[method]}",
            _MEASURE_LABELS[measure],
            (scores["II", SDF, measure] - scores["II", method, measure]).compute_estimate(),
        )
        for method, measure in product(baselines, ("best_50_precision", "best_50_recall"))
        if "II" in experiments
    ]
    claims += [
        Claim(
            f"Experiment I: learning the weights improves {_LABELS[method]}",
            label,
            (values["I", method, measure] - values["I", unweighted, measure]).compute_estimate(),
        )
        for method, unweighted in ((SDF, UNWEIGHTED_SDF), (PCA_SDF, UNWEIGHTED_PCA_SDF))
        for label, values, measure in (
            ("Comparisons satisfied", comparisons, "satisfied"),
            ("Micro F1", scores, "micro_f1"),
            ("mAP", scores, "map"),
        )
    ]
    return tuple(claims)


def _create_score_section(scores: Statistics, experiments: list[str]) -> Section:
    estimates = {key: statistic.compute_estimate() for key, statistic in scores.items()}
    rivals = [SVM, UNCALIBRATED_SVM, FREQUENCY, PCA_SDF]
    tables = {
        f"Experiment {name}": Table(
            ["Method", *_MEASURE_LABELS.values()],
            [
                [label, *(estimates.get((name, method, measure)) for measure in _MEASURE_LABELS)]
                for method, label in _LABELS.items()
            ],
        )
        for name in experiments
    }
    panels = [
        Panel(
            f"Experiment {name}",
            "",
            "RCC",
            [_LABELS[method].replace(" ", "\n", 1) for method in rivals],
            {
                label: [estimates[name, method, measure] for method in rivals]
                for measure, label in (
                    ("rcc_of_sdf", "SDF is nearer"),
                    ("rcc", "The other is nearer"),
                )
            },
            is_ordered=False,
        )
        for name in experiments
    ]
    return Section(
        "Table 2",
        "Each method gives each test photo five keywords. RCC is the share of photos on which one "
        "method's keywords are nearer in meaning to the true ones than the other's. The best 50 "
        "are each method's 50 keywords of highest F1; F1 and mAP cover all keywords. The paper "
        "does not give its SVM's settings, so there are two: one tuned and calibrated on the "
        "training photos, and one with libsvm's defaults and raw decision values. SDF-PCA is "
        "tagkin's variant of SDF on principal components.",
        "table-2",
        panels,
        tables | {"As published, on 5,460 Corel photos": _PUBLISHED_TABLE},
    )


def _create_comparison_section(comparisons: Statistics, experiments: list[str]) -> Section:
    rows: list[list[Cell]] = [
        [
            name,
            *(comparisons[name, key, "satisfied"].compute_estimate() for key in _DISTANCE_LABELS),
        ]
        for name in experiments
    ]
    return Section(
        "The learned distance",
        "A held-out comparison has a training photo and two test photos, of which one is nearer to "
        "it by their keywords (eq. 14). A distance satisfies it by ranking the two in the same "
        "order; chance is 0.5. Before learning, all weights are equal.",
        "comparisons",
        tables={"Comparisons satisfied": Table(["Experiment", *_DISTANCE_LABELS.values()], rows)},
    )


def _create_example_section(annotation_rows: list[list[Cell]]) -> Section:
    shown = {"photo": "Photo", "truth": "True keywords"} | {
        method: _LABELS[method] for method in (SDF, SVM, UNCALIBRATED_SVM)
    }
    columns = list(map(CSV_COLUMNS["annotations"].index, shown))
    rows = [
        [annotation_rows[row][column] for column in columns]
        for row in sample_evenly(len(annotation_rows), _EXAMPLE_COUNT)
    ]
    return Section(
        "Figure 5: example annotations",
        "These are random test photos of Experiment I, with seed 0.",
        "annotations",
        tables={"": Table(list(shown.values()), rows)},
    )
