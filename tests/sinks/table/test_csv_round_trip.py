"""`export TABLE --from FILE` for delimited text. Each expected file is compared byte for byte."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tagkin
from tagkin import Library
from tagkin.errors import InputError
from tagkin.keywords import fold_keyword
from tagkin.keywords.lists import deduplicate_keywords
from tagkin.tables.csv_escaping import write_csv
from tests.sources.builders import RecordingReporter, write_file, write_jpeg


def write_actions(directory, actions):
    """Write an audit file for `actions` such as `a+dog` and `a-sea`, which refer to `a.jpg`."""
    kinds = {"+": ("missing", "add"), "-": ("wrong", "remove")}
    with (directory / "actions.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(f"{action[0]}.jpg", action[2:], *kinds[action[1]]) for action in actions]
        write_csv(file, ["photo", "keyword", "kind", "action"], rows)
    return directory / "actions.csv"


def export_with_actions(source, actions, reporter=None, **options):
    output = source.with_stem("out")
    with tagkin.Library.open(source, reporter=reporter, **options) as library:
        library.export(output, table=write_actions(source.parent, actions), overwrite=True)
    return output


CASES = {
    "joined": (
        "id,photo,keywords,note\n007,a.jpg,dog; sea; sky,x\n008,b.jpg,,y\n009,c.jpg,DOG\n",
        ["a-sea", "a+cat", "b+sea", "b+cat", "c+dog"],
        "id,photo,keywords,note\n007,a.jpg,dog; sky; cat,x\n008,b.jpg,sea; cat,y\n009,c.jpg,DOG\n",
    ),
    "bom, crlf, title and totals": (
        '\ufeffList\r\n\r\nphoto;n;tags\r\na.jpg;"1\r\n2";dog\r\n\r\nb.jpg;"3"\r\nTotal;4;',
        ["a+sea", "b+sea"],
        '\ufeffList\r\n\r\nphoto;n;tags\r\na.jpg;"1\r\n2";"dog;sea"\r\n\r\nb.jpg;"3";sea\r\nTotal;4;',
    ),
    "all quoted": (
        '"photo","keywords"\r"a.jpg","dog"\r"b.jpg",""\r',
        ["a-dog", "b+dog"],
        '"photo","keywords"\r"a.jpg",""\r"b.jpg","dog"\r',
    ),
    "commas": (
        'photo,tags\na.jpg, "dog, sea"\nb.jpg, "sea, dog"\nc.jpg, dog\n',
        ["a+Smith, John", "c+sea"],
        'photo,tags\na.jpg, "dog, sea, ""Smith, John"""\nb.jpg, "sea, dog"\nc.jpg, "dog, sea"\n',
    ),
    "trailing separator": (
        "photo,tags\na.jpg,dog;sea;\nb.jpg,\n",
        ["a-sea", "b+sky"],
        "photo,tags\na.jpg,dog;\nb.jpg,sky;\n",
    ),
    "line breaks": (
        'photo,tags\r\na.jpg,"dog\r\nsea"\r\n',
        ["a+sky"],
        'photo,tags\r\na.jpg,"dog\r\nsea\r\nsky"\r\n',
    ),
    "level marks": (
        "photo,tags\na.jpg,A > dog; A > cat\nb.jpg,\n",
        ["a-A|cat", "b+A|dog", "b+B|C|sky"],
        "photo,tags\na.jpg,A > dog\nb.jpg,A > dog; B > C > sky\n",
    ),
    "dspace": (
        "filename,dc.subject\na.jpg,A::dog||sea\nb.jpg,sea\n",
        ["b+B|sky"],
        "filename,dc.subject\na.jpg,A::dog||sea\nb.jpg,sea||B::sky\n",
    ),
    "placeholder": (
        "SourceFile,Subject\na.jpg,dog\nb.jpg,-\n",
        ["a-dog", "b+dog"],
        "SourceFile,Subject\na.jpg,-\nb.jpg,dog\n",
    ),
    "list literals": (
        "photo,tags\na.jpg,\"['dog', 'sea']\"\nb.jpg,[]\nc.jpg,['dog']\n",
        ["a+it's", "b+dog", "c-dog"],
        "photo,tags\na.jpg,\"['dog', 'sea', \"\"it's\"\"]\"\nb.jpg,['dog']\nc.jpg,[]\n",
    ),
    "lists without quotes": (
        'photo,tags\na.jpg,"{dog,sea}"\nb.jpg,{}\n',
        ["a-dog", "b+sky", "b+sea"],
        'photo,tags\na.jpg,"{sea}"\nb.jpg,"{sky,sea}"\n',
    ),
    "formula": (
        "photo,tags\na.jpg,dog;=1+1\nb.jpg,\n",
        ["a-dog", "b+@home"],
        "photo,tags\na.jpg,'=1+1\nb.jpg,'@home\n",
    ),
    "unquoted tabs": (
        'Title\tSubject\tFile\n"Old" mill\tMills; Rivers\ta.jpg\n',
        ["a+Boats"],
        'Title\tSubject\tFile\n"Old" mill\tMills; Rivers; Boats\ta.jpg\n',
    ),
    "no keyword column": (
        "photo,title\na.jpg,One\nb.jpg,Two\n",
        ["a+dog", "a+sea"],
        "photo,title,keywords\na.jpg,One,dog;sea\nb.jpg,Two,\n",
    ),
    "one per row": (
        "photo,title,n,tag\na.jpg,A,1,dog\na.jpg,A,2,sea\nb.jpg,B,3,\nc.jpg,C,4,dog",
        ["a-dog", "b+dog", "b+sea", "c+sky"],
        "photo,title,n,tag\na.jpg,A,1,\na.jpg,A,2,sea\nb.jpg,B,3,dog\nb.jpg,B,,sea\n"
        "c.jpg,C,4,dog\nc.jpg,C,,sky",
    ),
    "presence column": (
        "photo,label,confidence\na.jpg,dog,1\na.jpg,cat,0\nb.jpg,sea,0.8\n",
        ["a-dog", "a+cat", "b+dog"],
        "photo,label,confidence\na.jpg,dog,0\na.jpg,cat,1\nb.jpg,sea,0.8\nb.jpg,dog,1\n",
    ),
    "numbered columns": (
        "photo,Tag 1,Tag 2,n\na.jpg,dog,sea,1\nb.jpg,,sea,2\nc.jpg,dog,,3\n",
        ["a+sky", "b+dog", "c-dog"],
        "photo,Tag 1,Tag 2,n,Tag 3\na.jpg,dog,sea,1,sky\nb.jpg,dog,sea,2,\nc.jpg,,,3,\n",
    ),
    "unnamed columns": (
        "photo;keywords\na.jpg;dog;sea\nb.jpg;sea\n",
        ["a+sky", "b+dog"],
        "photo;keywords\na.jpg;dog;sea;sky\nb.jpg;sea;dog;\n",
    ),
    "columns of different meaning": (
        "photo,Subject (topic),Subject (place)\na.jpg,dog,Oslo\nb.jpg,cat,\n",
        ["b+Oslo", "b+dog"],
        "photo,Subject (topic),Subject (place)\na.jpg,dog,Oslo\nb.jpg,cat;dog,Oslo\n",
    ),
    "one column per keyword": (
        "photo,dog,sea\na.jpg,Yes,No\nb.jpg,No,No\n",
        ["a-dog", "b+sea", "b+sky"],
        "photo,dog,sea,sky\na.jpg,No,No,No\nb.jpg,No,Yes,Yes\n",
    ),
    "check marks": (
        "photo,dog,sea\na.jpg,x,\nb.jpg,,x\n",
        ["a-dog", "a+sea"],
        "photo,dog,sea\na.jpg,,x\nb.jpg,,x\n",
    ),
}


