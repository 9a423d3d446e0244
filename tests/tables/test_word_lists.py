import pytest

from tagkin.errors import InputError
from tagkin.tables.word_lists import read_vocabulary_file
from tests.sources.builders import write_file

INDENTED = ["Animals", "\tdog", "\t\t{hound}", "\t\tpug", "[Who]", "\tLi, Ann", "sea"]
PATHS = ["Animals", "Animals|dog", "Animals|dog|pug", "Who|Li, Ann", "sea"]
OPTIONS = "Include On Export,Export Containing Keywords,Export Synonyms,Person Type Keyword,\n"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("w.txt", "\ufeff# Mine\r\ndog\r\n\r\n sea \r\nDog\r\nA|b", ["dog", "sea", "A|b"]),
        ("w.txt", "dog, sea\n", ["dog", "sea"]),
        ("w.txt", "\n".join(INDENTED), PATHS),
        ("w.txt", "\n".join(INDENTED).replace("\t", "  "), PATHS),
        ("w.csv", OPTIONS + "\n".join(f'Y,Y,Y,N,"{line}"' for line in INDENTED), PATHS),
        ("w.csv", "count,Keyword\n3,dog\n2,'-sea\n", ["dog", "-sea"]),
        ("w.csv", "dog\nsea\n", ["dog", "sea"]),
    ],
)
def test_word_lists(tmp_path, name, text, expected):
    assert read_vocabulary_file(write_file(tmp_path / name, text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [("\n", "no keywords"), ("dog\t3\nsea\t2", "line 1"), ("a\n" + "x" * 1001, "line 2.*limit")],
    ids=["empty", "columns", "long"],
)
def test_bad_word_lists(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_vocabulary_file(write_file(tmp_path / "w.txt", text))
