"""Measures the built-in vocabulary, and fits its calibration. See docs/vocabulary.md.

calibrate  prints the constants of `annotate/open_vocabulary/scoring.py`, from training photos.
quality    measures the coverage of the ten best keywords, and the precision, on test photos.
takeover   simulates a review from no keywords, and compares it with zero-shot and learning alone.
"""

import csv
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from common import SPLITS, create_parser, use_empty_catalog
from sklearn.linear_model import LogisticRegression

from tagkin import Library
from tagkin.annotate.open_vocabulary.scoring import CALIBRATION_KNOT
from tagkin.builtin_vocabulary.concepts import build_paths, load_concepts
from tagkin.builtin_vocabulary.matching import find_concept
from tagkin.keywords import LEVEL_SEPARATOR
from tagkin.learning.vocabulary_columns import get_text_vectors
from tagkin.learning.vocabulary_fitting import build_scorer

DATA_SETS = ("corel5k", "flickr")
COCO_FILE = "coco50/annotations/instances_val2017.json"
MIN_CALIBRATION_PHOTOS = 5
TAKEOVER_PRECISION = 0.8
DECISION_COUNTS = (1, 10, 25, 50, 100)
DECISIONS_PER_GRID = 10
IRREGULAR_PLURALS = {"man": "men", "woman": "women", "child": "children", "person": "people"}


def fit_calibration(data):
    """Fit to the pairs of a photo and a concept that the photo's data set uses."""
    features, labels = [], []
    for name in DATA_SETS:
        workspace = Library.open(data / SPLITS[name][0])._workspace
        photos, scorer = workspace.get_photo_set(), build_scorer(get_text_vectors(workspace))
        Y = np.zeros((len(photos), scorer.n_reference), np.float32)
        for row, photo in enumerate(photos.photos):
            Y[row, list({find_concept(word, "en") for word in photo.keywords} - {None})] = 1
        columns = Y.sum(axis=0) >= MIN_CALIBRATION_PHOTOS
        labels.append((Y + Y @ scorer.ancestry)[:, columns].ravel() > 0)
        features.append(
            np.column_stack(
                [
                    np.broadcast_to(feature, Y.shape)[:, columns].ravel()
                    for feature in scorer.compute_features(photos.load_vectors())[0]
                ]
            )
        )
    options = {"alpha": 0, "fit_intercept": False, "solver": "newton-cholesky"}
    model = LogisticRegression(**options).fit(np.vstack(features), np.concatenate(labels))
    print("_COEFFICIENTS =", tuple(round(value, 3) for value in model.coef_[0].tolist()))
    slopes = []
    for X, y in zip(features, labels, strict=True):
        excess = model.decision_function(X) - CALIBRATION_KNOT
        slopes.append(
            LogisticRegression(**options).fit(excess[excess > 0, None], y[excess > 0]).coef_[0, 0]
        )
    print(f"_UPPER_SLOPE = {min(slopes):.3f}")


def read_truth(source):
    """Return each photo's keywords by path."""
    with Library.open(source) as library:
        return {photo.path: set(photo.keywords) for photo in library.keywords().photos}


def write_untagged_table(paths, directory):
    """Write a table of `paths` without keywords, and return its path."""
    table = Path(directory) / "untagged.csv"
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["photo"], *([path] for path in paths)])
    return table


def list_forms(keyword):
    """Return every level of `keyword`, singular and plural. Synonyms do not count."""
    forms = set()
    for level in keyword.lower().split(LEVEL_SEPARATOR):
        plural = level[:-1] + "ies" if level.endswith("y") else level + "es"
        forms |= {level, level + "s", plural, level.removesuffix("s"), IRREGULAR_PLURALS.get(level)}
    return forms


class Judge:
    """Judges a keyword by its most specific level that the data set uses, or a synonym of it."""

    def __init__(self, truth):
        self._concepts = {
            path: {find_concept(word, "en") for word in words} - {None}
            for path, words in truth.items()
        }
        self._used = set().union(*self._concepts.values())
        paths = build_paths("en")
        self._levels = {index: self._list_concepts(paths[index]) for index in self._used}

    def find_concept(self, keyword):
        """Return the concept by which `keyword` is judged, or None if the data set has none."""
        return next((c for c in self._list_concepts(keyword) if c in self._used), None)

    def is_right(self, path, concept):
        """Return whether the photo at `path` has `concept` or one of its descendants."""
        return any(concept in self._levels[given] for given in self._concepts[path])

    def count_right(self, suggestions, skipped_paths=()):
        """Return the numbers of right and of judged (photo, concept) pairs."""
        pairs = {
            (suggestion.photo, concept)
            for suggestion in suggestions
            if suggestion.photo not in skipped_paths
            for entry in suggestion.keywords
            if (concept := self.find_concept(entry.keyword)) is not None
        }
        return sum(self.is_right(*pair) for pair in pairs), len(pairs)

    @staticmethod
    def _list_concepts(keyword):
        concepts = (find_concept(level, "en") for level in keyword.split(LEVEL_SEPARATOR)[::-1])
        return [c for c in concepts if c is not None and not load_concepts()[c].is_category]


