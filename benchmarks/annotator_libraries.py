"""The precision and recall delivered on libraries as people keep them, pooled over several draws.

Each draw is written as a table, and goes through `Library.suggest`. The defaults were chosen with
seeds below `FIRST_SEED`, and on the Flickr users with odd numbers.
"""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import annotator_cases as cases
import numpy as np
from annotator_scoring import TARGET_PRECISIONS
from common import create_parser, use_empty_catalog

from tagkin import Library
from tagkin.tables.csv_escaping import write_csv

FIRST_SEED = 3000
GROUPS = ("narrow", "late", "shoots", "photographer", "places")
PAST_TENTHS = range(4, 10)
CLASSES = {
    "Corel5k": ("tiger", "horses", "train", "plane", "cars", "bear", "flowers", "birds", "boats"),
    "Flickr8k": ("dog", "bike", "football", "skateboard", "baby", "street", "mountain", "boat"),
}


def write_table(path: Path, photos: cases.Photos, labels: np.ndarray) -> Path:
    """Write `photos` with the keywords `labels` to `path`, and return it."""
    cells = [";".join(photos.keywords[row]) for row in labels]
    with path.open("w", encoding="utf-8") as file:
        rows = zip(photos.paths, cells, *photos.columns.values(), strict=True)
        write_csv(file, ["photo", "keywords", *photos.columns], rows)
    return path


def suggest_keywords(case: cases.Case, *, use_saved_model: bool, **options: Any) -> list:
    """Return the `Suggestions` for the untagged photos at each target precision."""
    photos = case.photos
    with (
        use_empty_catalog() as home,
        Library.open(write_table(Path(home, "all.csv"), photos, case.labels), **options) as library,
    ):
        if case.accepted:
            with library.review() as review:
                review.decide(
                    (review.photo_id(str(photos.paths[row])), str(photos.keywords[column]), True)
                    for row, column in case.accepted
                )
        if not use_saved_model:
            return [library.suggest(precision=p, evidence=0) for p in TARGET_PRECISIONS]
        rows = np.flatnonzero(~case.labels.any(axis=1))
        table = write_table(Path(home, "new.csv"), photos.select_rows(rows), case.labels[rows])
        library.learn(model_path := Path(home, "model.tagkin"))
        with Library.open(model_path) as model:
            return [model.suggest(table, precision=p) for p in TARGET_PRECISIONS]


def count_suggestions(
    case: cases.Case, *, use_saved_model: bool = False, **options: Any
) -> np.ndarray:
    """Return the numbers of correct, suggested and true keywords for each target precision."""
    photos = case.photos
    rows = {path: row for row, path in enumerate(photos.paths.tolist())}
    columns = {keyword: column for column, keyword in enumerate(photos.keywords.tolist())}
    is_tested = ~case.labels.any(axis=1)
    is_tested[[row for row, _ in case.accepted]] = False
    truth, counts = photos.truth[is_tested][:, case.scored], []
    for suggestions in suggest_keywords(case, use_saved_model=use_saved_model, **options):
        selected = np.zeros_like(photos.truth)
        for suggestion in suggestions:
            for item in suggestion.keywords:
                selected[rows[suggestion.photo], columns[item.keyword]] = True
        selected = selected[is_tested][:, case.scored]
        counts.append([(selected & truth).sum(), selected.sum(), truth.sum()])
    return np.array(counts)


def print_counts(name: str, counts: Iterable[np.ndarray]) -> None:
    """Print the pooled precision, recall and number of suggestions at each target precision."""
    columns = (
        f"{100 * correct / max(count, 1):8.1f} /{100 * correct / max(true, 1):5.1f}{count:8}"
        for correct, count, true in np.sum(list(counts), axis=0)
    )
    print(f"{name:46}{''.join(columns)}", flush=True)


def print_result(name: str, draws: Iterable[cases.Case], **options: Any) -> None:
    """Run each of `draws`, and print the pooled result."""
    print_counts(name, (count_suggestions(case, **options) for case in draws))


def create_generators(count: int) -> list[np.random.Generator]:
    """Return `count` random generators with consecutive seeds."""
    return [np.random.default_rng(FIRST_SEED + offset) for offset in range(count)]


