"""Input validation for all annotators. This module does not import scikit-learn."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.errors import InputError

FloatArray = NDArray[np.float32]
IndexArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]


def count_rows(X: Any) -> int:
    """Return the number of rows of a dense or sparse matrix, or of a list of rows."""
    return int(X.shape[0]) if sparse.issparse(X) else len(X)


def check_vectors(X: Any, *, n_features: int | None = None, name: str = "X") -> FloatArray:
    """Return `X` as a finite float32 matrix, copying only if necessary."""
    try:
        with np.errstate(over="ignore"):
            vectors = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers: {error}") from error
    if vectors.ndim != 2 or vectors.shape[1] == 0:
        raise InputError(f"{name} must hold one vector per row, but has shape {vectors.shape}.")
    if n_features is not None and vectors.shape[1] != n_features:
        raise InputError(
            f"{name} has {vectors.shape[1]} features, but {n_features} are expected.",
            remedy="Use the same features throughout.",
        )
    if vectors.size and not (np.isfinite(vectors.min()) and np.isfinite(vectors.max())):
        raise InputError(
            f"{name} holds NaN or infinity.", remedy="Leave out the rows that are not finite."
        )
    return vectors


def check_indicator(
    Y: Any, n_photos: int, *, n_keywords: int | None = None, name: str = "Y"
) -> sparse.csr_array:
    """Return a dense or sparse 0/1 matrix `(n_photos, n_keywords)` as a new float32 CSR array."""
    try:
        source = Y if sparse.issparse(Y) else np.asarray(Y, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of 0 and 1: {error}") from error
    if source.ndim != 2 or source.shape[0] != n_photos or source.shape[1] == 0:
        raise InputError(
            f"{name} must have a row for each of {n_photos} photos and a column per keyword, "
            f"but has shape {source.shape}."
        )
    if n_keywords is not None and source.shape[1] != n_keywords:
        raise InputError(f"{name} has {source.shape[1]} keywords, but {n_keywords} are expected.")
    matrix = sparse.csr_array(source, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if np.any(matrix.data != 1):
        raise InputError(f"{name} may hold only 0 and 1.")
    return matrix


def check_optional_indicator(Y: Any, shape: tuple[int, int], name: str) -> sparse.csr_array:
    """Like `check_indicator`, but return an all-zero matrix if `Y` is None."""
    if Y is None:
        return sparse.csr_array(shape, dtype=np.float32)
    return check_indicator(Y, shape[0], n_keywords=shape[1], name=name)


def check_groups(groups: Any, n_photos: int) -> IndexArray:
    """Encode one label per photo as integers in order of appearance. None gives all zeros."""
    if groups is None:
        return np.zeros(n_photos, dtype=np.intp)
    labels = np.asarray(groups)
    if labels.shape != (n_photos,):
        raise InputError(f"groups must have one label for each of {n_photos} photos.")
    try:
        _, first_indices, codes = np.unique(labels, return_index=True, return_inverse=True)
    except TypeError as error:
        raise InputError("groups must be all numbers or all strings.") from error
    return np.argsort(np.argsort(first_indices))[codes]


def check_times(times: Any, n_photos: int) -> NDArray[np.float64]:
    """Return capture times in seconds as float64, with NaN for unknown values."""
    if times is None:
        return np.full(n_photos, np.nan)
    try:
        seconds = np.asarray(times, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be seconds, with NaN where unknown: {error}") from error
    if seconds.shape != (n_photos,):
        raise InputError(f"times must have one value for each of {n_photos} photos.")
    return np.where(np.isfinite(seconds), seconds, np.nan)


def check_keywords(keywords: Sequence[str] | None, n_keywords: int) -> list[str] | None:
    """Return `keywords` as a list of `n_keywords` strings, or None."""
    if keywords is None:
        return None
    if len(keywords) != n_keywords:
        raise InputError(f"{len(keywords)} keywords were named for {n_keywords} columns.")
    return [str(keyword) for keyword in keywords]


def check_name_vectors(name_vectors: Any, n_keywords: int, n_features: int) -> FloatArray | None:
    """Return one embedding per keyword, in the space of the leading photo features, or None.

    A row of zeros marks a keyword without a name embedding.
    """
    if name_vectors is None:
        return None
    vectors = check_vectors(name_vectors, name="name_vectors")
    if len(vectors) != n_keywords or vectors.shape[1] > n_features:
        raise InputError(
            f"name_vectors must have a row for each of {n_keywords} keywords and at most the "
            f"photos' {n_features} features, but has shape {vectors.shape}."
        )
    return vectors


def check_mask(mask: Any, n_photos: int, name: str) -> BoolArray:
    """Return a boolean array of length `n_photos`. None gives all false."""
    flags = np.zeros(n_photos, dtype=bool) if mask is None else np.asarray(mask)
    if flags.shape != (n_photos,) or not np.isin(flags, (0, 1)).all():
        raise InputError(f"{name} must be true or false for each of {n_photos} photos.")
    return flags.astype(bool)


def find_tagged_rows(Y: sparse.csr_array, *, required: bool = True) -> IndexArray:
    """Return the rows that have a keyword. The other rows are unlabeled, not negative."""
    rows = np.flatnonzero(np.diff(Y.indptr))
    if required and len(rows) == 0:
        raise InputError("No photo has a keyword to learn from.", remedy="Tag some photos first.")
    return rows
