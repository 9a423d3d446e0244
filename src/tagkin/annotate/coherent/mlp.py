"""An ensemble of multilayer perceptrons (MLPs) from calibration features to logits.

scikit-learn's `MLPClassifier` lacks three things needed here: a linear skip connection,
regularization toward a prior model, and training of several folds in one pass.
"""

from dataclasses import dataclass

import numpy as np

from tagkin.annotate.coherent.calibration_features import N_FEATURES
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks, sigmoid

N_FOLDS = 4
_N_HIDDEN_UNITS = 16
# L2 penalties (Gaussian prior precisions). With few examples the output stays close to
# `compute_prior_logits`.
_HIDDEN_L2_PENALTY = 15.0
_LINEAR_L2_PENALTY = 8.0
_BIAS_L2_PENALTY = 0.5
_PRIOR_SLOPES = np.array([1.2, 0.5], dtype=np.float32)
_PRIOR_BIAS = -4.8
_PRIOR_CONTEXT_SLOPE = 0.5

_BATCH_SIZE = 512
_N_EPOCHS = 8
_STEP_COUNT_RANGE = (300, 800)
_LEARNING_RATE = 0.02
_MAX_Z_SCORE = 6.0
_PREDICTION_BLOCK_SIZE = 8192


@dataclass(frozen=True)
class MlpEnsemble:
    """One MLP per cross-validation fold, each trained without that fold's shoots.

    `means` and `stds` standardize the features. `hidden_weights` has shape `(n_features + 1,
    n_folds, n_hidden)`, `output_weights` `(n_folds, n_hidden, n_outputs)` and `skip_weights`
    `(n_folds, n_features + 1, n_outputs)`.
    """

    means: FloatArray
    stds: FloatArray
    hidden_weights: FloatArray
    output_weights: FloatArray
    skip_weights: FloatArray

    @property
    def n_outputs(self) -> int:
        """The number of logits per pair: one for each regime."""
        return int(self.output_weights.shape[2])

    def predict_logits(self, features: FloatArray) -> FloatArray:
        """Return the mean logits of the ensemble, `(n_pairs, n_outputs)`."""
        hidden_weights = self.hidden_weights.reshape(len(self.hidden_weights), -1)
        output_weights = self.output_weights.reshape(-1, self.n_outputs) / len(self.output_weights)
        skip_weights = self.skip_weights.mean(axis=0)
        logits = np.empty((len(features), self.n_outputs), dtype=np.float32)
        for block in iter_blocks(len(features), _PREDICTION_BLOCK_SIZE):
            inputs = _standardize_features(features[block], self.means, self.stds)
            logits[block] = (
                np.tanh(inputs @ hidden_weights) @ output_weights + inputs @ skip_weights
            )
        return logits + compute_prior_logits(features)[:, None]

    def predict_out_of_fold(self, features: FloatArray, folds: IndexArray) -> FloatArray:
        """Return each pair's logits from the MLP that was not trained on its fold."""
        logits = np.empty((len(features), self.n_outputs), dtype=np.float32)
        for fold in range(len(self.output_weights)):
            member = slice(fold, fold + 1)
            parts = (
                self.hidden_weights[:, member],
                self.output_weights[member],
                self.skip_weights[member],
            )
            logits[folds == fold] = MlpEnsemble(self.means, self.stds, *parts).predict_logits(
                features[folds == fold]
            )
        return logits