def run_narrow_vocabularies(name: str, photos: cases.Photos) -> None:
    """An owner with few keywords."""
    for count, rng in zip((1, 5, 20), create_generators(3), strict=True):
        print_result(f"{name}, {count} keywords", cases.iter_few_keywords(photos, count, rng))
        draws = cases.iter_few_keywords(photos, count, rng, size=2500)
        print_result(f"{name}, {count} keywords, 2,500 photos", draws)
        draws = cases.iter_few_keywords(photos, count, rng, rates=(0.9,))
        print_result(f"{name}, {count} keywords, 90% tagged", draws)
    draws = (cases.tag_classes(photos, CLASSES[name], rng) for rng in create_generators(10))
    print_result(f"{name}, four classes", draws)
    draws = (cases.use_random_keyword(photos, rng) for rng in create_generators(10))
    print_result(f"{name}, a random keyword", draws)


def run_photographer(photos: cases.Photos) -> None:
    """One photographer's own keywords, tagged in several patterns."""
    patterns = {
        "half tagged": cases.tag_half,
        "one a day": cases.tag_one_a_day,
        "70% of the days": cases.tag_most_days,
    }
    for name, tag_photos in patterns.items():
        draws = [tag_photos(photos, rng) for rng in create_generators(10)]
        print_result(f"photographer, {name}", draws)
        if tag_photos is cases.tag_half:
            print_result(f"photographer, {name}, saved model", draws, use_saved_model=True)
    print_result("photographer, the past", (cases.tag_past(photos, n) for n in PAST_TENTHS))
    print_result("photographer, all shoots but one", cases.iter_untagged_shoots(photos))


def run_flickr_users(directory: Path) -> None:
    """Flickr users' own tags, from time and location alone."""
    [rng] = create_generators(1)
    with tempfile.TemporaryDirectory() as image_directory:
        users = list(cases.load_flickr_users(directory, Path(image_directory), rng))
        day_draws = [(user, cases.tag_most_days(photos, rng)) for user, photos in users]
        past_draws = [
            (user, cases.tag_past(photos, n)) for user, photos in users for n in PAST_TENTHS
        ]
        for name, draws, includes_presets in (
            ("unseen days", day_draws, False),
            ("unseen days, with presets", day_draws, True),
            ("the past", past_draws, False),
        ):
            counts = [
                count_suggestions(
                    case,
                    features="color-moments",
                    include=case.photos.keywords[
                        case.labels.any(axis=0) & includes_presets
                    ].tolist(),
                )
                for _, case in draws
            ]
            print_counts(f"Flickr users, {name}", counts)
            is_even = [user % 2 == 0 for user, _ in draws]
            print_counts("  even-numbered", np.array(counts)[is_even])


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--photographer", type=Path, help="The table of a real library.")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    arguments = parser.parse_args()
    print(" " * 46 + "".join(f"{f'P / R at {p}':>15}{'count':>8}" for p in TARGET_PRECISIONS))
    if arguments.photographer and "photographer" in arguments.groups:
        run_photographer(cases.load_photos(arguments.photographer))
    if "places" in arguments.groups:
        run_flickr_users(arguments.data / "places")
    if "shoots" in arguments.groups:
        photos = cases.load_photos(arguments.data / "corel5k/all.csv")
        for count in 1, 2, 4, 8, 16:
            draws = (cases.tag_few_shoots(photos, count, rng) for rng in create_generators(12))
            print_result(f"Corel5k, {count} shoots tagged", draws)
    for name, table in ("Corel5k", "corel5k/all.csv"), ("Flickr8k", "flickr/train.csv"):
        if "narrow" in arguments.groups:
            run_narrow_vocabularies(name, cases.load_photos(arguments.data / table))
        if "late" in arguments.groups:
            photos = cases.load_photos(arguments.data / table)
            draws = [cases.add_late_keywords(photos, rng) for rng in create_generators(24)]
            print_result(f"{name}, five late keywords", draws)
            print_result(
                "  all keywords", (replace(draw, scored=slice(None)) for draw in draws[:8])
            )
            draws = (cases.add_hierarchy(photos, rng) for rng in create_generators(1))
            print_result(f"{name}, bare hierarchy levels", draws)


if __name__ == "__main__":
    main()
