"""A write is skipped if the app would lose data from its database by reading the file."""

import os
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.sinks.builders import BY_LIGHTROOM, build_bag, build_subject
from tests.sources.builders import create_database


@pytest.fixture(autouse=True)
def config_directory(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "config").mkdir()
    return tmp_path / "config"


def get_skip_reason(directory, app, name="a.jpg", **options):
    """Return why adding a keyword is skipped, or None if it is not."""
    plan = directory.plan({name: ["sea"]}, app, **options)
    assert len(plan.changes) + len(plan.skipped) == 1
    return plan.skipped[0].reason if plan.skipped else None


def create_darktable_library(
    config_directory, directory, *, tags=(), labels=(), texts=(), history_hash=b"\0", flags=1
):
    """The history is darktable's default unless `history_hash` is given."""
    names = list(enumerate(["darktable|format|jpg", *tags]))
    create_database(config_directory / "darktable/data.db", {"tags(id, name)": names})
    return create_database(
        config_directory / "darktable/library.db",
        {
            "film_rolls(id, folder)": [(1, str(directory.path))],
            "images(id, film_id, filename, version, flags, change_timestamp)": [
                (1, 1, "a.jpg", 0, flags, (62_135_596_800 + 2000) * 10**6),
                (2, 1, "a.jpg", 1, 5, None),
            ],
            "tagged_images(imgid, tagid)": [(1, tag) for tag, _ in names],
            "color_labels(imgid, color)": [(1, label) for label in labels],
            "meta_data(id, value)": [(1, text) for text in texts],
            "history(imgid, num)": [(1, 0)],
            "history_hash(imgid, basic_hash, auto_hash, current_hash)": [
                (1, b"\0", None, history_hash)
            ],
        },
    )


def build_history(checksum, changed_at=1000):
    return (
        build_bag("darktable:history", "exposure")
        + f"<darktable:history_current_hash>{checksum}</darktable:history_current_hash>"
        + f"<darktable:change_timestamp>{changed_at}</darktable:change_timestamp>"
    )


@pytest.mark.parametrize(
    ("stored", "expected", "saved_field"),
    [
        ({"history_hash": b"\xab"}, "edits", build_history("ab")),
        ({"tags": ["Smith", "John"]}, "tags", build_subject("Smith, John")),
        ({"labels": [2]}, "color labels", build_bag("darktable:colorlabels", "2")),
        ({"flags": 4}, "a rating", "<xmp:Rating>4</xmp:Rating>"),
        ({"texts": ["Ann, Bo"]}, "a title", build_bag("dc:creator", "Ann", "Bo")),
    ],
)
def test_darktable_data_must_be_in_the_sidecar(
    directory, config_directory, stored, expected, saved_field
):
    directory.photo("a.jpg")
    directory.photo("not imported.jpg")
    library = create_darktable_library(config_directory, directory, **stored)
    before = {path: path.read_bytes() for path in library.parent.iterdir()}
    reason = get_skip_reason(directory, "darktable")
    assert f"has {expected}" in reason and "write sidecar files" in reason
    assert get_skip_reason(directory, "darktable", "not imported.jpg") is None
    assert get_skip_reason(directory, "immich") is None
    directory.sidecar("a.jpg.xmp", saved_field)
    assert get_skip_reason(directory, "darktable") is None
    assert {path: path.read_bytes() for path in library.parent.iterdir()} == before


@pytest.mark.parametrize(("saved_at", "is_skipped"), [(1000, True), (2000, False)])
def test_darktable_history_with_other_checksum(directory, config_directory, saved_at, is_skipped):
    directory.photo("a.jpg")
    directory.sidecar("a.jpg.xmp", build_history("cd", saved_at))
    create_darktable_library(config_directory, directory, history_hash=b"\xab")
    assert bool(get_skip_reason(directory, "darktable")) == is_skipped


def test_darktable_must_be_closed_and_its_library_readable(directory, config_directory):
    directory.photo("a.jpg", build_subject("cat"))
    library = create_darktable_library(config_directory, directory, tags=["cat"])
    assert directory.remove("a.jpg", "cat").changes
    directory.undo()
    Path(f"{library}.lock").touch()
    assert "close it" in get_skip_reason(directory, "darktable")
    library.write_bytes(b"corrupt" * 100)
    assert f"Cannot read {library}" in get_skip_reason(directory, "darktable")


