"""Validation of the arrays that the metrics take."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.errors import InputError


def check_annotations(Y: Any, name: str) -> NDArray[np.bool_]:
    """Convert a dense or sparse 0/1 matrix to a dense boolean array."""
    dense = np.asarray(Y.toarray() if sparse.issparse(Y) else Y)
    if dense.ndim != 2 or (dense.dtype != bool and not ((dense == 0) | (dense == 1)).all()):
        raise InputError(f"{name} must be a matrix of 0 and 1, photos by keywords.")
    return dense.astype(bool, copy=False)


def check_scores(scores: Any, shape: tuple[int, ...] | None = None) -> NDArray[np.floating]:
    """Convert `scores` to a dense float matrix without NaN, and check its `shape` if given."""
    dense = np.asarray(scores.toarray() if sparse.issparse(scores) else scores)
    if dense.ndim != 2 or dense.dtype.kind not in "biuf" or np.isnan(dense).any():
        raise InputError("scores must be a matrix of numbers without NaN, photos by keywords.")
    if shape is not None and dense.shape != shape:
        raise InputError(
            f"The scores have shape {dense.shape} and the true annotations {shape}.",
            remedy="Give both the same photos and keywords, in the same order.",
        )
    return dense if dense.dtype.kind == "f" else dense.astype(np.float64)