@pytest.mark.parametrize(("text", "actions", "expected"), CASES.values(), ids=CASES)
def test_only_keyword_cells_change(tmp_path, text, actions, expected):
    source = write_file(tmp_path / "t.csv", text)
    assert export_with_actions(source, actions).read_bytes().decode() == expected
    assert export_with_actions(source, ["a-absent"]).read_bytes().decode() == text


def test_options_apply_to_the_source_only(tmp_path):
    source = write_file(tmp_path / "t.tsv", "Scan\tTopic\na.jpg\tMen|Boats\nb.jpg\tDoe, Alex\n")
    options = {"photo_column": "Scan", "keyword_columns": "Topic", "separator": "|"}
    output = export_with_actions(source, ["a-men", "b+Work|Mills"], **options)
    assert output.read_text() == "Scan\tTopic\na.jpg\tBoats\nb.jpg\tDoe, Alex|Work > Mills\n"


def test_json_cell_is_skipped_by_name(tmp_path):
    text = 'image,label\na.jpg,"[{""rectanglelabels"": [""dog""]}]"\n'
    notes = RecordingReporter()
    output = export_with_actions(write_file(tmp_path / "t.csv", text), ["a+sea"], notes)
    assert output.read_text() == text
    assert "a.jpg: its keyword cell in line 2 holds a labelling tool's JSON" in notes.text


