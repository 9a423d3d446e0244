import pytest

from tagkin.keywords import fold_keyword


@pytest.mark.parametrize(
    ("first", "second"),
    [("Dog", "dOG"), ("ΟΔΌΣ", "οδός"), ("MAẞE", "Maße"), ("Café", "CAFE\u0301"), ("A | b", "a|B")],
)
def test_case_and_normalization_are_ignored(first, second):
    assert fold_keyword(first) == fold_keyword(second)


def test_sharp_s_differs_from_double_s():
    assert fold_keyword("Maße") != fold_keyword("Masse")
