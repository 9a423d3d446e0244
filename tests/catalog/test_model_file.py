"""The format 1 fixture was fitted to 64 demo scenes, with color moments and name vectors."""

from pathlib import Path

import numpy as np

from tagkin import Library
from tagkin.annotate.coherent import CoherentModel
from tagkin.arrays.context import PhotoContext
from tagkin.catalog.model_file import read_model

FORMAT_1 = Path(__file__).with_name("model-format-1.safetensors")


def test_format_1_probabilities_are_unchanged():
    file = read_model(FORMAT_1)
    model = CoherentModel.from_arrays(file.arrays)
    projection = model.ridge_model.projection
    (actual,) = model.predict_proba(
        projection.center + projection.scale * model.ridge_model.landmarks[:1, :-1]
    )
    expected = [{"snow": 0.951, "tree": 0.79}.get(keyword, 0) for keyword in file.keywords]
    np.testing.assert_allclose(actual, expected, atol=0.01)


def test_format_1_suggests_correct_keywords(sample_library):
    untagged = Library.open(FORMAT_1).suggest(sample_library.directory, top=1)[3::4]
    is_correct = [s.keywords[0].keyword in sample_library.truth[Path(s.photo)] for s in untagged]
    assert len(is_correct) == 24 and sum(is_correct) >= 20


def test_format_1_arrays_keep_their_keys_and_values():
    original = read_model(FORMAT_1).arrays
    arrays = CoherentModel.from_arrays(original).to_arrays()
    for key in original.keys() - {"version", "calibration.best_if_new"}:
        np.testing.assert_array_equal(arrays[key], original[key], strict=True, err_msg=key)


def test_format_2_keys_and_probabilities_are_unchanged():
    """The fixture has three keywords of six features, and every optional part of a model."""
    original = read_model(FORMAT_1.with_name("model-format-2.safetensors")).arrays
    model = CoherentModel.from_arrays(original)
    assert model.to_arrays().keys() == original.keys()
    context = PhotoContext.from_arrays(4, groups=[0] * 4, times=[1.6e9] * 4)
    expected = [[0.91, 0, 0], [0, 0.78, 0], [0, 0, 0.93], [0, 0, 0.1]]
    actual = model.predict_proba(4 * np.eye(6)[:4], context=context)
    np.testing.assert_allclose(actual, expected, atol=0.01)
