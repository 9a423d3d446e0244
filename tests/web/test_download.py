"""The review's download for a table source."""

import httpx

from tagkin import Library
from tests.sinks.builders import create_image
from tests.sinks.table.test_csv_round_trip import export_with_actions
from tests.sinks.table.test_xlsx_round_trip import read_rows, write_workbook
from tests.sources.builders import write_file

ROWS = [["No.", "File", "Subject"], ["01", "a.jpg", "dog; sea"], ["02", "b.jpg", "dog"]]


def record_review(source):
    """Reject `sea` and `sky` for a.jpg, and accept `sea` for b.jpg."""
    for seed, name in enumerate(("a.jpg", "b.jpg")):
        create_image(seed).save(source.parent / name)
    with Library.open(source, features="color-moments").review() as review:
        review.reject(review.photo_id(source.parent / "a.jpg"), "sea", "sky")
        review.accept(review.photo_id(source.parent / "b.jpg"), "sea")


def test_download_is_the_edited_workbook(tmp_path, start_server):
    source = write_workbook(tmp_path / "Tromsø.xlsx", ROWS)
    record_review(source)
    address = start_server(source).address
    response = httpx.get(
        f"http://127.0.0.1:{address.port}/api/export", params={"token": address.token}, timeout=120
    )
    assert response.headers["content-disposition"].endswith("''Troms%C3%B8-keyworded.xlsx")
    rows = read_rows(write_file(tmp_path / "download.xlsx", response.content))
    assert rows[1:] == [["01", "a.jpg", "dog"], ["02", "b.jpg", "dog; sea"]]


def test_decisions_count_with_a_table_and_override_it(tmp_path):
    source = write_file(tmp_path / "t.csv", "".join(",".join(row) + "\n" for row in ROWS))
    record_review(source)
    output = export_with_actions(source, ["a+sky", "a+cat"])
    assert output.read_text() == "No.,File,Subject\n01,a.jpg,dog; cat\n02,b.jpg,dog; sea\n"
