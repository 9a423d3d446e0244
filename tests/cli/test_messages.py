from types import SimpleNamespace

import pytest

from tagkin.cli import terminal
from tagkin.cli.commands.suggest import print_summary


def test_remaining_time_excludes_model_loading(monkeypatch, capsys):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with terminal.TerminalReporter().progress("Scanning", 101) as advance:
        for clock.now, steps in [(0, 0), (60, 1), (80, 0), (81, 21)]:
            advance(steps)
    assert capsys.readouterr().err == "Scanning: 22 of 101, 1:19 left\n"


class FakeSuggestions(list):
    precision, photos_to_tag, withheld = 0.9, (), ()


@pytest.mark.parametrize(("suggested_count", "has_advice"), [(0, True), (1, True), (2, False)])
def test_summary_recommends_top_if_most_photos_get_nothing(suggested_count, has_advice, capsys):
    keyword = SimpleNamespace(probability=0.9)
    photos = (SimpleNamespace(keywords=[keyword] * (i < suggested_count)) for i in range(4))
    print_summary(FakeSuggestions(photos))
    assert ("--top 5" in capsys.readouterr().err) == has_advice