def fit_mlp_ensemble(
    features: FloatArray,
    labels: FloatArray,
    weights: FloatArray,
    outputs: IndexArray,
    n_outputs: int,
    folds: IndexArray,
    rng: np.random.Generator,
) -> MlpEnsemble:
    """Minimize the weighted, L2-regularized log loss with Adam, for all folds at once.

    `outputs` selects which of the `n_outputs` each pair trains.
    """
    n_pairs, n_inputs = len(features), features.shape[1] + 1
    uniform_weights = np.full(n_pairs, 1 / max(n_pairs, 1), dtype=np.float32)
    means = uniform_weights @ features
    stds = np.sqrt(uniform_weights @ np.square(features - means)) + np.float32(0.02)
    inputs, prior = _standardize_features(features, means, stds), compute_prior_logits(features)

    # Each output's weights are the sum of a shared column and an output-specific column.
    output_mixing = np.column_stack([np.ones(n_outputs), np.eye(n_outputs)]).astype(np.float32)
    hidden_weights = rng.normal(
        0, 0.5 / np.sqrt(n_inputs), (N_FOLDS, n_inputs, _N_HIDDEN_UNITS)
    ).astype(np.float32)
    output_weights = np.zeros((N_FOLDS, _N_HIDDEN_UNITS, n_outputs + 1), dtype=np.float32)
    skip_weights = np.zeros((N_FOLDS, n_inputs, n_outputs + 1), dtype=np.float32)
    penalties = np.ones((3, n_inputs, 1), dtype=np.float32)
    penalties[:, :-1, 0] = [[_HIDDEN_L2_PENALTY], [_HIDDEN_L2_PENALTY], [_LINEAR_L2_PENALTY]]
    penalties[:, -1] = _BIAS_L2_PENALTY
    layer_penalties = penalties[0], _HIDDEN_L2_PENALTY, penalties[2]
    parameters = hidden_weights, output_weights, skip_weights
    adam_moments = [(np.zeros_like(values), np.zeros_like(values)) for values in parameters]

    training_rows = [np.flatnonzero(folds != fold) for fold in range(N_FOLDS)]
    gradient_scales = np.array(
        [[len(rows) / _BATCH_SIZE] for rows in training_rows], dtype=np.float32
    )
    n_steps = (
        int(np.clip(_N_EPOCHS * n_pairs / _BATCH_SIZE, *_STEP_COUNT_RANGE))
        if gradient_scales.all()
        else 0
    )
    batches = np.stack([rng.choice(rows, (n_steps, _BATCH_SIZE)) for rows in training_rows], axis=1)
    for step, batch in enumerate(batches):
        batch_inputs, columns = (
            inputs.take(batch, axis=0),
            output_mixing.take(outputs[batch], axis=0),
        )
        hidden = np.tanh(batch_inputs @ hidden_weights)
        logits = (
            np.einsum("fbc,fbc->fb", hidden @ output_weights + batch_inputs @ skip_weights, columns)
            + prior[batch]
        )
        errors = ((sigmoid(logits) - labels[batch]) * weights[batch] * gradient_scales)[
            ..., None
        ] * columns
        hidden_gradient = (errors @ output_weights.mT) * (1 - hidden * hidden)
        gradients = batch_inputs.mT @ hidden_gradient, hidden.mT @ errors, batch_inputs.mT @ errors
        learning_rate = _LEARNING_RATE * (1 - step / n_steps)
        for values, gradient, penalty, (first_moment, second_moment) in zip(
            parameters, gradients, layer_penalties, adam_moments, strict=True
        ):
            gradient += penalty * values
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.01 * (gradient * gradient - second_moment)
            values -= (
                learning_rate
                * first_moment
                / (np.sqrt(second_moment / (1 - 0.99 ** (step + 1))) + 1e-6)
            )
    hidden_weights = np.ascontiguousarray(hidden_weights.transpose(1, 0, 2))
    return MlpEnsemble(
        means,
        stds,
        hidden_weights,
        output_weights @ output_mixing.T,
        skip_weights @ output_mixing.T,
    )


def _standardize_features(features: FloatArray, means: FloatArray, stds: FloatArray) -> FloatArray:
    """Return the clipped z-scores of `features`, with a bias column appended."""
    inputs = np.ones((len(features), features.shape[1] + 1), dtype=np.float32)
    np.clip((features - means) / stds, -_MAX_Z_SCORE, _MAX_Z_SCORE, out=inputs[:, :-1])
    return inputs


def compute_prior_logits(features: FloatArray) -> FloatArray:
    """Return the untrained logits: a fixed linear function of the ridge and name scores, and of
    the combined context estimate if there is one."""
    logits: FloatArray = features[:, :2] @ _PRIOR_SLOPES + np.float32(_PRIOR_BIAS)
    if features.shape[1] > N_FEATURES:
        logits += _PRIOR_CONTEXT_SLOPE * features[:, N_FEATURES]
    return logits
