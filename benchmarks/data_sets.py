"""Inject wrong classes and copies into data sets, and compare `audit` with its peers.

The comparisons need `pip install cleanlab cleanvision`. The settings were chosen on the 25
directories of Corel5k that are not used here, and for duplicates also on Flickr8k's training set.
"""

import contextlib
import io
import shutil
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
from common import create_parser, measure_cpu_time
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from tagkin import Library
from tagkin.concepts.audit.duplicates import find_near_duplicates
from tagkin.concepts.audit.misclassification import find_misclassifications
from tagkin.features.thumbnail import ThumbnailExtractor, unpack_thumbnails

NOISE_RATE = 0.08
PHOTO_COUNT = 500
COPY_COUNT = 20
SEEDS = range(5)
FLICKR_CLASSES = ("dog", "bike", "football", "skateboard", "baby", "street", "mountain", "boat")
CLEANLAB_PENALTIES = (1, 0.1, 0.01)


def list_corel_classes(data: Path) -> dict[str, list[Path]]:
    directories = sorted((data / "corel5k/images").iterdir())[::2]
    return {f"theme-{directory.name}": sorted(directory.iterdir()) for directory in directories}


def list_flickr_classes(data: Path) -> dict[str, list[Path]]:
    """Return the photos that have exactly one of `FLICKR_CLASSES` among their keywords."""
    classes: dict[str, list[Path]] = {name: [] for name in FLICKR_CLASSES}
    for table in ("train.csv", "test.csv"):
        for photo in Library.open(data / "flickr" / table).keywords().photos:
            if len(names := classes.keys() & photo.keywords) == 1:
                classes[names.pop()].append(Path(photo.path))
    return classes


def count_hits(flagged: set, injected: set) -> np.ndarray:
    return np.array([len(flagged & injected), len(flagged), len(injected)])


def compute_f1(counts: np.ndarray) -> float:
    return 2 * counts[0] / (counts[1] + counts[2])


def format_counts(counts: np.ndarray) -> str:
    hits, flagged, injected = counts
    return (
        f"precision {hits / flagged:.1%}, recall {hits / injected:.1%}, F1 {compute_f1(counts):.1%}"
    )


def run_class_trial(
    classes: dict[str, list[Path]], n_classes: int, class_size: int, seed: int
) -> np.ndarray:
    """Return the counts of `audit`, and of cleanlab for each of `CLEANLAB_PENALTIES`."""
    from cleanlab.filter import find_label_issues

    rng = np.random.default_rng(seed)
    names = rng.permutation(list(classes))[:n_classes]
    rows = [(p, i) for i, n in enumerate(names) for p in rng.permutation(classes[n])[:class_size]]
    wrong_rows = set(rng.choice(len(rows), round(NOISE_RATE * len(rows)), replace=False).tolist())
    with tempfile.TemporaryDirectory() as root:
        for row, (path, label) in enumerate(rows):
            label = (label + (row in wrong_rows) * rng.integers(1, n_classes)) % n_classes
            Path(root, names[label]).mkdir(exist_ok=True)
            shutil.copy(path, Path(root, names[label], f"{row}.jpg"))
        with Library.open(root, folder_names=True) as library:
            flagged = [{finding.photo for finding in library.audit(duplicates=False).wrong}]
            photos = library._workspace.get_photo_set()
            X, labels = photos.load_vectors(), photos.class_labels
    for penalty in CLEANLAB_PENALTIES:
        model = LogisticRegression(alpha=penalty, max_iter=500)
        probabilities = cross_val_predict(model, X, labels, cv=5, method="predict_proba")
        flagged.append(
            set(np.array(photos.paths)[find_label_issues(labels, probabilities, n_jobs=1)])
        )
    return np.array(
        [count_hits({int(Path(p).stem) for p in paths}, wrong_rows) for paths in flagged]
    )


def benchmark_classes(data: Path) -> None:
    corel = list_corel_classes(data)
    for name, classes, n_classes, class_size in (
        ("Corel5k", corel, 10, 30),
        ("Corel5k", corel, 10, 100),
        ("Corel5k", corel, 25, 100),
        ("Flickr8k", list_flickr_classes(data), len(FLICKR_CLASSES), 100),
    ):
        ours, *peers = sum(run_class_trial(classes, n_classes, class_size, seed) for seed in SEEDS)
        print(f"{name}, {n_classes} classes of up to {class_size} photos, {ours[2]} wrong in all")
        print(f"  audit: {format_counts(ours)}")
        print(f"  cleanlab: {format_counts(max(peers, key=compute_f1))}", flush=True)