def measure_quality(data, part):
    for source in (*(SPLITS[name][part] for name in DATA_SETS), COCO_FILE):
        truth = read_truth(data / source)
        judge = Judge(truth)
        with (
            tempfile.TemporaryDirectory() as directory,
            Library.open(write_untagged_table(truth, directory)) as library,
        ):
            n_covered = sum(
                len(truth[s.photo] & set().union(*(list_forms(k.keyword) for k in s.keywords)))
                for s in library.suggest(top=10)
            )
            print(f"{source}: top 10 cover {n_covered / sum(map(len, truth.values())):.1%}")
            for precision in (0.5, 0.8, 0.9):
                suggestions = library.suggest(precision=precision)
                n_right, n_judged = judge.count_right(suggestions)
                per_photo = np.mean([len(suggestion.keywords) for suggestion in suggestions])
                print(
                    f"  asked {precision:.0%}: {per_photo:.2f} keywords a photo; "
                    f"{n_right} of {n_judged} judged are right ({n_right / max(n_judged, 1):.1%})"
                )


def iter_photo_offers(review, paths, random):
    """Yield the suggestions that the view of a single photo shows, for random photos."""
    for path in random.permutation(paths).tolist():
        for suggestion in review.photo(review.photo_id(path)).suggestions:
            yield path, suggestion.keyword


def iter_grid_offers(review, paths, random):
    """Yield a sample of the first page of each keyword's grid, largest grids first."""
    path_by_id = {review.photo_id(path): path for path in paths}
    for count in review.overview(0.5).keywords:
        tiles = review.by_keyword(count.keyword).tiles
        for index in random.permutation(len(tiles))[:DECISIONS_PER_GRID]:
            yield path_by_id[tiles[index].photo], count.keyword


def simulate_review(library, judge, paths, iter_offers, random):
    """Decide on offers by the truth. Return the decided paths, and the suggestions by step."""
    decided_paths, suggestions = [], {0: library.suggest(precision=TAKEOVER_PRECISION)}
    with library.review() as review:
        for path, keyword in iter_offers(review, paths, random):
            concept = judge.find_concept(keyword)
            if concept is None or concept != find_concept(keyword, "en"):
                continue  # The data set does not say whether this keyword is right.
            review.decide([(review.photo_id(path), keyword, judge.is_right(path, concept))])
            decided_paths.append(path)
            if len(decided_paths) in DECISION_COUNTS:
                review.wait()
                suggestions[len(decided_paths)] = library.suggest(precision=TAKEOVER_PRECISION)
            if len(decided_paths) == DECISION_COUNTS[-1]:
                break
    return set(decided_paths), suggestions


def measure_takeover(data, part, n_seeds):
    for name, iter_offers in product(DATA_SETS, (iter_photo_offers, iter_grid_offers)):
        truth, totals = read_truth(data / SPLITS[name][part]), defaultdict(int)
        judge, paths = Judge(truth), list(truth)[:: max(len(truth) // 1000, 1)]
        for seed in range(n_seeds):
            with (
                use_empty_catalog() as home,
                Library.open(write_untagged_table(paths, home)) as library,
            ):
                random = np.random.default_rng(seed)
                decided, results = simulate_review(library, judge, paths, iter_offers, random)
                results["learning alone"] = library.suggest(
                    precision=TAKEOVER_PRECISION, vocabulary="none"
                )
            for step, suggestions in results.items():
                totals[step] += np.array(judge.count_right(suggestions, decided))
        print(f"{name}, {iter_offers.__name__}: right keywords (precision) by decisions")
        for step, (n_right, n_judged) in totals.items():
            print(f"  {step}: {n_right / n_seeds:.0f} ({n_right / max(n_judged, 1):.1%})")


def main():
    parser = create_parser(__doc__)
    parser.add_argument("measurement", choices=["calibrate", "quality", "takeover"])
    parser.add_argument("--train", action="store_true", help="Measure on the training photos.")
    parser.add_argument("--seeds", type=int, default=3, help="The number of simulated reviews.")
    arguments = parser.parse_args()
    part = 0 if arguments.train else 1
    if arguments.measurement == "calibrate":
        fit_calibration(arguments.data)
    elif arguments.measurement == "quality":
        measure_quality(arguments.data, part)
    else:
        measure_takeover(arguments.data, part, arguments.seeds)


if __name__ == "__main__":
    main()
