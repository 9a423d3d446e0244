"""Converts the arrays of a format 1 model, which has no context, to the current format."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.context.capture import UNKNOWN
from tagkin.annotate.context.features import KERNELS, SOURCES
from tagkin.annotate.context.regimes import TIMED_REGIMES, Regime


def upgrade_arrays(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Return `arrays` with neutral values for all that format 1 lacks."""
    n_keywords = np.size(arrays.get("withheld_", ()))
    caps = np.ones((2, n_keywords), dtype=np.float32)
    caps[Regime.NEW_SHOOT] = np.mean(arrays.get("calibration.best_if_new", np.nan))
    substitutes = [Regime.SEEN_SHOOT, Regime.NEW_SHOOT, Regime.SEEN_SHOOT]
    no_integers, no_floats = np.empty(0, dtype=np.int64), np.empty(0, dtype=np.float32)
    all_false = np.zeros(n_keywords, dtype=bool)
    return {
        **arrays,
        "calibration.kernels": np.zeros(len(KERNELS), dtype=bool),
        "calibration.source_weights": np.zeros((2, n_keywords, len(SOURCES)), dtype=np.float32),
        "calibration.caps": caps,
        "calibration.is_visual": all_false,
        "substitutes": np.array([*substitutes, *[UNKNOWN] * len(TIMED_REGIMES)]),
        "context.times": no_floats,
        "context.coordinates": np.empty((0, 2)),
        **{f"context.{key}": no_integers for key in ("directories", "cameras", "sessions", "rows")},
        "context.weights": no_floats,
        "context.is_coarse": np.asarray(False),
        "context.keywords.data": no_floats,
        "context.keywords.indices": no_integers,
        "context.keywords.indptr": np.zeros(1, dtype=np.int64),
        "context.keywords.shape": np.array([0, n_keywords]),
        "rules.name_hashes": np.full(n_keywords, UNKNOWN),
        "rules.is_location": all_false,
        "rules.is_camera": all_false,
        "rules.location_rates": np.zeros(n_keywords, dtype=np.float32),
        "rules.region_centers": np.zeros((n_keywords, 3), dtype=np.float32),
        "rules.region_radii": np.zeros(n_keywords, dtype=np.float32),
        "coherence_.is_ancestor_only": all_false,
        "source_skills": np.zeros((n_keywords, len(SOURCES)), dtype=np.float32),
    }
