"""Agreement of concept distances with ratings and JCN, and robustness to noise and subsampling."""

from dataclasses import replace

import numpy as np
from common import COLLECTIONS, create_parser, load_table
from sklearn.metrics.pairwise import cosine_distances

from tagkin import ConceptDistance, Library
from tagkin.concepts.table import DistanceTable
from tagkin.errors import InputError
from tagkin.features import CLASSIC_FEATURES
from tagkin.operations.distances.agreement import against_ratings
from tagkin.tables.ratings import read_ratings

N_PERTURBED_KEYWORDS = 50


def print_agreement(table, ratings_directory):
    library = Library.open(table)
    for settings in (
        {"preset": "paper"},
        *({"method": method} for method in ("adaptive", "average", "jcn", "visual", "fused")),
    ):
        line = f"{next(iter(settings.values())):10}"
        for name in ("men", "simlex-999"):
            try:
                agreement = library.evaluate_distances(
                    ratings_directory / f"{name}.txt", **settings
                )
                low, high = agreement.interval
                line += f"{name} {agreement.spearman:5.3f} "
                line += f"({low:5.2f} to {high:4.2f}, {agreement.n_pairs})  "
            except InputError:
                line += f"{name} has too few pairs  "
        agreement = library.evaluate_distances("jcn", **settings)
        print(line + "CCJ {:5.3f} ({:5.2f} to {:4.2f})".format(agreement.ccj, *agreement.interval))


def print_label_noise_effect(X, Y, keywords, ratings, rng):
    """Print the agreement with `ratings` after adding 30% random photos to every keyword."""
    noisy_labels = Y.copy()
    for column in noisy_labels.T:
        others = np.flatnonzero(column == 0)
        column[rng.choice(others, round(0.3 * column.sum()), replace=False)] = 1
    methods = {
        "visual": lambda y: ConceptDistance("visual").fit(X, y).distances_,
        "junk=False": lambda y: ConceptDistance("visual", junk=False).fit(X, y).distances_,
        "plain means": lambda y: cosine_distances(y.T @ (X - X.mean(axis=0))),
    }
    empty_table = DistanceTable.create_empty("visual", {})
    for name, compute_distances in methods.items():
        tables = (
            replace(empty_table, keywords=keywords, distances=compute_distances(y))
            for y in (Y, noisy_labels)
        )
        clean, noisy = (against_ratings(table, ratings).spearman for table in tables)
        print(f"{name}: MEN {clean:.3f}, and {noisy:.3f} with 30% junk")


def print_name_swap_effect(X, Y, names, rng):
    """Permute some keywords' names, and print their reliability and neighbor overlap."""
    selected = rng.permutation(len(names))[:N_PERTURBED_KEYWORDS]
    swapped = names.copy()
    swapped[selected] = names[np.roll(selected, 1)]
    fitted = ConceptDistance().fit(X, Y, name_vectors=swapped)
    reliability = fitted.fusion_.reliability[-1] / fitted.fusion_.reliability[-1].max()
    distances_without_names = ConceptDistance().fit(X, Y).distances_
    overlaps = [
        len(
            np.intersect1d(
                *(np.argsort(d[row])[1:11] for d in (fitted.distances_, distances_without_names))
            )
        )
        for row in selected
    ]
    print(
        f"swapped names: reliability {reliability[selected].mean():.2f}, against "
        f"{np.delete(reliability, selected).mean():.2f} for the others; "
        f"they keep {np.mean(overlaps):.1f} of "
        "the 10 neighbors that they have without names"
    )


def print_subsampling_effect(label, estimator, X, Y, names):
    """Drop half of the photos of some keywords, and print the change in their distances."""
    rng = np.random.default_rng(0)
    selected = rng.permutation(np.flatnonzero(Y.sum(axis=0) >= 10))[:N_PERTURBED_KEYWORDS]
    halved = Y.copy()
    for column in selected:
        halved[rng.permutation(np.flatnonzero(Y[:, column]))[1::2], column] = 0
    pairs = np.ix_(selected, np.delete(np.arange(Y.shape[1]), selected))
    before, after = (estimator.fit(X, y, name_vectors=names).distances_[pairs] for y in (Y, halved))
    print(f"half the photos, {label}: distances move by {after.mean() / before.mean() - 1:+.1%}")


def main() -> None:
    data = create_parser(__doc__).parse_args().data
    for name, table in COLLECTIONS.items():
        print(f"\n{name}")
        print_agreement(data / table, data / "judgements")
        loaded, photos = (
            load_table(data / table),
            load_table(data / table, ",".join(CLASSIC_FEATURES)).photos,
        )
        classic = {feature: photos.load_feature(feature) for feature in CLASSIC_FEATURES}
        frequent = loaded.Y.sum(axis=0) >= 5
        X, Y, names = loaded.X, loaded.Y[:, frequent], loaded.name_vectors[frequent]
        keywords = tuple(np.array(loaded.keywords)[frequent].tolist())
        ratings = read_ratings(data / "judgements/men.txt")
        print_label_noise_effect(X, Y, keywords, ratings, np.random.default_rng(0))
        print_name_swap_effect(X, Y, names, np.random.default_rng(0))
        print_subsampling_effect("paper", ConceptDistance.paper(), classic, Y, None)
        print_subsampling_effect("adaptive", ConceptDistance("adaptive"), classic, Y, None)
        for method in ("visual", "fused"):
            print_subsampling_effect(method, ConceptDistance(method), X, Y, names)


if __name__ == "__main__":
    main()