def test_command_merges_suggestions_and_keeps_plain_export(tmp_path, cli):
    source = write_file(tmp_path / "t.csv", "id,photo,keywords\n01,a.jpg,Places|Oslo;dog\n")
    rows = "a.jpg,sea,0.9,yes\na.jpg,sky,0.9,no\nz.jpg,sea,0.9,yes\n"
    suggestions = write_file(tmp_path / "s.csv", f"photo,keyword,probability,keep\n{rows}")
    command = ["export", source, "--from", suggestions, "--exclude", "Places", "-o"]
    result = cli(*command, tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text() == "id,photo,keywords\n01,a.jpg,Places|Oslo;dog;sea\n"
    assert "z.jpg" in result.err
    assert "keeps the table's excluded keywords, such as 'Places|Oslo'" in result.err
    for output in (source, suggestions, tmp_path / "o.xlsx"):
        assert cli(*command, output, "--overwrite").status == 2
    assert cli(*command, tmp_path / "o.csv").status == 2
    cli("export", source, "-o", tmp_path / "plain.csv")
    expected = f"photo,keywords\n{tmp_path / 'a.jpg'},Places|Oslo;dog\n"
    assert (tmp_path / "plain.csv").read_text() == expected


def test_source_that_changes_during_the_export_raises(tmp_path):
    source = write_file(tmp_path / "t.csv", "photo,keywords\na.jpg,-\n")

    class EditingReporter(RecordingReporter):
        def note(self, text):
            write_file(source, "photo,keywords\nb.jpg,\na.jpg,-\n")

    with pytest.raises(InputError, match="changed while"):
        export_with_actions(source, ["a+dog"], EditingReporter())
    assert not (tmp_path / "out.csv").exists()


def test_source_format_needs_an_editable_table(tmp_path):
    source = write_file(tmp_path / "t.jsonl", '{"photo": "a.jpg", "keywords": ["dog"]}')
    for location in (source, write_jpeg(tmp_path / "photos/a.jpg").parent):
        with pytest.raises(InputError, match="not a CSV or XLSX file"):
            tagkin.Library.open(location).export(tmp_path / "o.xlsx")


PIECES = [*"aé花;,\"'=-[]|> \n", "NA", " > ", "::", "dog"]
KEYWORDS = st.lists(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join), max_size=3
)
LAYOUTS = [
    "joined", "commas", "level marks", "dspace", "placeholder", "list literals", "one per row",
    "numbered columns", "presence column", "no keyword column",
]  # fmt: skip


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(LAYOUTS), KEYWORDS.map(deduplicate_keywords).filter(bool))
def test_added_keywords_read_back(tmp_path, layout, keywords):
    text = CASES[layout][0]
    source = write_file(tmp_path / "t.csv", text)
    output = export_with_actions(source, [f"b+{keyword}" for keyword in keywords])
    before, after = (
        [set(map(fold_keyword, photo.keywords)) for photo in library.keywords().photos]
        for library in map(tagkin.Library.open, (source, output))
    )
    before[1] |= set(map(fold_keyword, keywords))
    assert after == before
    rows = csv.reader(io.StringIO(output.read_text("utf-8")), skipinitialspace=True)
    assert not any(cell.startswith(("=", "-")) and cell != "-" for row in rows for cell in row)


def test_copy_has_the_remembered_options(tmp_path):
    source = write_file(tmp_path / "master.csv", "Negative,Topic,Owner\na,dog,Ann\n")
    write_jpeg(tmp_path / "scans/a.jpg")
    with pytest.raises(InputError, match="one of 'Negative', 'Topic', 'Owner'"):
        Library.open(source).keywords()
    Library.open(
        source, photo_column="Negative", keyword_columns="Topic", image_directory=tmp_path / "scans"
    ).remember_options()
    Library.open(source).export(tmp_path / "copy.csv", format="source")
    (photo,) = Library.open(tmp_path / "copy.csv").keywords().photos
    assert (photo.path, photo.keywords) == (str(tmp_path / "scans/a.jpg"), ("dog",))


def test_audit_without_actions_is_reported(tmp_path):
    source = write_file(tmp_path / "master.csv", "photo,keywords\na.jpg,dog\n")
    audit = write_file(tmp_path / "audit.csv", "kind,photo,keyword,action\nwrong,a.jpg,dog,\n")
    reporter = RecordingReporter()
    Library.open(source, reporter=reporter).export(tmp_path / "copy.csv", table=audit)
    assert "has an action" in reporter.text
