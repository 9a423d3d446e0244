"""L2-regularized logistic regression with a fixed offset, for the calibrator's small fits."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from tagkin.arrays.validation import FloatArray


def fit_logistic_regression(
    inputs: FloatArray,
    labels: FloatArray,
    weights: FloatArray,
    *,
    offset: FloatArray | float,
    l2_penalty: float,
) -> FloatArray:
    """Return the coefficients that minimize the weighted log loss plus the L2 penalty."""
    design = inputs.astype(np.float64)

    def compute_loss_and_gradient(
        coefficients: NDArray[np.float64],
    ) -> tuple[float, NDArray[np.float64]]:
        logits = design @ coefficients + offset
        value = weights @ (np.logaddexp(0, logits) - labels * logits)
        gradient = (weights * (expit(logits) - labels)) @ design
        penalty_gradient = l2_penalty * coefficients
        return float(value + penalty_gradient @ coefficients / 2), gradient + penalty_gradient

    result = minimize(
        compute_loss_and_gradient, np.zeros(inputs.shape[1]), jac=True, method="BFGS", tol=1e-2
    )
    return np.asarray(result.x, dtype=np.float32)
