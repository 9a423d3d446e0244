"""Active learning on Corel5k from 50 tagged photos: `teaching_order` versus random order."""

import numpy as np
from annotator_scoring import fit_annotator, select_rows
from common import Table, create_parser, load_split

from tagkin.annotate.teaching import teaching_order
from tagkin.metrics import compute_mean_average_precision

N_INITIAL, N_FINAL, BATCH_SIZE, N_REPEATS = 50, 600, 50, 10


def compute_map(train: Table, tagged: np.ndarray, test: Table) -> float:
    """Return the mAP over all keywords. Those without an example are ranked randomly."""
    subset = select_rows(train, tagged)
    probabilities = fit_annotator(subset).predict_proba(test.X)
    random_scores = np.random.default_rng(0).random(probabilities.shape)
    return compute_mean_average_precision(
        test.Y, np.where(subset.Y.any(axis=0), probabilities, random_scores)
    )


def main() -> None:
    train, test = load_split(create_parser(__doc__).parse_args().data, "corel5k")
    results: dict[str, list[float]] = {}
    for seed in range(N_REPEATS):
        shuffled = np.random.default_rng(seed).permutation(len(train.X))
        tagged = shuffled[:N_INITIAL]
        while len(tagged) < N_FINAL:
            is_tagged = np.isin(np.arange(len(train.X)), tagged)
            queried = teaching_order(
                train.X, train.Y * is_tagged[:, None], BATCH_SIZE, skip=is_tagged
            )
            tagged = np.concatenate([tagged, queried])
        orders = {f"{N_FINAL} taught": tagged}
        orders |= {f"{size} at random": shuffled[:size] for size in (600, 800, 1000)}
        for name, order in orders.items():
            results.setdefault(name, []).append(100 * compute_map(train, order, test))
    for name, values in results.items():
        print(f"{name:16} mAP {np.mean(values):.1f} ({min(values):.1f} to {max(values):.1f})")


if __name__ == "__main__":
    main()
