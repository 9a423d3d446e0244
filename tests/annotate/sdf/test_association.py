import numpy as np
import pytest

from tagkin.annotate.sdf.association import fit_association


def test_association_corrects_for_nonmember_sampling_rate():
    distances = np.ones((20, 2), np.float32)
    assert fit_association(distances, 10, 90)(distances) == pytest.approx(0.1, abs=1e-3)
