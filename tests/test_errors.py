"""Error messages lead with the remedy."""

import pickle

import pytest

from tagkin.errors import InputError, UnreadablePhotoError, summarize_error


def test_the_remedy_is_the_first_line_except_inside_another_message():
    error = InputError("a.csv is empty.", remedy="Add rows.")
    assert str(error) == "Add rows.\na.csv is empty."
    assert error.format_inline() == "a.csv is empty. Add rows."
    assert summarize_error(error) == "a.csv is empty"


@pytest.mark.parametrize(
    "error", [InputError("Cause.", remedy="Remedy."), UnreadablePhotoError("a.jpg", "truncated")]
)
def test_an_error_from_a_worker_process_keeps_its_message(error):
    restored = pickle.loads(pickle.dumps(error))
    assert (type(restored), str(restored), vars(restored)) == (type(error), str(error), vars(error))
