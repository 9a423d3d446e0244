import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagkin.errors import InputError
from tagkin.filesystem import input_files
from tagkin.sources.registry import list_photos, read_source
from tagkin.tables import table as table_module
from tests.sources.builders import RecordingReporter, read_keywords_by_path, write_file, write_jpeg

EXPECTED_KEYWORDS = {"i/a.jpg": ["dog", "sea"], "i/b.jpg": ["sea"], "i/c.jpg": []}
RECORDS = [{"photo": photo, "keywords": words} for photo, words in EXPECTED_KEYWORDS.items()]
BODY = "i/a.jpg,dog;sea\ni/b.jpg,sea\ni/c.jpg,\n"
EQUIVALENT_TABLES = {
    "plain": f"photo,keywords\n{BODY}",
    "windows": f"\ufeffphoto,keywords\n{BODY}".replace("\n", "\r\n").replace("/", "\\"),
    "old mac": f"photo,keywords\n{BODY}".replace("\n", "\r"),
    "title": f"Photos\nMade by,me\n\n,\n File Name* , Tags \n\n{BODY},\nTotal,3\n",
    "unknown photo name": f"My list\nKuva,keywords\n{BODY}",
    "no header": BODY,
    "concatenated files": f"photo,keywords\n{BODY}photo,keywords\n{BODY}",
    "semicolons": 'sep=;\nphoto;keywords\ni/a.jpg;"dog;sea"\ni/b.jpg;sea\ni/c.jpg;\n',
    "overflow columns": "photo;keywords\ni/a.jpg;dog;sea\ni/b.jpg;sea\ni/c.jpg\n",
    "tabs": "\tkeywords\timage_id\tpath\n0\tdog; sea;\t7\t./i/a.jpg\n1\tsea\t8\ti/b.jpg\n"
    "2\t\t9\ti/c.jpg",
    "commas": 'photo,tags\ni/a.jpg, "dog, sea"\ni/b.jpg,sea\ni/c.jpg,\ni/a.jpg,"sea,dog"',
    "totals": "photo,dog,sea\ni/a.jpg,1E+00,1.0\ni/b.jpg,NaN,1\ni/c.jpg,0,0\nTotal,1,2\n",
    "lines in a cell": 'photo,keywords\ni/a.jpg,"dog\nsea"\ni/b.jpg,sea\ni/c.jpg,NA\n',
    "lists": "photo,keywords\ni/a.jpg,\"['dog', 'sea']\"\ni/b.jpg,['sea']\ni/c.jpg,[]\n",
    "sets": "photo,keywords\ni/a.jpg,\"{'dog', 'sea'}\"\ni/b.jpg,\"('sea',)\"\ni/c.jpg,()\n",
    "numpy": "photo,tags\ni/a.jpg,['dog' 'sea']\ni/b.jpg,[np.str_('sea')]\ni/c.jpg,\n",
    "failed formulas": f"photo,keywords\n{BODY}i/b.jpg,#REF!\ni/c.jpg,#N/A\n",
    "one per row": "photo,tag\ni/a.jpg,dog\ni/b.jpg,sea\ni/a.jpg,sea\ni/a.jpg,Dog\ni/c.jpg,\n",
    "negatives": "photo,label,present\ni/a.jpg,dog,1\ni/a.jpg,sea,1\ni/b.jpg,sea,1\ni/c.jpg,sea,0",
    "numbered": "photo,Keyword 1,Keyword 2\ni/a.jpg,dog,sea\ni/b.jpg,,sea\ni/c.jpg,,\n",
    "multi-hot": "id,photo,dog,sea,label\n0,i/a.jpg,x,1,0\n1,i/b.jpg,,TRUE,0\n1,i/c.jpg,0,no,0\n",
    "directory column": "Folder,File,Keywords\ni,a.jpg,dog;sea\ni,b.jpg,sea\ni,c.jpg,\n",
}


