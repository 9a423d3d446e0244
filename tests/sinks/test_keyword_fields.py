"""Edits of single keyword fields by other apps, and the completeness of the preview."""

import hashlib
import os
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, IptcImagePlugin

from tagkin import Library
from tagkin.apps.profiles import APP_NAMES, get_app_profile
from tagkin.cli.changes import print_changes
from tagkin.metadata.shots import find_shot
from tagkin.sinks.results import Request
from tagkin.sinks.sidecars.drafts import read_document
from tagkin.sinks.sidecars.file_replacement import replace_file
from tagkin.sinks.sidecars.planner import ShotPlanner
from tests.sinks.builders import (
    BY_LIGHTROOM,
    PhotoDirectory,
    build_app13,
    build_bag,
    build_iptc_records,
    build_packet,
    build_resource,
    build_subject,
    read_field,
)

SUBJECT, HIERARCHY, TAGS = "dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList"
CATALOG_SETS, IPTC = "mediapro:CatalogSets", "IPTC:Keywords"


def rewrite_field(path, name, values):
    """Replace one field as another app would; None deletes it. A photo keeps its size."""
    old = path.read_bytes()
    pattern = rf"(<{name}\b[^>]*>).*?(</{name}>)".encode()
    items = "".join(f"<rdf:li>{value}</rdf:li>" for value in values or ())
    field = b"" if values is None else rf"\1<rdf:Bag>{items}</rdf:Bag>\2".encode()
    new, count = re.subn(pattern, field, old, flags=re.DOTALL)
    assert count == 1
    if path.suffix != ".xmp":
        assert len(new) <= len(old)
        new = new.replace(b"</x:xmpmeta>", b"</x:xmpmeta>" + b" " * (len(old) - len(new)))
    path.write_bytes(new)


def edit_in_immich(path, *keywords):
    rewrite_field(path, TAGS, [keyword.replace("|", "/") for keyword in keywords] or [""])


def edit_in_darktable(path, *keywords):
    """Like Lightroom, it deletes its fields with the last keyword."""
    rewrite_field(path, SUBJECT, [level for word in keywords for level in word.split("|")] or None)
    rewrite_field(path, HIERARCHY, keywords or None)


def read_keywords(directory, app):
    (photo,) = Library.open(directory.path, app=app).keywords().photos
    return sorted(photo.keywords)


def build_all_fields(*keywords):
    return [build_bag(name, *keywords) for name in (SUBJECT, HIERARCHY, TAGS)]


@pytest.mark.parametrize("edit", [edit_in_immich, edit_in_darktable])
@pytest.mark.parametrize(
    "expected", [[], ["sun"], ["Animals|cat"], ["Toys|cat", "new"], ["Sky|sun", "cat"]]
)
def test_single_field_edit_holds_for_every_app_and_the_next_write(directory, edit, expected):
    directory.photo("a.jpg")
    directory.add({"a.jpg": ["Animals|cat", "sun"]})
    sidecar = directory / "a.jpg.xmp"
    edit(sidecar, *expected)
    for app in APP_NAMES:
        assert read_keywords(directory, app) == expected

    directory.add({"a.jpg": ["sea"]})
    assert sorted(read_field(sidecar, HIERARCHY)) == sorted([*expected, "sea"])
    tags = [tag.replace("/", "|") for tag in read_field(sidecar, TAGS) if tag]
    assert sorted(tags) == directory.keywords("a.jpg") == sorted([*expected, "sea"])


def test_edits_of_two_apps_are_merged(directory):
    directory.photo("a.jpg")
    directory.add({"a.jpg": ["cat", "dog", "sun"]})
    edit_in_immich(directory / "a.jpg.xmp", "dog", "sun", "x")
    edit_in_darktable(directory / "a.jpg.xmp", "cat", "sun", "y")
    assert read_keywords(directory, "immich") == ["sun", "x", "y"]


def test_flat_keywords_missing_from_hierarchy_and_dropped_tags_list_are_no_removal(directory):
    directory.photo("a.jpg")
    directory.add({"a.jpg": ["Animals|cat", "sun"]})
    rewrite_field(directory / "a.jpg.xmp", HIERARCHY, ["Animals|cat"])
    rewrite_field(directory / "a.jpg.xmp", TAGS, None)
    assert directory.keywords("a.jpg") == ["Animals|cat", "sun"]


