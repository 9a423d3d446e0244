"""Conversion of a model's nested dataclasses to and from named arrays."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from operator import attrgetter
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.coherent.calibration_features import N_FEATURES
from tagkin.annotate.coherent.format_1 import upgrade_arrays
from tagkin.annotate.coherent.storage_layout import LAYOUT, OPTIONAL_PATHS, Axis, StoredArray
from tagkin.annotate.context.capture import UNKNOWN
from tagkin.annotate.context.features import count_context_features
from tagkin.annotate.context.regimes import TIMED_REGIMES, UNTIMED_REGIMES
from tagkin.errors import ModelError

_FORMAT_VERSION = 2
_REMEDY = "Learn the model again."
# Matched against the last component of a stored key.
_POSITIVE_KEYS = ("spreads", "scale", "reach", "n_examples")
_NON_NEGATIVE_KEYS = (
    *("uses", "shoots", "shares", "data", "rows", "ceilings", "caps", "sessions", "columns"),
    *("location_rates", "labeling_rate"),
)
_NULLABLE_KEYS = ("times", "coordinates", "end_times")


def serialize_model(model: object) -> dict[str, NDArray[Any]]:
    """Return the format version and each array of `model` under its stored key."""
    layout = _select_layout([path for path in OPTIONAL_PATHS if attrgetter(path)(model) is None])
    arrays = {stored.key: np.asarray(attrgetter(path)(model)) for path, stored in layout.items()}
    return {"version": np.asarray(_FORMAT_VERSION), **arrays}


def deserialize_model[T](cls: type[T], arrays: Mapping[str, NDArray[Any]]) -> T:
    """Rebuild the dataclass `cls` from arrays of any format version, or raise `ModelError`."""
    if np.array_equal(arrays.get("version", ()), 1):
        arrays = upgrade_arrays(arrays)
    elif not np.array_equal(arrays.get("version", ()), _FORMAT_VERSION):
        raise ModelError(
            "The model has a format version that this tagkin cannot read.", remedy=_REMEDY
        )
    stored_paths = [path for path, stored in LAYOUT.items() if stored.key in arrays]
    absent_paths = [
        path
        for path in OPTIONAL_PATHS
        if not any(other.startswith(f"{path}.") for other in stored_paths)
    ]
    layout = _select_layout(absent_paths)
    if not _are_consistent(arrays, _check_arrays(arrays, layout)):
        raise ModelError(
            "The model is damaged: its arrays' shapes are inconsistent.", remedy=_REMEDY
        )
    values = {path: arrays[stored.key] for path, stored in layout.items()}
    return _build_dataclass(cls, values, absent_paths)


def _select_layout(absent_paths: list[str]) -> dict[str, StoredArray]:
    prefixes = tuple(f"{path}." for path in absent_paths)
    return {path: stored for path, stored in LAYOUT.items() if not path.startswith(prefixes)}


def _check_arrays(
    arrays: Mapping[str, NDArray[Any]], layout: Mapping[str, StoredArray]
) -> dict[Axis, int]:
    """Return the length of each named axis, or raise `ModelError` for an invalid array."""
    sizes: dict[Axis, int] = {}
    for key, kind, axes in layout.values():
        array, suffix = arrays.get(key), key.rpartition(".")[2]
        if (
            array is None
            or (array.dtype.kind, array.ndim) != (kind, len(axes))
            or any(
                size != (axis if isinstance(axis, int) else sizes.setdefault(axis, size))
                for axis, size in zip(axes, array.shape, strict=True)
            )
            or np.any(np.isinf(array) if suffix in _NULLABLE_KEYS else ~np.isfinite(array))
            or (suffix in _POSITIVE_KEYS and np.any(array <= 0))
            or (suffix in _NON_NEGATIVE_KEYS and np.any(array < 0))
        ):
            raise ModelError(f"The model is damaged: the array {key} is invalid.", remedy=_REMEDY)
    return sizes


def _are_consistent(arrays: Mapping[str, NDArray[Any]], sizes: Mapping[Axis, int]) -> bool:
    """Return whether the sizes and indices of different arrays agree."""
    n_keywords, n_indexed = sizes["keywords"], sizes["witnesses"]
    calibrated_regimes: list[int] = []
    for key, regimes in ("calibration", UNTIMED_REGIMES), ("timed_calibration", TIMED_REGIMES):
        if f"{key} inputs" in sizes:
            n_inputs = N_FEATURES + count_context_features(arrays[f"{key}.kernels"].sum())
            calibrated_regimes += regimes[: sizes[f"{key} regimes"]]
            if not (
                n_inputs == sizes[f"{key} inputs"] == sizes[f"{key} inputs + 1"] - 1
                and min(sizes[f"{key} folds"], sizes[f"{key} hidden"], sizes[f"{key} regimes"] - 1)
                > 0
            ):
                return False
    untimed_substitutes, timed_substitutes = np.split(arrays["substitutes"], [len(UNTIMED_REGIMES)])
    return bool(
        min(n_keywords, sizes["features"]) > 0
        and sizes["features"] == sizes["features + 1"] - 1 >= sizes["name features"]
        and arrays["memory.n_examples"] == sizes["labeled landmarks"] <= sizes["landmarks"]
        and sizes["landmarks"] + sizes["other witnesses"] == n_indexed
        and tuple(arrays["coherence_.together.shape"]) == (n_keywords, n_keywords)
        and tuple(arrays["witnesses.by_keyword.shape"]) == (n_keywords, n_indexed)
        and tuple(arrays["context.keywords.shape"]) == (sizes["examples"], n_keywords)
        and np.all(arrays["context.sessions"] < sizes["examples"])
        and np.isin(untimed_substitutes, calibrated_regimes).all()
        and np.isin(timed_substitutes, [UNKNOWN, *calibrated_regimes]).all()
        and all(np.all(arrays.get(f"{key}.columns", 0) < n_keywords) for key in OPTIONAL_PATHS)
    )


def _build_dataclass[T](
    cls: type[T], arrays: Mapping[str, NDArray[Any]], absent_paths: list[str], prefix: str = ""
) -> T:
    """Build `cls` recursively from `arrays`, which are keyed by attribute path."""
    values: dict[str, Any] = {}
    for field, annotation in get_type_hints(cls).items():
        path = prefix + field
        hint = get_args(annotation)[0] if path in OPTIONAL_PATHS else annotation
        if path in absent_paths:
            values[field] = None
        elif isinstance(hint, type) and is_dataclass(hint):
            values[field] = _build_dataclass(hint, arrays, absent_paths, f"{path}.")
        elif hint is sparse.csr_array:
            values[field] = _build_csr(arrays, path)
        else:
            values[field] = hint(arrays[path]) if hint in (bool, int, float) else arrays[path]
    return cls(**values)


def _build_csr(arrays: Mapping[str, NDArray[Any]], path: str) -> sparse.csr_array:
    parts = tuple(arrays[f"{path}.{part}"] for part in ("data", "indices", "indptr"))
    try:
        matrix = sparse.csr_array(parts, shape=tuple(arrays[f"{path}.shape"]))
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise ModelError(
            f"The model is damaged: the matrix {path}: {error}.", remedy=_REMEDY
        ) from error
    return matrix
