"""L2-regularized logistic regression on a few features, by Newton's method.

One annotator needs hundreds of these fits, and scikit-learn takes five times as long for each.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

SATURATED_LOGIT = 30.0
"""The logit magnitude used in place of a fit when all targets are equal."""
_MAX_STEPS = 50


def fit_logistic(
    features: NDArray[np.floating], targets: NDArray[np.floating], ridge: float
) -> tuple[NDArray[np.float64], float]:
    """Return the coefficients and intercept that minimize the penalized cross-entropy.

    The penalty is `ridge * |coefficients|^2 / 2`. `targets` are probabilities, neither all 0 nor
    all 1.
    """
    design = np.vstack([features.T, np.ones(len(features))])
    penalties = np.append(np.full(features.shape[1], ridge), 0.0)
    moments = design @ targets

    def compute_loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = parameters @ design
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        return softplus.sum() - moments @ parameters + penalties @ parameters**2 / 2, logits

    parameters = np.append(np.zeros(features.shape[1]), logit(targets.mean()))
    loss, logits = compute_loss(parameters)
    for _ in range(_MAX_STEPS):
        probabilities = expit(logits)
        gradient = design @ probabilities - moments + penalties * parameters
        hessian = (design * (probabilities * (1 - probabilities))) @ design.T + np.diag(
            penalties + 1e-9
        )
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-4:
            break
        while (trial := compute_loss(parameters - step))[0] > loss:
            step /= 2
        parameters -= step
        loss, logits = trial
    return parameters[:-1], float(parameters[-1])
