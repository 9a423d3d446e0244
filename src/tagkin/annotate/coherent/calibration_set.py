"""Samples of held-out (photo, keyword) pairs, on which the calibrators are fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from tagkin.annotate.coherent.calibration import build_calibrator_inputs
from tagkin.annotate.coherent.calibration_features import CalibrationFeatures, select_shortlist
from tagkin.annotate.coherent.cross_validation import (
    ZERO_COUNT_TOLERANCE,
    LeaveOneGroupOutPredictor,
)
from tagkin.annotate.coherent.examples import GroupedExamples
from tagkin.annotate.coherent.splits import Split, iter_forward_splits, iter_group_splits
from tagkin.annotate.context.capture import UNKNOWN
from tagkin.annotate.context.features import ContextFeatures
from tagkin.annotate.context.index import ContextIndex
from tagkin.annotate.context.regimes import Regime
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import group_indices

_MAX_PHOTOS = 10_000
_MAX_TIMED_PHOTOS = 4000
_MIN_SHOOTS = 40
_ALWAYS_SAMPLED_RANKS = 7
# The fraction of held-out photos whose coordinates or directory are hidden, so that the calibrator
# also holds for photos that lack them.
_DROPOUT_RATE = 0.2


@dataclass(frozen=True)
class CalibrationSet:
    """Parallel arrays with one entry per pair. `weights` are inverse sampling probabilities.

    `examples` is the index of each pair's photo. `source_rates` are the estimates of the pixels and
    of each context. `photo_regimes`, `novelty_features` and `nearest_distances` have one entry per
    held-out photo instead.
    """

    has_kernel: BoolArray
    features: FloatArray
    source_rates: FloatArray
    labels: FloatArray
    weights: FloatArray
    regimes: IndexArray
    keywords: IndexArray
    examples: IndexArray
    photo_regimes: IndexArray
    novelty_features: FloatArray
    nearest_distances: FloatArray

    @classmethod
    def concatenate(cls, parts: Sequence[CalibrationSet]) -> CalibrationSet:
        """Join one or more sets that have the same `has_kernel`."""
        names = [field.name for field in fields(cls)[1:]]
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
        return cls(parts[0].has_kernel, *arrays)


def sample_calibration_sets(
    predictor: LeaveOneGroupOutPredictor,
    index: ContextIndex,
    X: FloatArray,
    rng: np.random.Generator,
    *,
    use_directories: bool,
) -> tuple[CalibrationSet, CalibrationSet | None]:
    """Return held-out pairs for the untimed regimes, and for the timed ones if there are times.

    A held-out photo's timed regime follows from the remaining examples, by the same rule as in
    prediction. `use_directories` says whether `Regime.TAGGED_DIRECTORY` applies.
    """
    examples = predictor.examples
    is_timed = not np.isnan(index.captures.times).all()
    count = _MAX_TIMED_PHOTOS if is_timed else _MAX_PHOTOS
    photos = _sample_photos(examples.bursts, examples.shoots, count, rng)
    is_sampled = _select_burst_medoids(photos, predictor, X)
    untimed_kernels = index.find_kernels(timed=False)
    timed_kernels = index.find_kernels(timed=True)
    untimed_parts, timed_parts = [], []
    for split in _iter_splits(examples, index, is_sampled, is_timed):
        training_index = index.select(split.is_training)
        for indices, features in predictor.iter_feature_blocks(X, split):
            captures = index.captures[indices]
            is_dropped = rng.random((2, len(indices))) < _DROPOUT_RATE
            captures.coordinates[is_dropped[0]] = np.nan
            if is_timed:
                context = training_index.compute_features(captures)
                timed_parts.append(
                    _sample_pairs(examples, indices, features, context, timed_kernels, rng)
                )
            if split.level in ("burst", "shoot"):
                captures.times[:] = np.nan
                if split.level == "shoot" or not use_directories:
                    is_dropped[1] = True
                captures.directories[is_dropped[1]] = UNKNOWN
                regimes = np.where(is_dropped[1], Regime.SEEN_SHOOT, Regime.TAGGED_DIRECTORY)
                if split.level == "shoot":
                    regimes[:] = Regime.NEW_SHOOT
                context = replace(training_index.compute_features(captures), regimes=regimes)
                untimed_parts.append(
                    _sample_pairs(examples, indices, features, context, untimed_kernels, rng)
                )
    timed_set = CalibrationSet.concatenate(timed_parts) if timed_parts else None
    return CalibrationSet.concatenate(untimed_parts), timed_set


def _iter_splits(
    examples: GroupedExamples, index: ContextIndex, is_sampled: BoolArray, is_timed: bool
) -> Iterator[Split]:
    """Yield the splits of all levels. Sessions that equal their burst or shoot are not repeated."""
    has_context = index.has_context
    yield from iter_group_splits("burst", examples.bursts, is_sampled, has_context=has_context)
    yield from iter_group_splits("shoot", examples.shoots, is_sampled, has_context=has_context)
    if is_timed:
        burst_sizes, sizes, shoot_sizes = (
            np.bincount(codes)[codes]
            for codes in (examples.bursts, examples.sessions, examples.shoots)
        )
        is_distinct = is_sampled & (sizes != burst_sizes) & (sizes != shoot_sizes)
        yield from iter_group_splits("session", examples.sessions, is_distinct, has_context=True)
        # The windows after the cuts rarely meet the sampled shoots of a large library.
        is_covered = np.isin(examples.bursts, examples.bursts[is_sampled])
        is_first = np.zeros(len(examples), dtype=bool)
        is_first[np.unique(examples.bursts, return_index=True)[1]] = True
        is_tested = is_sampled | (is_first & ~is_covered)
        yield from iter_forward_splits(index.captures.times, examples.bursts, is_tested)


def _sample_pairs(
    examples: GroupedExamples,
    indices: IndexArray,
    features: CalibrationFeatures,
    context: ContextFeatures,
    has_kernel: BoolArray,
    rng: np.random.Generator,
) -> CalibrationSet:
    """Keep all positive pairs on the shortlists, and subsample the negative pairs by rank."""
    shortlist = select_shortlist(features.ranking_scores + context.compute_ranking_scores())
    labels = np.take_along_axis(examples.Y[indices].toarray(), shortlist, axis=1)
    n_full_ranks = max(_ALWAYS_SAMPLED_RANKS, 2 * examples.Y.nnz / len(examples))
    ranks = np.arange(1, shortlist.shape[1] + 1)
    sampling_rates = np.where(labels > 0, 1, np.minimum((n_full_ranks / ranks) ** 1.3, 1))
    # Exclude keywords that only the held-out group has: a refit would not know them.
    counts = np.take_along_axis(features.statistics.keyword_counts, shortlist, axis=1)
    has_regime = context.regimes >= 0
    is_drawn = rng.random(sampling_rates.shape) < sampling_rates
    is_drawn &= (counts > ZERO_COUNT_TOLERANCE) & has_regime[:, None]
    photos, keywords = np.nonzero(is_drawn)[0], shortlist[is_drawn]
    pair_features, source_rates = build_calibrator_inputs(
        features, context, has_kernel, photos, keywords
    )
    return CalibrationSet(
        has_kernel=has_kernel,
        features=pair_features,
        source_rates=source_rates,
        labels=labels[is_drawn],
        weights=(1 / sampling_rates[is_drawn]).astype(np.float32),
        regimes=context.regimes[photos],
        keywords=keywords,
        examples=indices[photos],
        photo_regimes=context.regimes[has_regime],
        novelty_features=features.novelty_features[has_regime],
        nearest_distances=features.nearest_distances[has_regime],
    )


def _sample_photos(
    bursts: IndexArray, shoots: IndexArray, count: int, rng: np.random.Generator
) -> IndexArray:
    """Sample one photo per burst. Above `count`, restrict the sample to random shoots."""
    shuffled = rng.permutation(len(bursts))
    photos = rng.permutation(shuffled[np.unique(bursts[shuffled], return_index=True)[1]])
    if len(photos) > count:
        by_shoot = group_indices(shoots[photos])
        # Sorting by first occurrence in a shuffle samples shoots in proportion to their size.
        by_shoot.sort(key=lambda indices: indices[0])
        photos_per_shoot = count // min(_MIN_SHOOTS, len(by_shoot))
        photos = photos[
            np.concatenate([indices[:photos_per_shoot] for indices in by_shoot])[:count]
        ]
    return photos


def _select_burst_medoids(
    photos: IndexArray, predictor: LeaveOneGroupOutPredictor, X: FloatArray
) -> BoolArray:
    """Return a mask of the medoid of each burst that contains one of `photos`.

    Edited copies score lower than their original. Calibrating on them would overestimate the
    probabilities of unseen originals.
    """
    examples = predictor.examples
    bursts = group_indices(examples.bursts)
    is_sampled = np.zeros(len(examples), dtype=bool)
    for photo in photos:
        burst = bursts[examples.bursts[photo]]
        if len(burst) > 2:
            unit_vectors = predictor.ridge_model.projection.transform(X[examples.rows[burst]])
            photo = burst[np.argmax(unit_vectors @ unit_vectors.sum(axis=0))]
        is_sampled[photo] = True
    return is_sampled
