"""The achieved precision under distribution shift, label noise and Nyström approximation."""

import numpy as np
from annotator_scoring import (
    HEADER,
    TARGET_PRECISIONS,
    compute_precision_recall,
    fit_annotator,
    score_annotator,
    select_at_targets,
    select_rows,
)
from common import Table, create_parser, load_split

from tagkin import CoherentAnnotator
from tagkin.annotate.selection import predicted_blocks, selector_for

# Cosines of re-encoded, cropped and mirrored Corel photos with their originals, measured on
# centered SigLIP 2 vectors.
COPY_COSINES = (0.94, 0.90, 0.86)
N_SMALL_LIBRARIES = 10


def merge_directories(table: Table) -> Table:
    """Return `table` with all photos in one directory."""
    return table._replace(groups=np.zeros_like(table.groups))


def add_copies(table: Table, rng: np.random.Generator) -> Table:
    """Add three copies of each photo, perturbed by noise with the data's covariance."""
    mean = table.X.mean(axis=0)
    offsets = table.X - mean
    copies = [table.X]
    for cosine in COPY_COSINES:
        noise = rng.standard_normal((len(offsets), len(offsets)), np.float32) @ offsets
        noise *= (np.linalg.norm(offsets, axis=1) / np.linalg.norm(noise, axis=1))[:, None]
        copies.append(mean + cosine * offsets + (1 - cosine**2) ** 0.5 * noise)
    return select_rows(table, np.tile(np.arange(len(offsets)), 4))._replace(X=np.vstack(copies))


def add_label_noise(tables: tuple[Table, Table], rng: np.random.Generator) -> list[Table]:
    """Keep 70% of the keywords per directory, and add 3 of 30 random ones to all its photos."""
    n_directories, n_keywords = max(t.groups.max() for t in tables) + 1, tables[0].Y.shape[1]
    used = rng.random((n_directories, n_keywords)) < 0.7
    noise_labels = rng.random((n_directories, 30)).argsort(axis=1) < 3
    names = np.pad(tables[0].name_vectors, ((0, 30), (0, 0)))
    return [
        t._replace(Y=np.hstack([t.Y * used[t.groups], noise_labels[t.groups]]), name_vectors=names)
        for t in tables
    ]


def score_single_photos(annotator: CoherentAnnotator, test: Table) -> str:
    """Score each photo as its own batch, without directory labels."""
    selector = selector_for(annotator, (1, test.Y.shape[1]))
    batches = [selector.candidates(predicted_blocks(annotator, [x])) for x in test.X]
    selected = (
        np.vstack([c.at(p).to_matrix().toarray() for c in batches]) for p in TARGET_PRECISIONS
    )
    return " " * 24 + "".join(
        f"{100 * precision:8.1f} /{100 * recall:5.1f}"
        for precision, recall in (
            compute_precision_recall(test.Y, selected_matrix) for selected_matrix in selected
        )
    )


def score_small_libraries(train: Table, test: Table, size: int, rng: np.random.Generator) -> str:
    """Format the mean and minimum precision over random subsets, on their own keywords."""
    results = []
    for _ in range(N_SMALL_LIBRARIES):
        subset = merge_directories(select_rows(train, rng.permutation(len(train.X))[:size]))
        results.append(
            score_annotator(
                fit_annotator(subset), test._replace(Y=test.Y * subset.Y.any(axis=0))
            ).precision_recall
        )
    precisions, recalls = 100 * np.array(results).T
    return " " * 24 + "".join(
        f"{np.nanmean(precision):8.1f} /{recall.mean():5.1f} (lowest {np.nanmin(precision):.1f})"
        for precision, recall in zip(precisions, recalls, strict=True)
    )


def cross_validate_by_directory(table: Table) -> str:
    """Format the pooled precision of repeated group 5-fold cross-validation, and its range."""
    counts = []
    for seed in range(5):
        folds = np.random.default_rng(seed).permutation(table.groups.max() + 1)[table.groups] % 5
        for fold in range(5):
            annotator = fit_annotator(select_rows(table, folds != fold))
            test = select_rows(table, folds == fold)
            selections = select_at_targets(annotator, test)
            counts.append([((selected * test.Y).sum(), selected.sum()) for selected in selections])
    summary = ""
    for n_correct, n_selected in np.transpose(counts, (1, 2, 0)):
        precisions = n_correct[n_selected > 0] / n_selected[n_selected > 0]
        summary += (
            f"{100 * n_correct.sum() / n_selected.sum():8.1f} ({len(precisions)} sets, "
            f"{100 * min(precisions):.0f} to {100 * max(precisions):.0f})"
        )
    return summary


def main() -> None:
    data = create_parser(__doc__).parse_args().data
    rng = np.random.default_rng(0)

    def print_result(case: str, result: object) -> None:
        print(f"{case:44}{result}", flush=True)

    print_result("", HEADER)
    for split in "corel5k", "new-folders", "flickr":
        train, test = load_split(data, split)
        print_result(
            f"{split}, three copies, one directory",
            score_annotator(fit_annotator(merge_directories(add_copies(train, rng))), test),
        )
        if split != "flickr":
            annotator = fit_annotator(merge_directories(train))
            print_result(f"{split}, one directory", score_annotator(annotator, test))
            print_result(
                f"{split}, one directory, photo by photo", score_single_photos(annotator, test)
            )
            noisy_train, noisy_test = add_label_noise((train, test), rng)
            print_result(
                f"{split}, raw tags", score_annotator(fit_annotator(noisy_train), noisy_test)
            )
        if split != "new-folders":
            for size in 50, 150:
                print_result(
                    f"{split}, {size} photos", score_small_libraries(train, test, size, rng)
                )
        if split == "new-folders":
            print_result(
                f"{split}, 25 sets of training directories", cross_validate_by_directory(train)
            )
        if split == "corel5k":
            print_result(f"{split}, exact", score_annotator(fit_annotator(train), test))
            for count in CoherentAnnotator().n_landmarks, 1024:
                annotator = fit_annotator(train, max_exact=0, n_landmarks=count)
                print_result(f"{split}, {count} landmarks", score_annotator(annotator, test))


if __name__ == "__main__":
    main()
