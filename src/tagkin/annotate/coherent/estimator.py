"""The default annotator as a scikit-learn estimator."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np

from tagkin.annotate.base import Annotator
from tagkin.annotate.coherent.calibration_features import CalibrationFeatures
from tagkin.annotate.coherent.model_training import TrainingData, fit_model
from tagkin.annotate.coherent.splits import iter_group_splits
from tagkin.annotate.context.capture import Captures
from tagkin.annotate.context.index import ContextIndex
from tagkin.annotate.keyword_model import Block
from tagkin.arrays.context import PhotoContext, resolve_context
from tagkin.arrays.validation import (
    FloatArray,
    IndexArray,
    check_indicator,
    check_keywords,
    check_mask,
    check_name_vectors,
    check_optional_indicator,
    check_vectors,
    find_tagged_rows,
)
from tagkin.arrays.vectors import iter_blocks
from tagkin.errors import InputError


class CoherentAnnotator(Annotator):
    """Multi-label kernel ridge regression with context and calibrated probabilities.

    A photo's scores are a weighted sum of the training photos' keyword vectors. An MLP ensemble,
    trained on held-out predictions, combines each score with name similarity, keyword statistics
    and the keyword's frequency near the photo in time, location, directory and camera. Platt
    scaling and a lower confidence bound then calibrate its output, separately for each `Regime`.
    `tagkin.annotate.selection` selects keyword sets from the probabilities.

    The regression is exact for up to `max_exact` examples. Above that it uses `n_landmarks` Nyström
    landmarks, and time and memory grow linearly. With `coarse_context` the model holds dates
    instead of times, and coordinates rounded to 0.1 degrees. `fit` sets `model_`, a
    `CoherentModel`, and `withheld_`, the mask of keywords with low held-out precision.
    """

    def __init__(
        self,
        *,
        max_exact: int = 8000,
        n_landmarks: int = 3072,
        coarse_context: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.max_exact = max_exact
        self.n_landmarks = n_landmarks
        self.coarse_context = coarse_context
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        Y: Any,
        *,
        groups: Any = None,
        times: Any = None,
        keywords: Any = None,
        rejections: Any = None,
        name_vectors: Any = None,
        partial: Any = None,
        acceptances: Any = None,
        context: PhotoContext | None = None,
    ) -> Self:
        """Fit to `X`, `(n_photos, n_features)`, and the indicator `Y`, `(n_photos, n_keywords)`.

        `groups` are directory labels, and `times` are capture times in seconds or NaN. `context` is
        an alternative to both. A row without keywords is unlabeled except for its `rejections`, and
        so are the zeros of the rows marked in `partial`. Pass the untagged photos too: they show
        how many photos deserve no keyword. `acceptances` marks the entries of `Y` that were added
        one by one, as those of `partial` rows were. `name_vectors` are the embeddings of `keywords`
        in the space of the leading features.
        """
        for name, minimum in ("max_exact", 0), ("n_landmarks", 1):
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= minimum):
                raise InputError(f"{name} must be an integer >= {minimum}, not {value!r}.")
        X = check_vectors(X)
        Y = check_indicator(Y, len(X))
        names = check_name_vectors(name_vectors, Y.shape[1], X.shape[1])
        data = TrainingData(
            X=X,
            Y=Y,
            context=resolve_context(len(X), context, groups=groups, times=times),
            keywords=check_keywords(keywords, Y.shape[1]),
            name_vectors=np.empty((Y.shape[1], 0), dtype=np.float32) if names is None else names,
            partial=check_mask(partial, len(X), "partial"),
            accepted=check_optional_indicator(acceptances, Y.shape, "acceptances"),
            rejected=check_optional_indicator(rejections, Y.shape, "rejections"),
        )
        self.model_, self._predictor = fit_model(
            data,
            np.random.default_rng(self.random_state),
            max_exact=self.max_exact,
            n_landmarks=self.n_landmarks,
            is_coarse=self.coarse_context,
        )
        self.withheld_ = self.model_.withheld_keywords
        self.n_features_in_ = X.shape[1]
        self._context, self._min_row_count = data.context, find_tagged_rows(Y)[-1] + 1
        return self

    def predict_proba(
        self, X: Any, *, known: Any = None, groups: Any = None, context: PhotoContext | None = None
    ) -> FloatArray:
        """See `CoherentModel.predict_proba`."""
        X = self._check_predict_input(X)
        return self.model_.predict_proba(X, known=known, groups=groups, context=context)

    def held_out_blocks(self, X: Any, Y: Any, *, complete: bool = False) -> Iterator[Block]:
        """Yield leave-one-burst-out probabilities for the tagged rows of the training `X` and `Y`.

        Untagged rows at their end may be omitted. With `complete`, the probabilities are
        conditioned on the keywords that each photo has. Partially labeled rows are not held out,
        because a user has just confirmed their keywords.
        """
        X = self._check_predict_input(X)
        Y = check_indicator(Y, len(X), n_keywords=len(self.withheld_))
        if not self._min_row_count <= len(X) <= len(self._context):
            raise InputError(f"X has {len(X)} rows, but fit received {len(self._context)}.")
        model, examples = self.model_, self._predictor.examples

        def build_block(
            rows: IndexArray, features: CalibrationFeatures, captures: Captures, index: ContextIndex
        ) -> Block:
            seen_weights = np.ones(len(rows), dtype=np.float32)
            probabilities = model.predict_from_features(features, captures, index, seen_weights)
            if complete:
                probabilities = model.coherence.condition_on_known(probabilities, Y[rows])
            return rows, model.apply_rules(probabilities, X[rows], self._context[rows])

        index, is_tested = model.context_index, np.ones(len(examples), dtype=bool)
        has_context = index.has_context
        for split in iter_group_splits(
            "burst", examples.bursts, is_tested, has_context=has_context
        ):
            training_index = index.select(split.is_training) if has_context else index
            for indices, features in self._predictor.iter_feature_blocks(X, split):
                rows = examples.rows[indices]
                yield build_block(rows, features, index.captures[indices], training_index)
        partial_rows = np.setdiff1d(find_tagged_rows(Y), examples.rows)
        for block in iter_blocks(len(partial_rows)):
            rows = partial_rows[block]
            features = model.ridge_model.compute_features(X[rows])
            yield build_block(rows, features, Captures.from_context(self._context[rows]), index)
