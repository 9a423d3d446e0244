import pytest

from tagkin.errors import InputError
from tagkin.tables.ratings import read_ratings
from tests.sources.builders import write_file


@pytest.mark.parametrize(
    "text",
    [
        "word1 word2 score\ndog cat 7.500000\nsea  sky 2.000000\n",
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\ndog\tcat\tN\t7.5\t4\nsea\tsky\tN\t2\t3\n",
        "dog,cat,7.5\nsea,sky,2\n",
        "My ratings\n\nWort 1;Wort 2;Urteil\ndog;cat;7,5\nsea;sky;2\n",
        "id,Score,a,b\n1,7.5,dog,cat\n2,2,sea,sky\n",
        "a,b,distance,hsv\ndog,cat,'-7.5,1\nsea,sky,-2,1\n",
    ],
)
def test_ratings(tmp_path, text):
    path = write_file(tmp_path / "r.txt", text)
    assert read_ratings(path) == [("dog", "cat", 7.5), ("sea", "sky", 2.0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dog cat\n", "no ratings"),
        ("a,b,score\ndog,cat,7\nsea,sky,high\n", "line 3"),
        ("a,b,score\ndog,cat,7,5\n", "line 2"),
        ("a;b;score\ndog;cat;1,234\n", "decimal point"),
        ("dog,cat,7,3\n", "several columns"),
    ],
)
def test_bad_ratings(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_ratings(write_file(tmp_path / "r.txt", text))
