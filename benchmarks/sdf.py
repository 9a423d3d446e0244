"""Mei et al. on Corel5k: the report of `tagkin reproduce mei` for each feature.

python benchmarks/sdf.py [--data ../shared/data] [--features color-moments siglip2] [--variants]

`--variants` instead scores SDF with one choice changed, on training photos only.
"""

from functools import partial

import numpy as np
from common import SPLITS, create_parser, print_report
from threadpoolctl import threadpool_limits

from tagkin import ConceptDistance, Library, SDFAnnotator
from tagkin.lexicon import on_jcn_scale, word_distances
from tagkin.operations.reproduce.mei.data import Split, load_dataset
from tagkin.operations.reproduce.mei.experiments import run_split

TRAINING_COUNT, VALIDATION_COUNT = 2000, 1000


def build_variants(X, Y):
    """Return annotator factories by name. Concept distances use only the training photos."""
    concepts = on_jcn_scale(ConceptDistance().fit(X, Y).distances_)
    published = {
        "default": {},
        "unweighted": {"n_comparisons": 0},
        "C = 100": {"C": 100.0},
        "50 neighbors": {"n_neighbors": 50},
        "100 clusters": {"max_clusters": 100},
        "100 clusters, unweighted": {"max_clusters": 100, "n_comparisons": 0},
        "no self-discount": {"discount_self": False},
        # Keywords too rare for a distance get 1, so that WordNet is not used.
        "concept distances": {"word_distances": np.nan_to_num(concepts, nan=1.0)},
        "no word distances": {"word_distances": 1 - np.eye(Y.shape[1])},
    }
    pca = {
        "PCA": {},
        "PCA, unweighted": {"n_comparisons": 0},
        "PCA, no shrinkage": {"shrinkage": 0},
    }
    return {
        name: partial(factory, **parameters)
        for factory, variants in ((SDFAnnotator, published), (SDFAnnotator.create_pca, pca))
        for name, parameters in variants.items()
    }


def print_variants(library):
    dataset = load_dataset(library._workspace, None)
    rows = np.random.default_rng(0).permutation(len(dataset.X))
    split = Split(rows[:TRAINING_COUNT], rows[-VALIDATION_COUNT:])
    variants = build_variants(dataset.X[split.train], dataset.Y[split.train])
    outcome = run_split(dataset, split, word_distances(dataset.keywords), 0, variants)
    print("| Variant | Satisfied | F1 | Micro F1 | mAP |\n|---|---|---|---|---|")
    for name in variants:
        scores = (outcome.scores[name, measure] for measure in ("f1", "micro_f1", "map"))
        statistics = [outcome.comparisons[name, "satisfied"], *scores]
        print(f"| {name} |", " | ".join(f"{100 * s.values[0]:.1f}" for s in statistics), "|")


def main():
    options = create_parser(__doc__)
    options.add_argument("--features", nargs="+", default=["color-moments", "siglip2"])
    options.add_argument("--variants", action="store_true")
    arguments = options.parse_args()
    train, test = (arguments.data / table for table in SPLITS["corel5k"])
    for features in arguments.features:
        print(features)
        with Library.open(train, features=features) as library:
            if arguments.variants:
                print_variants(library)
            else:
                print_report(library.reproduce_mei(f"mei-{features}.html", test=test))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
