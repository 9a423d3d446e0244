import csv
import io
import json
from pathlib import Path

import pytest

from tagkin import Library
from tests.decisions.builders import record_decision

HSV = ("--features", "hsv")
CLEAN = [
    *[("red", "cherry")] * 14,
    *[("green", "grass")] * 14,
    *[("blue", "sea")] * 14,
    *[("yellow cyan", "sand;sky")] * 14,
]
NOISY = [
    ("blue", "sea;cherry"),
    ("green", "sea"),
    ("yellow cyan", "sand"),
    *CLEAN,
    *[("purple", "plum")] * 16,
    *[("purple", "=zwetschge")] * 14,
]


def get_photo_and_keyword(finding):
    return Path(finding.photo).stem, finding.keyword


def test_finds_wrong_missing_and_synonym_with_examples(make_color_table, cli):
    table = make_color_table(NOISY)
    audit = Library.open(table, features="hsv").audit()
    assert set(map(get_photo_and_keyword, audit.wrong[:2])) == {("0", "cherry"), ("1", "sea")}
    assert ("2", "sky") in map(get_photo_and_keyword, audit.missing)
    top_findings = Library.open(table, features="hsv").audit(limit=2).missing
    assert set(map(get_photo_and_keyword, top_findings)) == {("1", "grass"), ("2", "sky")}
    assert not {"plum", "=zwetschge"} & {finding.keyword for finding in audit.missing}
    for finding in (*audit.wrong[:2], *audit.missing):
        assert len(finding.examples) == 3 and finding.photo not in finding.examples
        assert all(finding.keyword in NOISY[int(Path(p).stem)][1] for p in finding.examples)
    (pair,) = audit.synonyms
    assert (pair.keyword, pair.other, pair.n_photos, pair.n_both) == ("=zwetschge", "plum", 14, 0)

    lines = cli("audit", table, "--limit", 1, "--format", "jsonl", *HSV).out.splitlines()
    assert [json.loads(line)["kind"] for line in lines] == ["wrong", "missing", "synonym"]
    rows = list(csv.reader(io.StringIO(cli("audit", table, "--format", "csv", *HSV).out)))
    assert rows[0] == ["kind", "photo", "keyword", "other", "score", "action"]
    assert rows[-1] == ["synonym", "", "'=zwetschge", "plum", str(pair.score), ""]
    assert "Probably wrong" in cli("audit", table, *HSV).out


def test_decided_keywords_are_omitted_from_audit_and_search(make_color_table):
    library = Library.open(make_color_table(NOISY), features="hsv")
    assert "1.png" in [Path(hit.photo).name for hit in library.search("grass")]
    record_decision(library.source.with_name("0.png"), "cherry", True)
    record_decision(library.source.with_name("1.png"), "grass", False)
    audit = library.audit(limit=500)
    assert ("1", "sea") in map(get_photo_and_keyword, audit.wrong)
    assert not {("0", "cherry"), ("1", "grass")} & set(
        map(get_photo_and_keyword, audit.wrong + audit.missing)
    )
    assert "1.png" not in [Path(hit.photo).name for hit in library.search("grass", limit=500)]


def test_apply_executes_rows_with_an_action(make_color_table, cli):
    directory = make_color_table(NOISY).parent
    assert (
        cli(
            "apply", directory, "--from", directory / "photos.csv", "--app", "digikam", "--yes"
        ).status
        == 0
    )
    rows = list(csv.reader(io.StringIO(cli("audit", directory, "--format", "csv", *HSV).out)))
    actions = {("0.png", "cherry"): "remove", ("2.png", "sky"): "add", ("", "'=zwetschge"): "merge"}
    with (directory / "audit.csv").open("w", newline="", encoding="utf-8") as file:
        filled = ([*row[:-1], actions.get((Path(row[1]).name, row[2]), row[-1])] for row in rows)
        csv.writer(file).writerows(filled)
    assert cli("apply", directory, "--from", directory / "audit.csv", "--yes").status == 0

    actual = {
        int(Path(p.path).stem): set(p.keywords) for p in Library.open(directory).keywords().photos
    }
    expected = {
        n: set(words.replace("=zwetschge", "plum").split(";")) for n, (_, words) in enumerate(NOISY)
    }
    assert actual == expected | {0: {"sea"}, 2: {"sand", "sky"}}


def test_a_clean_library_has_no_findings(make_color_table, cli):
    run = cli("audit", make_color_table(CLEAN), *HSV)
    assert (run.status, run.out) == (0, "")
    assert "No keyword looks doubtful" in run.err


@pytest.mark.parametrize(
    "rows",
    [
        [("red", "cherry")],
        [("red", "cherry")] * 4 + [("blue", "")],
        [("red", "cherry"), ("blue", "sea"), ("green", "grass")],
        [("red", "Fruit;Fruit|cherry")] * 3 + [("blue", "sea")] * 3,
    ],
)
def test_audit_and_search_handle_minimal_libraries(make_color_table, rows):
    library = Library.open(make_color_table(rows), features="hsv")
    assert all(0 <= finding.score <= 1 for finding in library.audit(limit=5))
    assert library.search("cherry").n_tagged == sum("cherry" in words for _, words in rows)


def test_untagged_library_and_invalid_limit_are_errors(make_color_table, cli):
    table = make_color_table([("red", "")])
    assert "no keywords" in cli("audit", table, *HSV).err
    assert cli("audit", table, "--limit", 0, *HSV).status == 2