@pytest.mark.parametrize("variant", EQUIVALENT_TABLES)
def test_csv_variants_give_same_keywords(tmp_path, variant):
    path = write_file(tmp_path / "t.csv", EQUIVALENT_TABLES[variant])
    assert read_keywords_by_path(path) == EXPECTED_KEYWORDS
    assert list_photos(path) == [str(tmp_path / photo) for photo in EXPECTED_KEYWORDS]


def test_json_and_parquet(tmp_path):
    suggested = [
        {**record, "keywords": [{"keyword": w, "probability": 0.9} for w in record["keywords"]]}
        for record in RECORDS
    ]
    for number, records in enumerate((RECORDS, suggested)):
        write_file(tmp_path / f"{number}.jsonl", "\n\n".join(map(json.dumps, records)))
        pq.write_table(pa.Table.from_pylist(records), tmp_path / f"{number}.parquet")
    for number, document in enumerate((RECORDS, {"images": RECORDS}, EXPECTED_KEYWORDS)):
        write_file(tmp_path / f"{number}.json", json.dumps(document))
    assert [read_keywords_by_path(path) for path in tmp_path.iterdir()] == [EXPECTED_KEYWORDS] * 7
    numbers = write_file(
        tmp_path / "n.jsonl", '{"photo": "a.jpg", "keywords": [1.10, true, "a;b"]}'
    )
    assert read_keywords_by_path(numbers) == {"a.jpg": ["1.10", "a;b", "true"]}


def test_workbook_with_a_cover_sheet(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About this list"])
    sheet = workbook.create_sheet("Data")
    for row in (["My photos"], [], [None, "Photo", "Keywords"], [None, "a.jpg", 2019.0]):
        sheet.append(row)
    sheet.append([None, "b.jpg", "007; dog"])
    workbook.create_sheet("More").append(["c.jpg", "cat"])
    workbook.save(tmp_path / "t.xlsx")
    notes = RecordingReporter()
    assert read_keywords_by_path(tmp_path / "t.xlsx", notes) == {
        "a.jpg": ["2019"],
        "b.jpg": ["007", "dog"],
    }
    assert "'More'" in notes.text


def test_workbook_with_merged_cells_and_escape_sequences(tmp_path):
    workbook = openpyxl.Workbook()
    rows = [["photo", "keywords"], ["a.jpg", "dog"], ["b_x1024_y0.jpg"], ["c.jpg", "cat"]]
    for row in [*rows, [None, "sea_x000D_\nsky"], ["d.jpg"]]:
        workbook.active.append(row)
    workbook.active.merge_cells("B2:B3")
    workbook.active.merge_cells("A4:A5")
    workbook.save(tmp_path / "t.xlsx")
    assert read_keywords_by_path(tmp_path / "t.xlsx") == {
        "a.jpg": ["dog"],
        "b_x1024_y0.jpg": ["dog"],
        "c.jpg": ["cat", "sea", "sky"],
        "d.jpg": [],
    }


@pytest.mark.parametrize(
    ("cells", "is_reported"),
    [
        (["dog;sea", "dog, sea"], True),
        (["狗、海", "猫"], True),
        (["clear water", "haze road water", "road clear"], True),
        (["Paris;sea", "Paris, France"], False),
        (["polar bear", "brown bear", "hot dog"], False),
    ],
)
def test_compound_keyword_is_reported(tmp_path, cells, is_reported):
    rows = "".join(f'{number}.jpg,"{cell}"\n' for number, cell in enumerate(cells))
    notes = RecordingReporter()
    read_keywords_by_path(write_file(tmp_path / "t.csv", f"photo,keywords\n{rows}"), notes)
    assert ("as one keyword" in notes.text) == is_reported


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('a.jpg,"Smith, John;dog"\nb.jpg,"dog, sea"', [["Smith, John", "dog"], ["dog, sea"]]),
        ('a.jpg,"Smith, John"\nb.jpg,dog', [["Smith, John"], ["dog"]]),
        ("a.jpg,Animals|dog\nb.jpg,dog", [["Animals|dog"], ["dog"]]),
        ("a.jpg,NA\nb.jpg,", [["NA"], []]),
        ("a.jpg,'=1+1\nb.jpg,'tis", [["=1+1"], ["'tis"]]),
    ],
)
def test_literal_characters_are_preserved(tmp_path, rows, expected):
    path = write_file(tmp_path / "t.csv", f"photo,keywords\n{rows}")
    assert list(read_keywords_by_path(path).values()) == expected


