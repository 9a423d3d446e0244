"""The exports of labelling tools and collection systems."""

import csv
import json

import pytest

from tagkin.errors import InputError
from tagkin.photo import TableOptions
from tagkin.sources.registry import list_photos, read_source
from tests.sources.builders import RecordingReporter, read_keywords_by_path, write_file, write_jpeg


def write_cells(directory, cells, header="keywords"):
    """Write a table with one photo for each of `cells`."""
    path = directory / "t.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(f"{index}.jpg", cell) for index, cell in enumerate(cells)]
        csv.writer(file).writerows([("photo", header), *rows])
    return path


def read_cells(directory, cells, reporter=None, header="keywords", **options):
    path = write_cells(directory, cells, header)
    return list(read_keywords_by_path(path, reporter, table=TableOptions(**options)).values())


def create_region(label, key="rectanglelabels"):
    return {"x": 1.5, "y": 2.5, "rotation": 0, key: [label], "original_width": 320}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (json.dumps([create_region("dog"), create_region("a, b")]), ["a, b", "dog"]),
        (json.dumps([create_region("dog", "polygonlabels")]), ["dog"]),
        (str([create_region("dog")]), ["dog"]),
        ('{"choices": ["dog", "ball"]}', ["ball", "dog"]),
        ('[{"taxonomy": [["Animals", "dog"], ["sea"]]}]', ["Animals|dog", "sea"]),
        ('[{"label": "dog", "coordinates": {"x": 1}}]', ["dog"]),
        ('[{"name": "dog", "confidence": 1}, {"name": "sea", "confidence": 0}]', ["dog"]),
        ('{"dog": 1, "sea": 0}', ["dog"]),
        ("[3, 14]", ["14", "3"]),
    ],
)
def test_json_cell_gives_its_labels(tmp_path, cell, expected):
    assert read_cells(tmp_path, [cell, "cat"]) == [expected, ["cat"]]


@pytest.mark.parametrize("cell", ['[{"x": 1, "y": 2}]', '{"choices": ["dog"'])
def test_json_cell_without_labels_raises(tmp_path, cell):
    with pytest.raises(InputError, match=r"line 3.*JSON"):
        read_cells(tmp_path, ["cat", cell])


@pytest.mark.parametrize("placeholder", ["-", "--", "\u2014", "N/A", "(none)", "?"])
def test_placeholder_means_no_keywords(tmp_path, placeholder):
    assert read_cells(tmp_path, ["dog;sea", placeholder, ""]) == [["dog", "sea"], [], []]


def test_exiftool_export_with_commas_and_placeholders(tmp_path):
    cells = ["A/dog, sea", "sea, B/sky, A/dog", *["-"] * 9]
    keywords = read_cells(tmp_path, cells, header="XMP-digiKam:TagsList")
    assert keywords[:3] == [["A|dog", "sea"], ["A|dog", "B|sky", "sea"], []]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("A > B > C;D", ["A|B|C", "D"]),
        ("A>B", ["A|B"]),
        ("A::B", ["A|B"]),
        ("A \u203a B", ["A|B"]),
        ("Events > 2019", ["Events|2019"]),
        ("['A > B']", ["A|B"]),
        ('"A > B";C > D', ["A > B", "C|D"]),
        ("age > 65;a -> b;>5 mm;<b>x", ["<b>x", ">5 mm", "a -> b", "age > 65"]),
    ],
)
def test_level_marks(tmp_path, cell, expected):
    assert read_cells(tmp_path, [cell]) == [expected]


@pytest.mark.parametrize("separator", ["||", "^^"])
def test_doubled_separator(tmp_path, separator):
    cells = [f"Doe, Alex{separator}Men::Old", "Boats"]
    expected = [["Doe, Alex", "Men|Old"], ["Boats"]]
    assert read_cells(tmp_path, cells, header="dc.subject[en_US]") == expected


def test_pipe_separator_needs_the_option(tmp_path):
    cells = ["Birds|Trees", "Doe, Alex|Men", "Men|Boats > Tugs", "Trees|Birds"]
    with pytest.raises(InputError, match=r"--separator.*\n.*`\|` seems to join"):
        read_cells(tmp_path, cells)
    assert read_cells(tmp_path, cells, separator="|")[1:3] == [
        ["Doe, Alex", "Men"],
        ["Boats|Tugs", "Men"],
    ]


