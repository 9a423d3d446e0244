from hypothesis import given
from hypothesis import strategies as st

from tagkin.tables.csv_escaping import escape_cell, unescape_cell


@given(st.text("'=+-@ \t\ra1", max_size=5))
def test_escaping_prevents_formulas_and_round_trips(text):
    cell = escape_cell(text)
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert unescape_cell(cell) == text
