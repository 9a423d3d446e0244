import copy
import json

import pytest

from tagkin import Library
from tests.sinks.builders import PhotoDirectory, build_subject

PHOTO_NAMES = ["train/cat/1.jpg", "train/cat/2.jpg", "train/dog/1.jpg", "test/dog/3.jpg"]


@pytest.fixture
def directory(tmp_path):
    directory = PhotoDirectory(tmp_path / "photos")
    for name in PHOTO_NAMES:
        directory.photo(name)
    return directory


def list_files(directory):
    return sorted(p.relative_to(directory).as_posix() for p in directory.rglob("*") if p.is_file())


def read_json_lines(path):
    return list(map(json.loads, path.read_text("utf-8").splitlines()))


@pytest.mark.parametrize("options", [(), ("--link",)])
def test_class_directories_apply_the_audit_and_keep_the_source(directory, cli, tmp_path, options):
    audit = directory.audit(
        ("wrong", "train/cat/1.jpg", "cat", "dog", "relabel"),
        ("duplicate", "train/cat/2.jpg", "", "x.jpg", "drop"),
        ("wrong", "test/dog/3.jpg", "dog", "cat", "Relabel to ../Fox|red"),
    )
    before, output = directory.contents(), tmp_path / "fixed"
    arguments = "export", directory.path, "--format", "classes", "--from", audit, "-o", output
    assert "--folder-names" in cli(*arguments).err and not output.exists()
    assert cli(*arguments, "--folder-names", *options).status == 0
    assert list_files(output) == [
        "test/%2E.%2FFox%7Cred/3.jpg",
        "train/dog/1-2.jpg",
        "train/dog/1.jpg",
    ]
    assert (output / "train/dog/1.jpg").read_bytes() == before["train/cat/1.jpg"]
    assert (output / "train/dog/1.jpg").is_symlink() == bool(options)
    assert directory.contents() == before
    assert "not empty" in cli(*arguments, "--folder-names", "--overwrite").err
    assert "inside the source" in cli(*arguments[:-1], directory / "fixed").err


@pytest.mark.parametrize("options", [(), ("--folder-names",)])
def test_apply_neither_adds_a_second_label_nor_deletes(directory, cli, options):
    audit = directory.audit(
        ("wrong", "train/cat/1.jpg", "cat", "dog", "relabel"),
        ("duplicate", "train/cat/2.jpg", "", "x.jpg", "drop"),
    )
    before = directory.contents()
    result = cli("apply", directory.path, "--from", audit, "--app", "digikam", "--yes", *options)
    assert "--format classes" in result.err and directory.contents() == before


def test_apply_relabels_a_keyword_and_skips_a_stale_row(directory, cli):
    directory.photo("a.jpg", build_subject("cat"))
    directory.photo("b.jpg", build_subject("fox"))
    audit = directory.audit(*(("wrong", n, "cat", "dog", "relabel") for n in ("a.jpg", "b.jpg")))
    result = cli("apply", directory.path, "--from", audit, "--app", "digikam", "--yes")
    assert (directory.keywords("a.jpg"), directory.keywords("b.jpg")) == (["dog"], ["fox"])
    assert "no longer has" in result.err


def test_photo_with_an_embedded_excluded_keyword_is_not_copied(directory, cli, tmp_path):
    directory.photo("train/cat/4.jpg", build_subject("secret"))
    options = "--folder-names", "--exclude", "secret", "--format", "classes"
    assert "4.jpg" in cli("export", directory.path, *options, "-o", tmp_path / "out").err
    assert list_files(tmp_path / "out") == sorted(PHOTO_NAMES)


def test_hugging_face_metadata_resolves_from_its_own_directory(directory, cli, tmp_path):
    library = Library.open(directory.path, folder_names=True)
    assert library.export(tmp_path / "out", format="huggingface") == 4
    assert read_json_lines(tmp_path / "out/test/metadata.jsonl") == [
        {"file_name": "dog/3.jpg", "keywords": ["dog"], "label": "dog"}
    ]
    assert (tmp_path / "out/test/dog/3.jpg").is_file()
    library.export(directory / "metadata.jsonl")
    (tmp_path / "x").mkdir()
    assert read_json_lines(directory / "test/metadata.jsonl")[0]["file_name"] == "dog/3.jpg"
    records = read_json_lines(directory / "metadata.jsonl")
    assert {r["file_name"]: r["label"] for r in records} == {
        n: n.split("/")[1] for n in PHOTO_NAMES
    }
    assert (
        "only photos below"
        in cli("export", directory.path, "-o", tmp_path / "x/metadata.jsonl").err
    )


def test_new_coco_file_reads_back(directory, tmp_path):
    library = Library.open(directory.path, folder_names=True)
    library.export(tmp_path / "labels.json")
    assert [
        (p.path, p.keywords) for p in Library.open(tmp_path / "labels.json").keywords().photos
    ] == [(p.path, p.keywords) for p in library.keywords().photos]
    image = json.loads((tmp_path / "labels.json").read_text())["images"][0]
    assert (image["width"], image["height"]) == (16, 12)


def test_coco_export_changes_only_the_affected_annotations(directory, tmp_path):
    document = {
        "info": {"year": 2020, "note": "ünï"},
        "licenses": [{"id": 1}],
        "images": [
            {"id": 10**20 + index, "file_name": f"photos/{name}", "extra": None}
            for index, name in enumerate(PHOTO_NAMES)
        ],
        "annotations": [
            {"id": 7 + row, "image_id": 10**20 + image, "category_id": category, "bbox": [0.1, row]}
            for row, (image, category) in enumerate(
                [(0, 1), (0, 1), (0, 2), (1, 1), (2, 2), (3, 5)]
            )
        ],
        "categories": [
            {"id": category_id, "name": name, "supercategory": "animal"}
            for category_id, name in [(1, "cat"), (2, "dog"), (3, "unused"), (5, "secret")]
        ],
    }
    (source := tmp_path / "source.json").write_text(json.dumps(document))
    Library.open(source).export(tmp_path / "same.json")
    assert json.dumps(json.loads((tmp_path / "same.json").read_bytes())) == source.read_text()

    audit = directory.audit(
        ("wrong", PHOTO_NAMES[0], "cat", "dog", "relabel"),
        ("duplicate", PHOTO_NAMES[1], "", "x.jpg", "drop"),
        ("wrong", PHOTO_NAMES[2], "dog", "", "remove"),
        ("missing", PHOTO_NAMES[2], "fox", "", "add"),
    )
    Library.open(source, exclude="secret").export(tmp_path / "fixed.json", table=audit)
    expected = copy.deepcopy(document)
    del expected["images"][1]
    expected["categories"][3] = {"id": 6, "name": "fox"}
    expected["annotations"] = [
        *(annotation | {"category_id": 2} for annotation in document["annotations"][:3]),
        {"id": 13, "image_id": 10**20 + 2, "category_id": 6},
    ]
    assert json.loads((tmp_path / "fixed.json").read_bytes()) == expected


def test_suggestions_are_merged_and_their_file_is_protected(directory, cli, tmp_path):
    table = directory.table([("photos/test/dog/3.jpg", "DOG;grass")])
    arguments = "export", directory.path, "--folder-names", "--from", table, "--overwrite", "-o"
    assert "another input" in cli(*arguments, table).err
    cli(*arguments, tmp_path / "out.jsonl")
    assert read_json_lines(tmp_path / "out.jsonl")[0]["keywords"] == ["dog", "grass"]