@pytest.mark.parametrize(
    ("app", "edit"), [("immich", edit_in_immich), ("darktable", edit_in_darktable)]
)
def test_library_app_decides_without_checksums(directory, app, edit):
    directory.photo("a.jpg")
    sidecar = directory.sidecar("a.jpg.xmp", *build_all_fields("cat", "dog"))
    edit(sidecar, "dog")
    assert read_keywords(directory, "photoprism") == ["cat", "dog"]
    assert read_keywords(directory, app) == ["dog"]
    (change,) = directory.add({"a.jpg": ["sea"]}, app).changes
    assert b"cat" not in sidecar.read_bytes()
    assert {value for _, value in change.dropped} == {"cat"}


def test_toolkit_decides_unless_library_app_reads_the_other_field(directory):
    directory.photo("a.jpg")
    sidecar = directory / "a.jpg.xmp"
    packet = build_packet(BY_LIGHTROOM, *build_all_fields("cat", "dog"))
    sidecar.write_bytes(packet.replace(b"<x:xmpmeta", b'<x:xmpmeta x:xmptk="Adobe XMP Core 7.0"'))
    edit_in_darktable(sidecar, "dog")
    assert read_keywords(directory, None) == ["dog"]
    assert read_keywords(directory, "digikam") == ["cat", "dog"]


def test_sidecar_does_not_hide_later_embedded_edit(directory):
    photo = directory.photo("a.jpg", BY_LIGHTROOM, *build_all_fields("cat", "dog"))
    sidecar = directory.sidecar("a.jpg.xmp", *build_all_fields("cat", "dog"))
    os.utime(sidecar, (1e9, 1e9))
    edit_in_darktable(photo, "dog")
    assert read_keywords(directory, "lightroom") == ["dog"]
    directory.add({"a.jpg": ["sea", "sun"]}, "lightroom", embed=True)
    assert read_field(sidecar, SUBJECT) == read_field(photo, TAGS) == ["dog", "sea", "sun"]

    edit_in_darktable(photo, "sun")
    os.utime(photo, (1e9, 1e9))  # The checksums identify the edit without the time.
    assert read_keywords(directory, "digikam") == ["sun"]
    directory.add({"a.jpg": ["sky"]}, "digikam")
    assert directory.keywords("a.jpg") == ["sky", "sun"]


@pytest.mark.parametrize("edited_name", ["a.xmp", "a.jpg.xmp"])
def test_edit_of_one_sidecar_reaches_the_other_and_the_photo(directory, edited_name):
    paths = [directory.photo("a.jpg"), directory.sidecar("a.xmp"), directory.sidecar("a.jpg.xmp")]
    directory.add({"a.jpg": ["cat", "dog"]}, "digikam", embed=True)
    edit_in_darktable(directory / edited_name, "dog")
    for app in APP_NAMES:
        assert read_keywords(directory, app) == ["dog"]
    directory.add({"a.jpg": ["sea"]}, "digikam", embed=True)
    assert [read_field(path, TAGS) for path in paths] == [["dog", "sea"]] * 3


def test_removing_a_path_keeps_its_assigned_parent(directory):
    records = build_iptc_records((25, b"Wedding"))
    photo = directory.photo("a.jpg", extra=build_app13(build_resource(0x404, records)))
    directory.add({"a.jpg": ["Wedding|Cake"]}, embed=True)
    directory.add({"a.jpg": ["sun"]}, embed=True)
    (change,) = directory.remove("a.jpg", "Wedding|Cake", embed=True).changes
    assert read_field(photo, SUBJECT) == ["Wedding", "sun"]
    assert records in photo.read_bytes() and not change.dropped


def test_preview_prints_copied_and_dropped_values(directory, capsys):
    directory.photo("a.jpg")
    hierarchy = build_bag(HIERARCHY, "Animals|dog", "B/W")
    directory.sidecar("a.jpg.xmp", build_subject("B/W", "Animals", "dog"), hierarchy)
    changes = directory.remove("a.jpg", "Animals|dog", "immich").changes
    capsys.readouterr()
    print_changes(changes, str(directory.path))
    assert capsys.readouterr().out.splitlines() == [
        "a.jpg.xmp",
        "  - Animals|dog",
        "  ~ also writes to digiKam:TagsList: B/W",
        "  ~ also removes from dc:subject: Animals",
        "  ! Immich will cut 'B/W' at the '/'",
    ]


def create_drafts(photo, request, app="darktable", embed=False, previews=None):
    planner = ShotPlanner(str(photo.parent), get_app_profile(app), embed)
    skipped = []
    return planner.create_drafts(find_shot(str(photo)), set(), request, skipped, previews), skipped


