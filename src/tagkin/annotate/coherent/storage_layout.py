"""The arrays of a saved model, by attribute path of `CoherentModel`.

The stored keys are the file format: when a field is renamed, change only its path.
"""

from typing import Literal, NamedTuple

from tagkin.annotate.coherent.calibration_features import N_NOVELTY_FEATURES
from tagkin.annotate.context.features import KERNELS, SOURCES
from tagkin.annotate.context.regimes import Regime
from tagkin.annotate.unlabeled.posterior import SCORE_GRID
from tagkin.annotate.unlabeled.scoring import NAME_WEIGHTS

type Axis = str | int
type Kind = Literal["b", "f", "i"]


class StoredArray(NamedTuple):
    """An array's key in a saved model, its `dtype.kind` and its shape.

    An integer axis has that length. Axes with the same name must have equal lengths.
    """

    key: str
    kind: Kind
    axes: tuple[Axis, ...]


def _describe(
    path: str, key: str, **fields: tuple[str, Kind, *tuple[Axis, ...]]
) -> dict[str, StoredArray]:
    """Return the entries of `fields`, each a key suffix, a kind and axes, under the prefixes."""
    return {
        f"{path}.{field}".lstrip("."): StoredArray(f"{key}.{suffix}".lstrip("."), kind, tuple(axes))
        for field, (suffix, kind, *axes) in fields.items()
    }


def _describe_csr(path: str, key: str) -> dict[str, StoredArray]:
    return _describe(
        path,
        key,
        data=("data", "f", key),
        indices=("indices", "i", key),
        indptr=("indptr", "i", f"{key} rows + 1"),
        shape=("shape", "i", 2),
    )


def _describe_calibrator(path: str, key: str) -> dict[str, StoredArray]:
    inputs, regimes, folds, hidden = (
        f"{key} {axis}" for axis in ("inputs", "regimes", "folds", "hidden")
    )
    return {
        **_describe(
            f"{path}.ensemble",
            f"{key}.networks",
            means=("means", "f", inputs),
            stds=("spreads", "f", inputs),
            hidden_weights=("first", "f", f"{inputs} + 1", folds, hidden),
            output_weights=("second", "f", folds, hidden, regimes),
            skip_weights=("linear", "f", folds, f"{inputs} + 1", regimes),
        ),
        **_describe(
            path,
            key,
            has_kernel=("kernels", "b", len(KERNELS)),
            platt_coefficients=("bends", "f", regimes, 3),
            source_weights=("source_weights", "f", regimes, "keywords", len(SOURCES)),
            keyword_offsets=("offsets", "f", regimes, "keywords"),
            max_probabilities=("ceilings", "f", regimes),
            keyword_caps=("caps", "f", regimes, "keywords"),
            is_visual=("is_visual", "b", "keywords"),
        ),
    }


def _describe_unlabeled_model(key: str) -> dict[str, StoredArray]:
    keywords, mixtures = f"{key} keywords", len(NAME_WEIGHTS)
    return {
        **_describe(
            f"{key}.model",
            key,
            keywords=("columns", "i", keywords),
            moments=("moments", "f", 2, len(SCORE_GRID), mixtures, keywords),
            logit_offsets=("logit_offsets", "f", keywords),
        ),
        **_describe(
            f"{key}.model.scorer",
            key,
            weights=("weights", "f", "features + 1", mixtures, keywords),
            intercepts=("intercepts", "f", mixtures, keywords),
        ),
        **_describe(
            f"{key}.model.scorer.projection",
            key,
            center=("center", "f", "features"),
            scale=("scale", "f"),
        ),
    }


