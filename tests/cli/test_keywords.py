import json

import pytest

from tests.sources.builders import (
    build_subject_packet,
    read_keywords_by_path,
    write_file,
    write_jpeg,
)


@pytest.fixture
def photo_directory(tmp_path):
    write_jpeg(tmp_path / "a.jpg", build_subject_packet("=sum", "a;b", "Smith, John", "2019"))
    write_jpeg(tmp_path / "b.jpg", build_subject_packet("2019"))
    return tmp_path


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_output_round_trip(cli, photo_directory, format):
    result = cli("keywords", photo_directory, "--format", format)
    assert (
        result.status == 0
        and "1 tagged, 1 untagged" in result.err
        and "(a date): 2019" in result.err
    )
    assert read_keywords_by_path(
        write_file(photo_directory / f"out.{format}", result.out)
    ) == read_keywords_by_path(photo_directory)


def test_counts_report_excluded_keywords(cli, photo_directory):
    result = cli("keywords", photo_directory, "--counts", "--format", "jsonl", "--exclude", "tyop")
    first = json.loads(result.out.splitlines()[0])
    assert first == {"keyword": "2019", "photos": 2, "left_out": "a date"}
    assert "'tyop'" in result.err


def test_untagged_library_gets_advice(cli, tmp_path):
    result = cli("keywords", write_jpeg(tmp_path / "a.jpg").parent)
    assert result.status == 0 and "a.jpg" in result.out
    assert "Save Metadata to File" in result.err and "digiKam" in result.err