@pytest.mark.parametrize("xmp_keyword", ["cat", "dog"], ids=["xmp-and-iptc", "iptc-only"])
def test_keyword_hidden_by_sidecar_is_removed_or_reported(directory, xmp_keyword):
    iptc = build_app13(build_resource(0x404, build_iptc_records((25, b"cat"))))
    photo = directory.photo("a.jpg", BY_LIGHTROOM, build_subject(xmp_keyword), extra=iptc)
    directory.sidecar("a.jpg.xmp", build_subject("dog"))
    request = Request(remove=("cat",))
    drafts, (skip,) = create_drafts(photo, request, "lightroom")
    assert not drafts and "--embed" in skip.reason
    (draft,), _ = create_drafts(photo, request, embed=True)
    write_draft(draft)
    assert draft.change.removed == ("cat",) and b"cat" not in photo.read_bytes().split(b"<x:")[0]
    assert "cat" not in read_field(photo, SUBJECT)


def test_keyword_added_after_the_preview_is_not_copied(directory):
    photo = directory.photo("a.jpg")
    request = Request(add=("dog",))
    (preview,), _ = create_drafts(photo, request)
    sidecar = directory.sidecar("a.jpg.xmp", build_subject("theirs"))
    (draft,), _ = create_drafts(photo, request, previews={str(sidecar): preview.change})
    write_draft(draft)
    assert draft.change == preview.change
    assert read_field(sidecar, SUBJECT) == ["theirs", "dog"]
    assert read_field(sidecar, HIERARCHY) is None
    assert directory.keywords("a.jpg") == ["dog", "theirs"]


def write_draft(draft):
    change = draft.change
    with replace_file(change.file, draft.revision, draft.splices, photo=change.photo):
        pass


def read_all_fields(path):
    """Return every `(field, value)` of a file, without tagkin's readers."""
    values = set()
    if path.exists() and b"<x:xmpmeta" in path.read_bytes():
        for name in (SUBJECT, HIERARCHY, TAGS, CATALOG_SETS):
            values |= {(name, value) for value in read_field(path, name) or () if value}
    if path.suffix == ".jpg":
        with Image.open(path) as image:
            found = (IptcImagePlugin.getiptcinfo(image) or {}).get((2, 25), [])
        values |= {(IPTC, text.decode()) for text in (found if type(found) is list else [found])}
    return values


def list_field_forms(keywords):
    return {
        form
        for keyword in keywords
        for form in [
            *((name, keyword) for name in (SUBJECT, HIERARCHY, TAGS, CATALOG_SETS, IPTC)),
            (SUBJECT, keyword.rpartition("|")[2]),
            (TAGS, keyword.replace("|", "/")),
        ]
    }


_KEYWORDS = ["Wedding", "Wedding|Cake", "Cake", "B/W", "B|W", "Toys|Cake", "sun"]
_values = st.lists(st.sampled_from(_KEYWORDS), max_size=3, unique=True).map(tuple)
_fields = st.dictionaries(st.sampled_from([SUBJECT, HIERARCHY, TAGS, CATALOG_SETS]), _values)
_steps = st.tuples(
    st.builds(Request, add=_values, suggest=_values, remove=_values),
    st.sampled_from(APP_NAMES),
    st.booleans(),
    st.none() | st.tuples(st.sampled_from([SUBJECT, HIERARCHY, TAGS]), _values),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(_fields, st.none() | _fields, _values, st.lists(_steps, min_size=1, max_size=4))
def test_preview_lists_every_change_in_every_field(embedded, in_sidecar, iptc, steps):
    def build_fields(fields):
        return [BY_LIGHTROOM, *(build_bag(name, *values) for name, values in fields.items())]

    with tempfile.TemporaryDirectory() as parent:
        directory = PhotoDirectory(Path(parent, "photos"))
        records = build_iptc_records((120, b"Caption"), *((25, text.encode()) for text in iptc))
        digest = build_resource(0x425, hashlib.md5(records).digest())
        extra = build_app13(build_resource(0x404, records), digest)
        photo = directory.photo("a.jpg", *build_fields(embedded), extra=extra)
        sidecar = directory / "a.jpg.xmp"
        if in_sidecar is not None:
            directory.sidecar(sidecar.name, *build_fields(in_sidecar))
        for request, app, embed, outside_edit in steps:
            if outside_edit and sidecar.exists() and read_field(sidecar, outside_edit[0]):
                rewrite_field(sidecar, *outside_edit)
            for draft in create_drafts(photo, request, app, embed)[0]:
                change, path = draft.change, Path(draft.change.file)
                before = read_all_fields(path)
                write_draft(draft)
                after = read_all_fields(path)
                gained, lost = after - before, before - after
                assert gained - list_field_forms(change.added) <= set(change.copied) <= gained
                assert lost - list_field_forms(change.removed) <= set(change.dropped) <= lost
                metadata = read_document(str(photo), change.file, app).metadata
                assert not metadata.stale and not metadata.is_edited