def create_copy(
    image: Image.Image, index: int, rng: np.random.Generator
) -> tuple[Image.Image, int]:
    """Return, in turn, a re-encoded, resized, cropped, or cropped and resized copy, and quality."""
    if index % 4 >= 2:
        left, top, right, bottom = rng.uniform(0, 0.08, 4) * (*image.size, *image.size)
        image = image.crop((left, top, image.width - right, image.height - bottom))
    if index % 2:
        image = image.resize((np.array(image.size) * rng.uniform(0.5, 0.8)).astype(int).tolist())
    return image, int(rng.integers(30, 60) if index % 4 == 0 else rng.integers(60, 95))


def run_duplicate_trial(paths: list[Path], seed: int) -> np.ndarray:
    """Return the counts of `audit` and of CleanVision."""
    from cleanvision import Imagelab

    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as root:
        originals = [
            str(shutil.copy(path, Path(root, f"{index}.jpg")))
            for index, path in enumerate(rng.permutation(paths)[: PHOTO_COUNT - COPY_COUNT])
        ]
        injected = set()
        for index, original in enumerate(originals[:COPY_COUNT]):
            image, quality = create_copy(Image.open(original), index, rng)
            image.save(copy_path := str(Path(root, f"copy-{index}.jpg")), quality=quality)
            injected.add(frozenset((original, copy_path)))
        ours = [(finding.photo, finding.other) for finding in Library.open(root).audit().duplicates]
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            lab, issue_types = Imagelab(data_path=root), ("near_duplicates", "exact_duplicates")
            lab.find_issues({name: {} for name in issue_types}, n_jobs=1)
        groups = [group for name in issue_types for group in lab.info[name]["sets"]]
    peers = [pair for group in groups for pair in combinations(group, 2)]
    return np.array([count_hits(set(map(frozenset, pairs)), injected) for pairs in (ours, peers)])


def benchmark_duplicates(data: Path) -> None:
    flickr = Library.open(data / "flickr/test.csv").keywords().photos
    for name, paths in (
        ("Corel5k", [path for group in list_corel_classes(data).values() for path in group]),
        ("Flickr8k", [Path(photo.path) for photo in flickr]),
    ):
        trials = np.array([run_duplicate_trial(paths, seed) for seed in SEEDS])
        for tool, counts in zip(("audit", "CleanVision"), trials.swapaxes(0, 1), strict=True):
            found, false = counts[:, 0], counts[:, 1] - counts[:, 0]
            print(f"{name}, {tool}: found {found} of {COPY_COUNT}, false pairs {false}", flush=True)


def benchmark_scale(data: Path, n_photos: int) -> None:
    """Time both searches. Each image is the mean of four random photos, and 1% are copies."""
    rng, n_copies = np.random.default_rng(0), n_photos // 100
    paths = sorted((data / "flickr/images").iterdir())
    sources = np.array([Image.open(path).convert("RGB").resize((96, 96)) for path in paths])
    extractor, vectors, copies = ThumbnailExtractor(), [], []
    for index in range(n_photos - n_copies):
        pixels = sources[rng.choice(len(sources), 4)].sum(axis=0, dtype=np.uint16) // 4
        image = Image.fromarray(pixels.astype(np.uint8))
        vectors.append(extractor.extract_features([image]))
        if index < n_copies:
            copy, quality = create_copy(image, index, rng)
            copy.save(buffer := io.BytesIO(), "JPEG", quality=quality)
            copies.append(extractor.extract_features([Image.open(buffer)]))
    vectors = np.vstack(vectors + copies)
    seconds, pairs = measure_cpu_time(
        lambda: find_near_duplicates(lambda rows: unpack_thumbnails(vectors[rows]), n_photos)
    )
    recall = np.sum(np.abs(pairs.first - pairs.second) == n_photos - n_copies) / n_copies
    print(f"{n_photos:,} photos: duplicates in {seconds:.0f} s, recall {recall:.1%}", flush=True)
    labels = rng.integers(100, size=n_photos)
    X = rng.standard_normal((n_photos, 768), np.float32)
    X += rng.standard_normal((100, 768), np.float32)[labels] / 3
    seconds, _ = measure_cpu_time(lambda: find_misclassifications(X, labels))
    print(f"{n_photos:,} photos: 100 classes checked in {seconds:.0f} s", flush=True)


def main() -> None:
    parser = create_parser(__doc__)
    kinds = ["classes", "duplicates", "scale"]
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--sizes", nargs="+", type=int, default=[20_000, 200_000])
    options = parser.parse_args()
    if "classes" in options.kinds:
        benchmark_classes(options.data)
    if "duplicates" in options.kinds:
        benchmark_duplicates(options.data)
    for n_photos in options.sizes if "scale" in options.kinds else ():
        benchmark_scale(options.data, n_photos)


if __name__ == "__main__":
    main()
