"""`export TABLE --from FILE` for workbooks, checked with calamine and openpyxl."""

import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from tagkin.errors import InputError
from tests.sinks.table.test_csv_round_trip import export_with_actions
from tests.sources.builders import RecordingReporter, write_jpeg

SHEET_PART = "xl/worksheets/sheet2.xml"


def write_workbook(path, rows, decorate=lambda workbook, sheet: None):
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet("About").write(0, 0, "Town archive")
        sheet = workbook.add_worksheet("Data")
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
        decorate(workbook, sheet)
    return path


def read_rows(path):
    return (
        CalamineWorkbook.from_path(path)
        .get_sheet_by_name("Data", load_merged_cells=False)
        .to_python(skip_empty_area=False)
    )


def read_parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite_part(path, name, transform):
    parts = read_parts(path)
    with zipfile.ZipFile(path, "w") as archive:
        for part, data in parts.items():
            archive.writestr(part, transform(data) if part == name else data)


def test_everything_but_keyword_cells_is_kept(tmp_path):
    def decorate(workbook, sheet):
        sheet.set_column(2, 2, 30, workbook.add_format({"italic": True}))
        sheet.write(1, 2, "dog; A > sea", workbook.add_format({"bold": True}))
        sheet.write_formula(1, 3, "=LEN(A2)", None, 3)
        sheet.write_comment(1, 0, "Checked")
        sheet.insert_image(5, 0, write_jpeg(tmp_path / "logo.jpg"))
        chart = workbook.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$D$2:$D$3"})
        sheet.insert_chart(8, 0, chart)

    rows = [["No.", "File", "Subject", "Size"], ["007", "a.jpg"], ["008", "b.jpg", None, 1.5]]
    source = write_workbook(tmp_path / "t.xlsx", rows, decorate)
    rewrite_part(source, "xl/workbook.xml", lambda data: data.replace(b' fullCalcOnLoad="1"', b""))
    output = export_with_actions(source, ["a-dog", "a+<é & 花>", "b+=1+1", "b+A|sea"])

    assert read_rows(output)[1:] == [
        ["007", "a.jpg", "A > sea; <é & 花>", 3],
        ["008", "b.jpg", "=1+1; A > sea", 1.5],
    ]
    sheet = openpyxl.load_workbook(output)["Data"]
    assert (sheet["C2"].font.b, sheet["C3"].font.i) == (True, True)
    assert (sheet["C3"].data_type, sheet["D2"].value) == ("s", "=LEN(A2)")
    before, after = read_parts(source), read_parts(output)
    assert list(before) == list(after)
    assert {name for name in before if before[name] != after[name]} == {
        SHEET_PART,
        "xl/workbook.xml",
    }
    assert (
        after["xl/workbook.xml"].replace(b' fullCalcOnLoad="1"', b"") == before["xl/workbook.xml"]
    )
    edited = re.compile(rb'<c r="C[23]".*?</c>| spans="[^"]*"')
    assert edited.sub(b"", before[SHEET_PART]) == edited.sub(b"", after[SHEET_PART])


def test_formulas_and_merged_cells_are_skipped_by_name(tmp_path):
    def decorate(workbook, sheet):
        sheet.write_formula(1, 1, '="dog"', None, "dog")
        sheet.merge_range(2, 1, 3, 1, "cat")

    rows = [["photo", "keywords"], ["a.jpg"], ["b.jpg"], ["c.jpg"], ["d.jpg"]]
    source, notes = write_workbook(tmp_path / "t.xlsx", rows, decorate), RecordingReporter()
    output = export_with_actions(source, ["a+sea", "b-cat", "d+sea"], notes)
    assert [row[1] for row in read_rows(output)[1:]] == ["dog", "cat", "", "sea"]
    assert "a.jpg: its keyword cell in row 2 is a formula" in notes.text
    assert "b.jpg: its keyword cell in row 3 is merged" in notes.text


@pytest.mark.parametrize(("true", "false"), [(1, 0), (True, False), ("1", "0")])
def test_indicator_cells_keep_their_type(tmp_path, true, false):
    rows = [["photo", "dog", "sea"], ["a.jpg", true, false], ["b.jpg", false, false]]
    source = write_workbook(tmp_path / "t.xlsx", rows)
    output = export_with_actions(source, ["a-dog", "b+sea", "b+sky"])
    actual = list(openpyxl.load_workbook(output, read_only=True)["Data"].values)
    assert actual == [
        ("photo", "dog", "sea", "sky"),
        ("a.jpg", false, false, false),
        ("b.jpg", false, true, true),
    ]
    assert {type(value) for row in actual[1:] for value in row[1:]} == {type(true)}


def test_new_rows_extend_the_excel_table(tmp_path):
    def decorate(workbook, sheet):
        sheet.add_table("A1:C4", {"columns": [{"header": name} for name in rows[0]]})
        sheet.write_blank(4, 1, None, workbook.add_format({"border": 1}))

    rows = [
        ["photo", "year", "tag"],
        ["a.jpg", 1901, "dog"],
        ["a.jpg", 1901, "sea"],
        ["b.jpg", 1902],
    ]
    source = write_workbook(tmp_path / "t.xlsx", rows, decorate)
    output = export_with_actions(source, ["a+sky", "b+dog", "b+sea"])
    assert read_rows(output)[3:] == [
        ["b.jpg", 1902, "dog"],
        ["a.jpg", 1901, "sky"],
        ["b.jpg", 1902, "sea"],
    ]
    assert openpyxl.load_workbook(output)["Data"].tables["Table1"].ref == "A1:C6"


def add_namespace_prefix(data):
    return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", data).replace(b" xmlns=", b" xmlns:x=")


@pytest.mark.parametrize(
    "transform", [add_namespace_prefix, lambda data: re.sub(rb' r="\w+"', b"", data)]
)
def test_other_writers_xml(tmp_path, transform):
    rows = [["photo", "keywords"], ["a.jpg", "dog"], ["b.jpg"]]
    source = write_workbook(tmp_path / "t.xlsx", rows)
    rewrite_part(source, SHEET_PART, transform)
    output = export_with_actions(source, ["a+sea", "b+sea"])
    assert read_rows(output)[1:] == [["a.jpg", "dog;sea"], ["b.jpg", "sea"]]


def test_sheet_with_xml_comment_raises(tmp_path):
    source = write_workbook(tmp_path / "t.xlsx", [["photo", "keywords"], ["a.jpg", "dog"]])
    rewrite_part(source, SHEET_PART, lambda data: data.replace(b"</row>", b"</row><!-- <row/> -->"))
    with pytest.raises(InputError, match="save it again"):
        export_with_actions(source, ["a+sea"])
    assert not (tmp_path / "out.xlsx").exists()