LAYOUT = {
    **_describe(
        "ridge_model.projection",
        "memory.sphere",
        center=("centre", "f", "features"),
        scale=("scale", "f"),
    ),
    **_describe(
        "ridge_model.name_similarity",
        "memory.names",
        unit_vectors=("directions", "f", "keywords", "name features"),
        means=("means", "f", "keywords"),
        stds=("spreads", "f", "keywords"),
        offset_norms=("lengths", "f", "keywords"),
        intercepts=("levels", "f", "keywords"),
        mean_vector=("common", "f", "name features"),
        whitened_vectors=("distinct", "f", "keywords", "name features"),
        whitened_means=("distinct_means", "f", "keywords"),
    ),
    **_describe(
        "ridge_model",
        "memory",
        landmarks=("landmarks", "f", "landmarks", "features + 1"),
        n_labeled_landmarks=("n_examples", "i"),
        coefficients=("coefficients", "f", "landmarks", "keywords"),
        keyword_counts=("uses", "f", "keywords"),
        shoot_counts=("shoots", "f", "keywords"),
        keyword_vector_sums=("direction_sums", "f", "keywords", "features + 1"),
    ),
    **_describe(
        "ridge_model.profiles",
        "memory.profiles",
        coefficients=("coefficients", "f", "labeled landmarks", "profiles"),
        keyword_frequencies=("shares", "f", "profiles", "keywords"),
    ),
    **_describe(
        "context_index.captures",
        "context",
        times=("times", "f", "examples"),
        coordinates=("coordinates", "f", "examples", 2),
        directories=("directories", "i", "examples"),
        cameras=("cameras", "i", "examples"),
    ),
    **_describe(
        "context_index",
        "context",
        weights=("weights", "f", "examples"),
        sessions=("sessions", "i", "examples"),
        rows=("rows", "i", "examples"),
        is_coarse=("is_coarse", "b"),
    ),
    **_describe_csr("context_index.Y", "context.keywords"),
    **_describe_calibrator("calibration.untimed", "calibration"),
    **_describe_calibrator("calibration.timed", "timed_calibration"),
    **_describe(
        "calibration.novelty",
        "calibration.familiarity",
        means=("means", "f", N_NOVELTY_FEATURES),
        stds=("spreads", "f", N_NOVELTY_FEATURES),
        coefficients=("weights", "f", N_NOVELTY_FEATURES + 1),
        outlier_distance=("reach", "f"),
    ),
    **_describe(
        "calibration",
        "",
        substitutes=("substitutes", "i", len(Regime)),
        directory_hashes=("folders", "i", "folders"),
    ),
    **_describe(
        "rules",
        "rules",
        name_hashes=("name_hashes", "i", "keywords"),
        is_location=("is_location", "b", "keywords"),
        is_camera=("is_camera", "b", "keywords"),
        location_rates=("location_rates", "f", "keywords"),
        region_centers=("region_centers", "f", "keywords", 3),
        region_radii=("region_radii", "f", "keywords"),
    ),
    **_describe_unlabeled_model("coverage"),
    **_describe(
        "coverage",
        "coverage",
        labeling_rate=("labeling_rate", "f"),
        library_hashes=("library_hashes", "i", "library hashes"),
        is_event=("is_event", "b", "coverage keywords"),
    ),
    **_describe_unlabeled_model("periods"),
    **_describe("periods", "periods", end_times=("end_times", "f", "periods keywords")),
    **_describe_csr("coherence.cooccurrences", "coherence_.together"),
    **_describe(
        "coherence",
        "coherence_",
        n_photos=("n_photos", "i"),
        is_ancestor_only=("is_ancestor_only", "b", "keywords"),
    ),
    **_describe(
        "evidence_index",
        "witnesses",
        rows=("rows", "i", "witnesses"),
        extra_vectors=("others", "f", "other witnesses", "features + 1"),
    ),
    **_describe_csr("evidence_index.by_keyword", "witnesses.by_keyword"),
    **_describe(
        "",
        "",
        withheld_keywords=("withheld_", "b", "keywords"),
        source_skills=("source_skills", "f", "keywords", len(SOURCES)),
    ),
}

OPTIONAL_PATHS = ("calibration.timed", "coverage", "periods")
"""The attributes that may be None. None of their arrays is stored then."""