@pytest.mark.parametrize("is_configured", [False, True])
def test_digikam_tags_must_be_in_the_file(directory, config_directory, is_configured):
    directory.photo("a.jpg", build_subject("sun"))
    parent = directory.path.parent / "elsewhere" if is_configured else directory.path.parent
    root = (f"volumeid:?path={quote(str(directory.path))}", "/")
    if is_configured:
        (config_directory / "digikamrc").write_text(
            f"[Database Settings]\nDatabase Name={parent}\n"
        )
        root = ("volumeid:?uuid=1234", "/".join(["", *directory.path.parts[1:]]))
    names = ["Animals", "dog", "_Digikam_Internal_Tags_", "Pick Label None", "Unknown"]
    create_database(
        parent / "digikam4.db",
        {
            "AlbumRoots(id, identifier, specificPath)": [(1, *root)],
            "Albums(id, albumRoot, relativePath)": [(1, 1, "/")],
            "Images(id, album, name, status)": [(1, 1, "a.jpg", 1)],
            "Tags(id, pid, name)": zip(range(1, 6), [0, 1, 0, 3, 0], names, strict=True),
            "TagProperties(tagid, property)": [(5, "unknownPerson")],
            "ImageTags(imageid, tagid)": [(1, 2), (1, 4), (1, 5)],
        },
    )
    for embed in (False, True):
        assert "Write Metadata to Files" in get_skip_reason(directory, "digikam", embed=embed)
    directory.sidecar("a.jpg.xmp", build_bag("digiKam:TagsList", "Animals/dog"))
    assert get_skip_reason(directory, "digikam") is None


def create_catalog(path, directory, is_dirty):
    return create_database(
        path,
        {
            "AgLibraryRootFolder(id_local, absolutePath)": [(1, f"{directory.path}/")],
            "AgLibraryFolder(id_local, pathFromRoot, rootFolder)": [(1, "", 1)],
            "AgLibraryFile(id_local, baseName, extension, folder)": [(1, "a", "nef", 1)],
            "Adobe_images(id_local, rootFile, masterImage, captureTime)": [
                (1, 1, None, None),
                (2, 1, 1, None),
            ],
            "Adobe_AdditionalMetadata(image, externalXmpIsDirty)": [(1, is_dirty), (2, 1)],
        },
    )


def test_newest_lightroom_catalog_decides(directory, tmp_path):
    directory.photo("a.nef")
    directory.sidecar("a.xmp", BY_LIGHTROOM)
    old_catalog = create_catalog(tmp_path / "user/Pictures/Lightroom/old.lrcat", directory, 1)
    assert "Save Metadata to Files" in get_skip_reason(directory, "lightroom", "a.nef")
    os.utime(old_catalog, (1e9, 1e9))
    create_catalog(tmp_path / "new.lrcat", directory, 0)
    assert get_skip_reason(directory, "lightroom", "a.nef") is None


@pytest.mark.parametrize(
    ("fields", "is_saved"),
    [
        ({"Version": "7.0"}, False),
        ({"Version": "7.0", "HasSettings": "False", "WhiteBalance": "As Shot"}, False),
        ({"Version": "7.0", "HasSettings": "True"}, True),
    ],
)
def test_camera_raw_fields_of_a_camera_do_not_count_as_saved(directory, fields, is_saved):
    directory.photo("a.jpg", *(f"<crs:{name}>{text}</crs:{name}>" for name, text in fields.items()))
    assert (get_skip_reason(directory, "lightroom", embed=True) is None) == is_saved


def test_undo_is_skipped_if_darktable_has_gained_unsaved_data(directory, config_directory):
    directory.photo("a.jpg")
    directory.sidecar("a.jpg.xmp", build_subject("old"))
    directory.add({"a.jpg": ["sea"]})
    create_darktable_library(config_directory, directory, tags=["sea", "unsaved"])
    (skip,) = directory.undo().skipped
    assert "would lose" in skip.reason and directory.keywords("a.jpg") == ["old", "sea"]
