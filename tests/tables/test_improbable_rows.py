"""`apply --from` with the near-zero guesses that `suggest --top` can give."""

import json

import pytest

from tagkin import Library


@pytest.fixture
def apply_table(sample_library, cli):
    """Apply a table whose text has `PHOTO` for an untagged photo; return its keywords and notes."""

    def read_keywords():
        with Library.open(sample_library.directory) as library:
            return {photo.path: set(photo.keywords) for photo in library.keywords().photos}

    def apply_text(name, text):
        photo = next(path for path, keywords in read_keywords().items() if not keywords)
        table = sample_library.directory.parent / name
        table.write_text(text.replace("PHOTO", json.dumps(photo)), "utf-8")
        result = cli("apply", sample_library.directory, "--from", table, "--app", "digikam", "-y")
        assert result.status == 0, result.err
        return read_keywords()[photo], result.err

    return apply_text


@pytest.mark.parametrize("probability", ["0.003", "1e-06", '"0,003"', "0.3%"])
def test_near_zero_row_is_left_out(apply_table, probability):
    text = f"photo,keyword,probability\nPHOTO,dog,0.4\nPHOTO,yak,{probability}\nPHOTO,Rex,\n"
    keywords, notes = apply_table("top.csv", text)
    assert keywords == {"dog", "Rex"} and "below 0.1" in notes


def test_near_zero_item_of_json_lines_is_left_out(apply_table):
    items = [{"keyword": "dog", "probability": 0.4}, {"keyword": "yak", "probability": 0.003}]
    text = f'{{"photo": PHOTO, "keywords": {json.dumps(items)}}}\n'
    assert apply_table("top.jsonl", text)[0] == {"dog"}


@pytest.mark.parametrize(
    ("dog", "yak", "expected"),
    [("yes", "yes", {"dog", "yak"}), ("", "", {"dog"}), ("no", "", set())],
)
def test_only_a_yes_chooses_a_near_zero_row(apply_table, dog, yak, expected):
    text = f"photo,keyword,probability,keep\nPHOTO,dog,0.4,{dog}\nPHOTO,yak,0.003,{yak}\n"
    assert apply_table("top.csv", text)[0] == expected
