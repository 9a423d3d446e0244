"""The time and memory of fitting the default annotator with context, on synthetic photos."""

import argparse
import resource
import time
from functools import partial

import numpy as np
from common import measure_cpu_time
from scipy import sparse

from tagkin import CoherentAnnotator
from tagkin.arrays.context import PhotoContext

_FEATURE_COUNT = 128
_SUBJECT_COUNT = 800
_LOCATION_COUNT = 200
_SUBJECTS_PER_PHOTO = 3
_PHOTOS_PER_SHOOT = 50


def generate_library(n_photos: int) -> tuple[np.ndarray, sparse.csr_array, PhotoContext]:
    """Return photos with subject keywords, a keyword for their shoot's location, and context."""
    rng = np.random.default_rng(0)
    shoots, positions = np.divmod(np.arange(n_photos), _PHOTOS_PER_SHOOT)
    locations = rng.integers(_LOCATION_COUNT, size=shoots[-1] + 1)[shoots]
    subjects = rng.integers(_SUBJECT_COUNT, size=(n_photos, _SUBJECTS_PER_PHOTO))
    columns = np.column_stack([subjects, _SUBJECT_COUNT + locations])
    rows = np.repeat(np.arange(n_photos), columns.shape[1])
    Y = sparse.csr_array((np.ones(columns.size, bool), (rows, columns.ravel())))
    directions = rng.standard_normal((_SUBJECT_COUNT, _FEATURE_COUNT), np.float32)
    X = Y[:, :_SUBJECT_COUNT] @ directions
    X += 2 * rng.standard_normal(X.shape, np.float32)
    centers = rng.uniform(40, 50, (_LOCATION_COUNT, 2))
    context = PhotoContext.from_arrays(
        n_photos,
        groups=shoots,
        times=shoots * 50_000.0 + positions * 120,
        coordinates=centers[locations] + rng.normal(0, 0.003, (n_photos, 2)),
    )
    return X, Y, context


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("n_photos", type=int, metavar="PHOTOS")
    X, Y, context = generate_library(parser.parse_args().n_photos)
    keywords = [f"word-{column}" for column in range(Y.shape[1])]
    start_time = time.perf_counter()
    fit = partial(CoherentAnnotator().fit, X, Y, context=context, keywords=keywords)
    cpu_seconds = measure_cpu_time(fit)[0]
    gibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{len(X):,} photos: {time.perf_counter() - start_time:.1f} s, "
        f"{cpu_seconds:.1f} CPU seconds, {gibibytes:.1f} GiB"
    )


if __name__ == "__main__":
    main()