def test_path_resolution(tmp_path):
    photo = write_jpeg(tmp_path / "i/a b.jpg")
    outside_path = tmp_path.parent / "gone.jpg"
    rows = [photo.as_uri(), str(photo), "Q:\\Old\\i\\a b.jpg", "Q:\\Old\\j\\a b.jpg", "../gone.jpg"]
    path = write_file(tmp_path / "t.csv", "\n".join(["photo", *rows]))
    assert list_photos(path) == [str(photo), str(tmp_path / "j/a b.jpg"), str(outside_path)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "lists no photos"),
        ("t.csv", "photo,keywords\n", "lists no photos"),
        ("t.csv", "name,age\nAnn,3\n", "no column of photos"),
        ("t.csv", "photo,animal\na.jpg,dog\n", "'animal'"),
        ("t.csv", "a.jpg,dog,640\n", "no header"),
        ("t.csv", "photo,keywords\na.jpg,Blüte".encode("latin-1"), "UTF-8"),
        ("t.csv", "photo,keywords\na.jpg,dog".encode("utf-16"), "UTF-8"),
        ("t.csv", 'photo,keywords\na.jpg,"dog\nb.jpg,cat\n', "line 2.*quotes"),
        ("t.csv", "photo,keywords\na.jpg,Smith, John;dog\n", "line 2.*without a name"),
        ("t.csv", "photo,keywords,year\na.jpg,dog,sea,2019\n", "line 2.*without a name"),
        ("t.csv", "photo,keywords\na.jpg,dog\n,sea\n", "line 3.*has no photo"),
        ("t.csv", 'photo,keywords\na.jpg,"Li, Ann"\nb.jpg,"Li, Bo"\n', "one keyword or several"),
        ("t.csv", "photo,keywords\na.jpg,dog|sea\nb.jpg,sea|sky\n", "marks levels"),
        ("t.csv", "photo,dog\na.jpg,1\nb.jpg,0\nc.jpg,maybe\n", "line 4.*neither"),
        ("t.csv", "photo,dog,sea,sky\na.jpg,2,1,0\nb.jpg,3,0,1\nc.jpg,0,1,1", "line 2.*neither"),
        ("t.csv", "photo\nhttps://example.org/a.jpg\n", "web address"),
        ("t.csv", "photo,keywords\na.jpg," + "x" * 1001, "line 2.*limit"),
        ("t.jsonl", '{"photo": "a.jpg"}\n{"photo": \n', "line 2"),
        ("t.jsonl", '{"photo": "a.jpg", "keywords": [["dog"]]}', "not text"),
        ("t.jsonl", '{"photo": "a.jpg", "keywords": ["\\ud800"]}', "damaged"),
        ("t.json", "[" * 100_000, "nested"),
        ("t.json", '{"a": 1}', "neither a COCO"),
        ("t.xlsx", "photo,keywords\n", "no XLSX"),
        ("t.csv", "photo,keywords\na.jpg" + ",x" * 20_000, "20,000 columns"),
        ("t.xls", "", "save it as XLSX"),
        ("t.parquet", "PAR1 torn", "no Parquet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_name_file_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as error_info:
        read_source(write_file(tmp_path / name, content))
    assert name in str(error_info.value)


def test_limits(tmp_path, monkeypatch):
    path = write_file(tmp_path / "t.csv", EQUIVALENT_TABLES["plain"])
    monkeypatch.setattr(table_module, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        read_source(path)
    with pytest.raises(InputError, match="limit"), input_files.open_text(path, max_bytes=10):
        pass
    with pytest.raises(InputError, match="line over the limit"):
        read_source(write_file(path, "," * 5_000_000))
