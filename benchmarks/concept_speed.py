"""Time the classic features, divergences and `related` against references, on one thread."""

import sys

import numpy as np
import reference_features as plain
from common import create_parser, measure_cpu_time
from processes import TAGKIN, measure_command
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from tagkin import ConceptDistance
from tagkin.concepts.divergence import compute_pairwise_jensen_shannon
from tagkin.features import CLASSIC_FEATURES, create_extractor
from tagkin.features.bovw import learn_codebook
from tagkin.images import read_image

PAPER_PHOTOS, PAPER_CONCEPTS = 379_294, 400
DIMENSIONS = {"hsv": 192, "gist": 512, "glcm": 96, "bovw": 256}


def print_timing(label, tagkin_seconds, reference_seconds):
    print(
        f"{label:34}{tagkin_seconds:9.3f} s versus {reference_seconds:8.3f} s: "
        f"{reference_seconds / tagkin_seconds:5.2f} times as fast"
    )


def time_features(data):
    images = [read_image(path, 128) for path in sorted(data.glob("corel5k/images/*/*"))[::25]]
    codebook = learn_codebook(images)
    references = [
        plain.extract_hsv,
        plain.extract_gist,
        plain.extract_glcm,
        lambda image: plain.extract_bovw(image, codebook),
    ]
    totals = np.zeros(2)
    for name, reference in zip(CLASSIC_FEATURES, references, strict=True):
        extractor = create_extractor(name, codebook=codebook)
        extractor.extract_features(images[:1]), reference(images[0])
        tagkin_seconds, vectors = measure_cpu_time(
            lambda extractor=extractor: extractor.extract_features(images)
        )
        reference_seconds, expected = measure_cpu_time(
            lambda function=reference: [function(image) for image in images]
        )
        print_timing(f"{name}, {len(images)} photos", tagkin_seconds, reference_seconds)
        print(f"  largest difference {np.abs(vectors - expected).max():.1e}")
        totals += tagkin_seconds, reference_seconds
    print_timing("all four features", *totals)


def time_divergences():
    models = np.random.default_rng(0).dirichlet(np.ones(100), 5000)
    tagkin_seconds, actual = measure_cpu_time(lambda: compute_pairwise_jensen_shannon(models))
    reference_seconds, expected = measure_cpu_time(lambda: cdist(models, models, "jensenshannon"))
    print_timing("all pairs of 5,000 concepts", tagkin_seconds, reference_seconds)
    print(f"  largest difference {np.abs(actual - expected**2).max():.1e}")


def fit_at_paper_scale():
    rng = np.random.default_rng(0)
    concepts = rng.integers(PAPER_CONCEPTS, size=PAPER_PHOTOS)
    X = {name: rng.random((PAPER_PHOTOS, n), np.float32) for name, n in DIMENSIONS.items()}
    ConceptDistance.paper().fit(X, sparse.eye_array(PAPER_CONCEPTS, format="csr")[concepts])


def time_related(data):
    command = (TAGKIN, "related", data / "corel5k/all.csv", "harbor")
    measure_command(*command)
    imports = measure_command(
        sys.executable, "-c", "import numpy, onnxruntime", repeats=7
    ).cpu_seconds
    warm = measure_command(*command, repeats=7).cpu_seconds
    print(
        f"a warm `related`: {warm:.3f} s, {warm / imports:.2f} times the imports' {imports:.3f} s"
    )


def main() -> None:
    arguments = create_parser(__doc__)
    arguments.add_argument("--only", choices=["features", "divergences", "scale", "related", "fit"])
    options = arguments.parse_args()
    with threadpool_limits(1):
        if options.only == "fit":
            fit_at_paper_scale()
        if options.only in (None, "features"):
            time_features(options.data)
        if options.only in (None, "divergences"):
            time_divergences()
        if options.only in (None, "scale"):
            cost = measure_command(sys.executable, __file__, "--only", "fit")
            print(f"the paper's scale: {cost.cpu_seconds:.0f} s, {cost.mebibytes / 1024:.2f} GiB")
        if options.only in (None, "related"):
            time_related(options.data)


if __name__ == "__main__":
    main()
