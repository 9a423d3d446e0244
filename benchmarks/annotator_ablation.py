"""Ablation study of the default annotator: the scores with one component disabled."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np
from annotator import count_unseen_pairs
from annotator_scoring import HEADER, fit_annotator, score_annotator
from common import create_parser, load_split

from tagkin.annotate import coherence
from tagkin.annotate.coherent import (
    calibration_features,
    calibration_training,
    estimator,
    mlp,
)


def zero_features(*names: str) -> AbstractContextManager[Any]:
    """Return a patch that sets the calibration features `names` to zero."""
    build_features, kept = (
        calibration_features.CalibrationFeatures.build_pair_features,
        ~np.isin(calibration_features.FEATURE_NAMES, names),
    )
    assert (~kept).sum() == len(names)
    return patch.object(
        calibration_features.CalibrationFeatures,
        "build_pair_features",
        lambda *arguments: build_features(*arguments) * kept,
    )


VARIANTS = {
    "all": nullcontext,
    "no names": lambda: patch.object(estimator, "check_name_vectors", lambda *_: None),
    "no neighbor name score": lambda: zero_features("neighbor_name_score"),
    "no whitened names": lambda: zero_features("whitened_name_score"),
    "no similar shoots": lambda: zero_features("log_similar_shoot_frequency"),
    "no keyword statistics": lambda: zero_features(
        "log_keyword_count", "log_shoot_count", "mean_example_name_score", "centroid_cosine"
    ),
    "no hidden layer": lambda: patch.object(mlp, "_HIDDEN_L2_PENALTY", 1e9),
    "no keyword offsets": lambda: patch.object(
        calibration_training, "_KEYWORD_OFFSET_L2_PENALTY", 1e9
    ),
    "no source weights": lambda: patch.object(
        calibration_training, "_SOURCE_WEIGHT_L2_PENALTY", 1e9
    ),
    "no coherent sets": lambda: patch.multiple(
        coherence, _NO_COOCCURRENCE_FACTOR=1.0, _FREQUENCY_EXPONENT=0.0
    ),
}


def main() -> None:
    data = create_parser(__doc__).parse_args().data
    for split in "corel5k", "new-folders":
        train, test = load_split(data, split)
        print(f"\n{split:22}{HEADER}  unseen pairs")
        for name, ablate in VARIANTS.items():
            with ablate():
                scores = score_annotator(fit_annotator(train), test)
            print(f"{name:22}{scores}{count_unseen_pairs(scores.selected, train):16}", flush=True)


if __name__ == "__main__":
    main()
