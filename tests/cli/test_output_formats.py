"""The JSON keys and CSV columns of every command are a documented format."""

import csv
import json

import pytest

from tagkin.demo import paint_library

PHOTO_FINDING_KEYS = "kind photo keyword score why examples"
SYNONYM_FINDING_KEYS = (
    "kind keyword other score why n_photos n_other n_both examples other_examples"
)
EVALUATION_KEYS = (
    "method n_photos n_keywords precision recall f1 n_plus micro_f1 map best_50_precision "
    "best_50_recall"
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A table of 96 synthetic photos, 12 untagged, with `house` split into two synonyms."""
    directory = tmp_path_factory.mktemp("library")
    ground_truth = paint_library(directory / "photos", 96, width=96)
    rows = [
        f"{path},"
        + ";".join(keywords).replace("house", ("house", "home")[index % 2]) * (index < 84)
        for index, (path, keywords) in enumerate(ground_truth.items())
    ]
    table = directory / "photos.csv"
    table.write_text("\n".join(["photo,keywords", *rows]), "utf-8")
    return table


@pytest.fixture
def run_command(cli, source):
    def run(command_line, output_format, *extra_arguments):
        command, *arguments = command_line.split()
        if command != "keywords":
            arguments += ["--features", "color-moments"]
        result = cli(command, source, *arguments, *extra_arguments, "--format", output_format)
        assert result.status == 0, result.err
        lines = result.out.splitlines()
        return list(csv.reader(lines) if output_format == "csv" else map(json.loads, lines))

    return run


def collect_keys(records):
    return {" ".join(record) for record in records}


@pytest.mark.parametrize(
    ("command_line", "expected_keys"),
    [
        ("keywords", "photo keywords"),
        ("keywords --counts", "keyword photos left_out"),
        ("distances", "a b distance weights"),
        ("distances --against jcn", "ccj interval n_pairs missing_words"),
        ("related night", "keyword distance n_photos alike_in weights view_distances why"),
        ("search night", "photo score match why"),
    ],
)
def test_jsonl_keys(run_command, command_line, expected_keys):
    assert collect_keys(run_command(command_line, "jsonl")) == {expected_keys}


@pytest.mark.parametrize(
    ("command_line", "expected_columns"),
    [
        ("keywords", "photo keywords"),
        ("keywords --counts", "keyword photos left_out"),
        ("suggest --top 1", "photo keyword probability"),
        ("suggest --top 1 --why", "photo keyword probability evidence reason"),
        ("distances --method average", "a b distance color-moments"),
        ("distances --against jcn", "measure value low high pairs"),
        ("related night", "keyword distance photos why"),
        ("search night", "photo score match why"),
    ],
)
def test_csv_columns(run_command, command_line, expected_columns):
    header, *rows = run_command(command_line, "csv")
    assert header == expected_columns.split()
    assert {len(row) for row in rows} == {len(header)}


@pytest.mark.parametrize(
    ("option", "expected_keys"),
    [("", "keyword probability"), ("--why", "keyword probability evidence evidence_kind reason")],
)
def test_suggest_keys(run_command, option, expected_keys):
    records = run_command(f"suggest --top 1 {option}", "jsonl")
    assert collect_keys(records) == {"photo keywords"}
    assert collect_keys(record["keywords"][0] for record in records) == {expected_keys}


def test_evaluate_keys(run_command):
    (scores,) = run_command("evaluate", "json")
    assert " ".join(scores) == f"{EVALUATION_KEYS} promises keywords regimes"
    assert collect_keys(scores["promises"]) == {"asked delivered recall n_suggestions"}
    assert collect_keys(scores["keywords"]) == {
        "keyword n_photos precision recall average_precision withheld predictors"
    }


def test_evaluate_against_keys(run_command):
    (scores,) = run_command("evaluate --against logistic", "json")
    assert " ".join(scores) == (
        f"{EVALUATION_KEYS} against rcc rcc_ties promises keywords regimes "
        "rcc_interval against_scores"
    )


def test_rating_agreement_keys(run_command, tmp_path):
    pairs = run_command("distances", "jsonl")
    ratings = tmp_path / "ratings.csv"
    rows = [f"{pair['a']},{pair['b']},{index}" for index, pair in enumerate(pairs)]
    ratings.write_text("\n".join(["a,b,score", *rows]), "utf-8")
    assert collect_keys(run_command("distances", "json", "--against", ratings)) == {
        "spearman interval n_pairs n_ratings mean_rank mean_rank_interval n_similar n_ranked"
    }


def test_audit_keys_and_columns(run_command):
    findings = run_command("audit --limit 3", "jsonl")
    assert collect_keys(findings) == {PHOTO_FINDING_KEYS, SYNONYM_FINDING_KEYS}
    header, *rows = run_command("audit --limit 3", "csv")
    assert header == ["kind", "photo", "keyword", "other", "score", "action"]
    # The CSV cells are looked up by field name, so a renamed field would leave them empty.
    assert [row[:4] for row in rows] == [
        [finding.get(name, "") for name in header[:4]] for finding in findings
    ]


def test_export_keys_and_columns(cli, source, tmp_path):
    for name in ("out.csv", "out.jsonl"):
        assert cli("export", source, "-o", tmp_path / name).status == 0
    assert (tmp_path / "out.csv").read_text("utf-8-sig").startswith("photo,keywords\n")
    lines = (tmp_path / "out.jsonl").read_text("utf-8").splitlines()
    assert collect_keys(map(json.loads, lines)) == {"photo keywords"}
