import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from tagkin.annotate.sdf.regression import fit_logistic


def test_logistic_regression_matches_sklearn(rng):
    X = rng.normal(size=(200, 4))
    y = X[:, 0] + rng.normal(size=200) > 1.5
    coefficients, intercept = fit_logistic(X, y.astype(float), ridge=0.5)
    reference = LogisticRegression(alpha=0.5, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(coefficients, reference.coef_[0], atol=5e-3)
    assert intercept == pytest.approx(reference.intercept_[0], abs=5e-3)
