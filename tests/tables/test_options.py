"""The options that name a table's columns, sheet and image directory; XLS and ODS files."""

import json
import zipfile

import openpyxl
import pytest
import xlwt

import tagkin
from tagkin.errors import InputError
from tagkin.photo import TableOptions
from tagkin.tables import calamine_workbooks
from tests.sources.builders import RecordingReporter, read_keywords_by_path, write_file, write_jpeg

MASTER_SHEET = (
    "Town archive\nAccession,Thumbnail,Themes (local),Themes (LCSH),Place,Tags\n"
    "1998.12.003,t/1.jpg,mills,Rivers,Oslo,x\n0007,t/2.jpg,,,,\n"
)


def read_with_options(path, reporter=None, **options):
    return read_keywords_by_path(path, reporter, table=TableOptions(**options))


@pytest.mark.parametrize(
    ("photo_column", "keyword_columns", "expected"),
    [
        ("accession", ("Themes (local)", "place"), ["Oslo", "mills"]),
        ("A", ("themes",), ["Rivers", "mills"]),
        ("1", ("D",), ["Rivers"]),
    ],
)
def test_options_select_columns_and_directory(tmp_path, photo_column, keyword_columns, expected):
    for name in ("box 1/1998.12.003.tif", "box 1/1998.12.003.jpg", "box 2/0007.TIF"):
        write_jpeg(tmp_path / "scans" / name)
    assert read_with_options(
        write_file(tmp_path / "t.csv", MASTER_SHEET),
        photo_column=photo_column,
        keyword_columns=keyword_columns,
        image_directory=str(tmp_path / "scans"),
    ) == {"scans/box 1/1998.12.003.jpg": expected, "scans/box 2/0007.TIF": []}


def test_image_directory_lookup(tmp_path):
    for name in ("1/a b.jpg", "1/c.jpg", "2/c.jpg", "2/d.jpg", "2/e.jpg"):
        write_jpeg(tmp_path / "scans" / name)
    rows = ["https://example.org/1/a%20b.jpg?v=2", "c.jpg", "D:\\Old\\2\\D.JPG", "3/e.jpg"]
    path, notes = write_file(tmp_path / "t.csv", "\n".join(["photo", *rows])), RecordingReporter()
    photos = read_with_options(path, notes, image_directory=str(tmp_path / "scans"))
    assert list(photos) == ["scans/1/a b.jpg", "scans/c.jpg", "scans/2/d.jpg", "scans/3/e.jpg"]
    assert "'c.jpg'" in notes.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"photo_column": "Scan"}, "--photo-column.*'Accession'.*\n.*no column 'Scan'"),
        ({"keyword_columns": "Topic"}, "--keyword-column.*\n.*no column 'Topic'"),
        ({"keyword_columns": "Thumbnail"}, "holds the photos"),
        ({"image_directory": "missing"}, "missing is not a directory"),
    ],
)
def test_invalid_option_raises(tmp_path, options, message):
    path = write_file(tmp_path / "t.csv", MASTER_SHEET)
    with pytest.raises(InputError, match=message):
        tagkin.Library.open(path, **options).keywords()


def test_undetected_columns_are_listed_in_the_error(tmp_path):
    rows = "".join(f"{number:04},scan {number},mills\n" for number in range(10))
    path = write_file(tmp_path / "t.csv", f"Accession,Scan,Topic\n{rows}")
    with pytest.raises(InputError, match="--photo-column"):
        read_with_options(path)
    with pytest.raises(InputError, match=r"'Topic'.*--keyword-column"):
        read_with_options(path, photo_column="Scan")


def test_command_line_options(tmp_path, cli):
    workbook = openpyxl.Workbook()
    workbook.active.append(["other.jpg", "cat"])
    sheet = workbook.create_sheet("Glass plates")
    for row in (["Scan", "Topic", "Place"], ["a", "Work -- Mills / Boats", "Oslo"]):
        sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    photo = write_jpeg(tmp_path / "scans/a.jpg")
    options = [
        *("--sheet", "glass plates", "--photo-column", "Scan", "--image-directory", photo.parent),
        *("--keyword-column", "Topic", "--keyword-column", "Place"),
        *("--separator", "/", "--level-separator=--", "--format", "jsonl"),
    ]
    record = json.loads(cli("keywords", tmp_path / "t.xlsx", *options).out)
    assert record == {"photo": str(photo), "keywords": ["Work|Mills", "Boats", "Oslo"]}
    assert "'Glass plates'" in cli("keywords", tmp_path / "t.xlsx", "--sheet", "Prints").err
    assert "not a table" in cli("keywords", photo.parent, "--photo-column", "Scan").err


def write_ods(path, rows):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )

    def format_cell(value):
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        attributes = 'office:value-type="string"'
        return f"<table:table-cell {attributes}><text:p>{value}</text:p></table:table-cell>"

    body = "".join(
        f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in rows
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {namespaces}/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def write_xls(path, rows):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for row_index, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(row_index, column, value)
    workbook.save(path)


@pytest.mark.parametrize(("name", "write"), [("t.ods", write_ods), ("t.xls", write_xls)])
def test_xls_and_ods(tmp_path, name, write):
    rows = [["Title"], ["Photo", "Keywords"], ["a.jpg", "007; Blüte"], ["b.jpg", 2019]]
    write(tmp_path / name, rows)
    assert read_keywords_by_path(tmp_path / name) == {"a.jpg": ["007", "Blüte"], "b.jpg": ["2019"]}
    with pytest.raises(InputError, match="damaged"):
        read_keywords_by_path(write_file(tmp_path / name, (tmp_path / name).read_bytes()[:300]))


def test_calamine_panic_is_an_input_error(tmp_path, monkeypatch):
    class PanicException(BaseException):
        pass

    def raise_panic(*arguments):
        raise PanicException

    write_xls(tmp_path / "t.xls", [["a.jpg", "dog"]])
    monkeypatch.setattr(calamine_workbooks, "read_best_sheet", raise_panic)
    with pytest.raises(InputError, match="damaged"):
        read_keywords_by_path(tmp_path / "t.xls")