def test_pipe_read_as_levels_is_reported(tmp_path):
    notes = RecordingReporter()
    assert read_cells(tmp_path, ["Birds|Trees", "Boats|Men"], notes)[0] == ["Birds|Trees"]
    assert "--separator" in notes.text


@pytest.mark.parametrize(
    ("cells", "is_split"),
    [
        (["scab", "rust", "spot", "scab spot", "rust spot", "scab rust spot"], True),
        (["clear road", "haze road water", "road water", "clear water", "haze"], True),
        (["16 0", "7 1 2 0", "5", "1", "0 5", "2 7"], True),
        (["red car", "blue car", "red bike", "blue bike"], False),
        (["polar bear", "brown bear", "hot dog", "dog", "bear"], False),
    ],
)
def test_space_separator(tmp_path, cells, is_split):
    expected = [sorted(cell.split()) if is_split else [cell] for cell in cells]
    assert read_cells(tmp_path, cells) == expected
    assert read_cells(tmp_path, cells, separator=";") == [[cell] for cell in cells]


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("Confidence", ["1", "0", "0.8"], ["a", "c"]),
        ("confidence", ["0.9", "0.1", "NaN"], ["a", "c"]),
        ("is_present", ["present", "absent", "1"], ["a", "c"]),
        ("Value", ["250", "0", "0.2"], ["a", "b", "c"]),
    ],
)
def test_negative_labels(tmp_path, column, cells, expected):
    rows = "".join(f"x.jpg,{label},{cell}\n" for label, cell in zip("abc", cells, strict=True))
    path = write_file(tmp_path / "t.csv", f"ImageID,LabelName,{column}\n{rows}")
    assert read_keywords_by_path(path) == {"x.jpg": expected}


def test_unclear_presence_cell_raises(tmp_path):
    path = write_file(tmp_path / "t.csv", "photo,label,present\na.jpg,dog,0\na.jpg,cat,maybe\n")
    with pytest.raises(InputError, match=r"line 3.*'maybe'"):
        read_source(path)


def test_empty_keyword_column_is_preferred_to_boolean_columns(tmp_path):
    path = write_file(tmp_path / "t.csv", "file,subject,digitized\na.jpg,,yes\nb.jpg,,no\n")
    assert read_keywords_by_path(path) == {"a.jpg": [], "b.jpg": []}


@pytest.mark.parametrize(
    "cells", [["[dog, hot dog]", "[dog]", "[]"], ['{dog,"hot dog"}', "{dog}", "{}"]]
)
def test_lists_without_quotes(tmp_path, cells):
    assert read_cells(tmp_path, cells) == [["dog", "hot dog"], ["dog"], []]
    assert read_cells(tmp_path, ["[Paris, France]", "dog"])[0] == ["[Paris, France]"]


def test_hashtags(tmp_path):
    assert read_cells(tmp_path, ["#dog #sea", "#sky"]) == [["#dog", "#sea"], ["#sky"]]


@pytest.mark.parametrize(
    "text",
    [
        'SourceFile,Keywords,Subject\na.jpg,-,"dog;sea"\n',
        "filename,dc.subject.lcsh,dc.subject.other[en]\na.jpg,dog,sea\n",
    ],
)
def test_keyword_column_choice(tmp_path, text):
    assert read_keywords_by_path(write_file(tmp_path / "t.csv", text)) == {"a.jpg": ["dog", "sea"]}


def test_json_object_of_indicators(tmp_path):
    path = write_file(tmp_path / "t.jsonl", '{"image": "a.jpg", "labels": {"dog": 1, "cat": 0}}')
    assert read_keywords_by_path(path) == {"a.jpg": ["dog"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("photo,label,verified\na.jpg,dog,true\na.jpg,cat,false", "'verified'"),
        ("photo,label\na.jpg,dog/sea\nb.jpg,dog\nc.jpg,sea", "'dog/sea'"),
        ("photo,label\na.jpg,Black &amp; White", "HTML entity"),
    ],
)
def test_ambiguity_is_reported(tmp_path, text, message):
    notes = RecordingReporter()
    read_source(write_file(tmp_path / "t.csv", text), reporter=notes)
    assert message in notes.text


def test_tab_separated_text_without_quoting(tmp_path):
    text = 'Title\tSubject\tFile Name\n"Old" mill\tMills; Rivers\ta.jpg\n"Open\tBoats\tb.jpg\n'
    assert read_keywords_by_path(write_file(tmp_path / "export.txt", text)) == {
        "a.jpg": ["Mills", "Rivers"],
        "b.jpg": ["Boats"],
    }


