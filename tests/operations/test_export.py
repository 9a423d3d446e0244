import csv
import json
import os
import sys
from dataclasses import replace

import pytest

from tagkin import Library
from tagkin.sources.table import TableSource
from tests.sinks.builders import PhotoDirectory, build_bag, build_subject

SPECIAL_KEYWORDS = [
    "=SUM(A1)",
    "+1",
    "@home",
    "Smith, John",
    "a;b",
    'say "hi"',
    "007",
    "Tiere|Hündin",
]


@pytest.fixture
def directory(tmp_path):
    return PhotoDirectory(tmp_path / "photos")


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize("keywords", [SPECIAL_KEYWORDS, ["Smith, John"]])
def test_table_round_trips_and_escapes_formulas(directory, cli, tmp_path, name, keywords):
    directory.photo("a.jpg", build_subject(*keywords))
    directory.photo("b.jpg")
    assert cli("export", directory.path, "-o", tmp_path / name).status == 0
    read = Library.open(tmp_path / name).keywords().photos
    assert [(p.path, p.keywords) for p in read] == [
        (str(directory / "a.jpg"), tuple(keywords)),
        (str(directory / "b.jpg"), ()),
    ]
    rows = csv.reader((tmp_path / name).read_text("utf-8").splitlines())
    assert name != "out.csv" or not any(c.startswith(tuple("=+-@")) for row in rows for c in row)


def test_decisions_are_exported_and_unconfirmed_keywords_are_opt_in(directory, cli, tmp_path):
    directory.photo(
        "a.jpg", build_subject("cat", "guess", "old"), build_bag("tagkin:Unconfirmed", "guess")
    )
    directory.decide("a.jpg", "dog", True)
    directory.decide("a.jpg", "cat", False)
    out = tmp_path / "out.jsonl"
    assert "--unconfirmed" in cli("export", directory.path, "-o", out).err
    assert json.loads(out.read_text())["keywords"] == ["old", "dog"]
    cli("export", directory.path, "-o", out, "--unconfirmed", "--overwrite")
    assert json.loads(out.read_text())["keywords"] == ["guess", "old", "dog"]


def test_existing_files_need_overwrite_and_inputs_are_never_replaced(directory, cli):
    photo = directory.photo("a.jpg", build_subject("dog"))
    table = directory.table([("photos/a.jpg", "mine")])
    (directory / "a.txt").write_text("A caption that somebody wrote about this photo.")
    directory.photo("0.jpg", build_subject("cat"))
    before = directory.contents(), table.read_bytes()
    assert "--overwrite" in cli("export", directory.path, "-o", table).err
    assert "--overwrite" in cli("export", directory.path, "-o", directory.path).err
    assert cli("export", table, "-o", table, "--overwrite").status == 2
    assert cli("export", table, "-o", photo, "--format", "csv", "--overwrite").status == 2
    assert (directory.contents(), table.read_bytes()) == before


def test_tag_files_mirror_directories_and_disambiguate_stems(directory, cli, tmp_path):
    directory.photo("x/a.jpg", build_subject(*SPECIAL_KEYWORDS))
    directory.photo("y/a.jpg", build_subject("cat"))
    directory.photo("y/a.png")
    before, out = directory.contents(), tmp_path / "tags"
    cli("export", directory.path, "-o", out)
    assert {p.relative_to(out).as_posix() for p in out.rglob("*.txt")} == {"x/a.txt", "y/a.jpg.txt"}
    assert directory.contents() == before
    (out / "x/a.jpg").write_bytes((directory / "y/a.png").read_bytes())
    assert list(Library.open(out).keywords().photos[0].keywords) == SPECIAL_KEYWORDS


def read_exported_keywords(path):
    return [list(photo.keywords) for photo in Library.open(path).keywords().photos]


@pytest.mark.parametrize("branch", ["Private", "PRIVATE", " private |"])
def test_excluded_branch_is_omitted_in_every_spelling(directory, cli, tmp_path, branch):
    cells = ["sun;Private|Home|Elm Road", "sun;elm road;HOME", "A|private|x;Private/y;Privateer"]
    table = directory.table([(f"photos/{index}.jpg", cell) for index, cell in enumerate(cells)])
    assert cli("export", table, "-o", tmp_path / "out.csv", "--exclude", branch).status == 0
    assert read_exported_keywords(tmp_path / "out.csv") == [["sun"], ["sun"], ["Privateer"]]


def test_deeper_inclusion_wins_and_unmatched_exclusion_is_reported(directory, cli, tmp_path):
    table = directory.table([("photos/a.jpg", "People|Ann;People|Crowds|queue")])
    options = "--exclude", "People", "--include", "People|Crowds", "--exclude", "Privte"
    assert "'Privte'" in cli("export", table, "-o", tmp_path / "out.csv", *options).err
    assert read_exported_keywords(tmp_path / "out.csv") == [["People|Crowds|queue"]]


def test_repeated_tag_file_export_removes_a_newly_excluded_keyword(directory, cli, tmp_path):
    directory.photo("a.jpg", build_subject("secret"))
    cli("export", directory.path, "-o", tmp_path / "tags")
    assert (tmp_path / "tags/a.txt").read_text() == "secret\n"
    cli("export", directory.path, "-o", tmp_path / "tags", "--exclude", "secret", "--overwrite")
    assert (tmp_path / "tags/a.txt").read_text() == ""


def test_private_and_excluded_keywords_reach_no_output(make_color_table, tmp_path, monkeypatch):
    rows = [(color, f"{color};Home|xaddress;Work|xclient") for color in ("red", "blue")] * 6
    table = make_color_table([*rows, *[("green", "green;xaddress;xclient")] * 6])
    read_photos = TableSource.read_photos

    def read_photos_with_private_keyword(*arguments):
        first, *others = read_photos(*arguments)
        return [replace(first, private=("Home|xaddress",)), *others]

    monkeypatch.setattr(TableSource, "read_photos", read_photos_with_private_keyword)
    library = Library.open(table, features="hsv", exclude="work")
    (tmp_path / "words.lst").write_text("Work|xclient\nxaddress\n")
    library.learn(tmp_path / "model", vocabulary=tmp_path / "words.lst")
    library.export(tmp_path / "out.csv")
    for name in ("map.html", "map.txt", "map.graphml"):
        library.save_map(tmp_path / name, samples=0)
    names = "model", "out.csv", "map.html", "map.txt", "map.graphml"
    with library.review() as review:
        outputs = [review.table(), *((tmp_path / name).read_bytes() for name in names)]
    for content in outputs:
        assert b"green" in content and b"xaddress" not in content and b"xclient" not in content


@pytest.mark.skipif(sys.platform != "linux", reason="file names must be valid Unicode")
@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_undecodable_file_name_round_trips(directory, cli, tmp_path, name):
    photos = [
        directory.photo(os.fsdecode(file_name), build_subject("dog"))
        for file_name in (b"caf\xe9.jpg", rb"literal\udce9.jpg")
    ]
    cli("export", directory.path, "-o", tmp_path / name)
    library = Library.open(tmp_path / name)
    assert [photo.path for photo in library.keywords().photos] == list(map(str, photos))