def test_label_studio_json_min(tmp_path):
    records = [
        {"image": "a.jpg", "choice": {"choices": ["dog", "ball"]}},
        {"image": "b.jpg", "choice": "dog"},
        {"image": "c.jpg", "choice": [create_region("cat")]},
        {"image": "d.jpg"},
    ]
    keywords = read_keywords_by_path(write_file(tmp_path / "e.json", json.dumps(records)))
    assert list(keywords.values()) == [["ball", "dog"], ["dog"], ["cat"], []]


def test_label_studio_full_export(tmp_path):
    write_jpeg(tmp_path / "images/a b.jpg")
    task = {
        "file_upload": "0a1b2c3d-a b.jpg",
        "data": {"image": "/data/upload/4/0a1b2c3d-a b.jpg"},
        "annotations": [
            {"result": [{"value": create_region("dog")}, {"value": {"choices": ["sea"]}}]},
            {"result": [{"value": {"text": ["A caption"]}}, {"type": "relation"}]},
            {"result": [{"value": {"choices": ["cancelled"]}}], "was_cancelled": True},
        ],
        "predictions": [{"result": [{"value": {"choices": ["predicted"]}}]}],
    }
    path = write_file(tmp_path / "e.json", json.dumps([task]))
    assert read_keywords_by_path(path) == {"images/a b.jpg": ["dog", "sea"]}


def test_cvat_xml(tmp_path):
    text = (
        "<annotations><meta><labels><label><name>unused</name></label></labels></meta>"
        '<image name="a.jpg"><tag label="sea"/><box label="dog"/></image><image name="b.jpg"/>'
        "</annotations>"
    )
    keywords = read_keywords_by_path(write_file(tmp_path / "annotations.xml", text))
    assert keywords == {"a.jpg": ["dog", "sea"], "b.jpg": []}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<annotation><filename>a.jpg</filename></annotation>", "Pascal VOC"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT annotation of a video"),
        ("a.xml", "<annotations>", "not valid XML"),
        ("data.yaml", "names: [dog]", "YOLO"),
        ("a.json", '{"shapes": [{"label": "dog"}], "imagePath": "a.jpg"}', "LabelMe"),
        ("a.json", '{"a.jpg1": {"filename": "", "regions": [], "file_attributes": {}}}', "VGG"),
        ("a.json", '[{"image_id": 1, "category_id": 2, "score": 0.5}]', "COCO results"),
        ("a.ndjson", '{"data_row": {"external_id": "a.jpg"}, "projects": {}}', "Labelbox"),
        ("a.csv", "filename,dc.subject\na.jpg||b.jpg,dog\n", "line 2.*several photos"),
    ],
)
def test_unsupported_format_is_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_source(write_file(tmp_path / name, content))


@pytest.mark.parametrize(
    "name",
    [
        "..\\..\\label-studio\\media\\upload\\4\\a.jpg",
        "/data/upload/4/a.jpg",
        "/data/local-files/?d=set/a.jpg",
        "C:\\Users\\ann\\upload\\a.jpg",
        "s3://bucket/a.jpg",
        "a",
    ],
)
def test_photos_are_found_in_the_images_directory(tmp_path, name):
    photo = write_jpeg(tmp_path / "images/a.jpg")
    document = {"images": [{"id": 0, "file_name": name}], "categories": []}
    assert list_photos(write_file(tmp_path / "result.json", json.dumps(document))) == [str(photo)]
    assert list_photos(write_file(tmp_path / "t.csv", f"image,label\n{name},dog")) == [str(photo)]


@pytest.mark.parametrize("names", [["2020/a.jpg"], ["/gone/1/a.jpg", "/gone/2/a.jpg"]])
def test_missing_photo_is_not_replaced_by_another_of_its_name(tmp_path, names):
    photo = write_jpeg(tmp_path / "a.jpg")
    paths = list_photos(write_file(tmp_path / "t.csv", "\n".join(["photo", *names])))
    assert len(paths) == len(names)
    assert str(photo) not in paths


def test_json_list_in_a_json_lines_file_is_read(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('[\n {"photo": "a.jpg",\n "keywords": ["dog"]}\n]')
    assert read_source(path).photos[0].keywords == ("dog",)
