import os
import stat
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tagkin.keywords import fold_keyword
from tagkin.metadata.xmp_metadata import read_metadata
from tagkin.sinks.results import Request
from tagkin.sinks.sidecars.initial_content import create_empty_xmp
from tagkin.sinks.sidecars.keyword_edit import apply_edit, compute_edit
from tests.sinks.builders import (
    BY_LIGHTROOM,
    build_app13,
    build_bag,
    build_iptc_records,
    build_packet,
    build_resource,
    build_subject,
    read_field,
)

requires_posix = pytest.mark.skipif(
    sys.platform == "win32", reason="needs POSIX links and permissions"
)


@pytest.mark.parametrize("app", ["digikam", "darktable", "immich", "photoprism"])
def test_keywords_are_written_to_three_fields_and_photo_is_unchanged(directory, app):
    photo = directory.photo("a.jpg", build_subject("Smith, John", "007"))
    before = photo.read_bytes(), photo.stat().st_mtime_ns
    directory.add({"a.jpg": ["Music|AC/DC", "<b>&花"]}, app)

    sidecar = directory / "a.jpg.xmp"
    assert read_field(sidecar, "dc:subject") == ["Smith, John", "007", "AC/DC", "<b>&花"]
    assert read_field(sidecar, "lr:hierarchicalSubject")[:3] == [
        "Smith, John",
        "007",
        "Music|AC/DC",
    ]
    assert read_field(sidecar, "digiKam:TagsList") == [
        "Smith, John",
        "007",
        "Music/AC/DC",
        "<b>&花",
    ]
    assert directory.keywords("a.jpg") == ["007", "<b>&花", "Music|AC/DC", "Smith, John"]
    assert (photo.read_bytes(), photo.stat().st_mtime_ns) == before


def test_second_apply_ignores_case_and_normalization(directory):
    directory.photo("a.jpg")
    directory.add({"a.jpg": ["Animals|Cão"]})
    written = directory.contents()
    assert not directory.add({"a.jpg": ["animals|ca\u0303o", "CÃO"]}).changes
    assert directory.contents() == written


def test_other_sidecar_content_is_preserved(directory):
    foreign = [
        '<darktable:history><rdf:Seq><rdf:li darktable:num="1"/></rdf:Seq></darktable:history>',
        '<odd:thing xmlns:odd="urn:odd"><![CDATA[a<b]]></odd:thing>',
        "<!-- a comment -->",
        '<xmp:Layer rdf:parseType="Resource">' + build_subject("not the photo's") + "</xmp:Layer>",
    ]
    directory.photo("a.jpg")
    sidecar = directory.sidecar(
        "a.jpg.xmp", *foreign, build_bag("lr:hierarchicalSubject", "darktable|format")
    )
    directory.add({"a.jpg": ["dog"]})
    assert all(part.encode() in sidecar.read_bytes() for part in foreign)
    assert read_field(sidecar, "lr:hierarchicalSubject") == ["darktable|format", "dog"]


@pytest.mark.parametrize(
    "data",
    [
        build_packet(build_subject("old")).decode().encode("utf-16"),
        build_packet(build_subject("old")).replace(b"xmlns:dc", b"xmlns:d").replace(b"dc:", b"d:"),
        build_packet(build_subject("old")).replace(b"rdf:Bag", b"rdf:Seq"),
        build_packet("<dc:subject>old</dc:subject>"),
        build_packet().replace(b'about=""', b'about="" dc:subject="old"'),
        build_packet("</rdf:Description><rdf:Description>", build_subject("old")),
    ],
    ids=["utf-16", "prefix", "seq", "text", "attribute", "second-description"],
)
def test_alternative_serializations_are_merged(directory, data):
    directory.photo("a.jpg")
    (directory / "a.jpg.xmp").write_bytes(data)
    directory.add({"a.jpg": ["new"]})
    assert read_field(directory / "a.jpg.xmp", "dc:subject") == ["old", "new"]


@pytest.mark.parametrize("name", ["a.jpg.xmp", "a.xmp"])
@pytest.mark.parametrize(
    "data", [build_packet()[:-9], b"<html/>", b'<!DOCTYPE x [<!ENTITY e "boom">]>' + build_packet()]
)
def test_unparsable_sidecar_is_not_modified_or_overridden(directory, name, data):
    directory.photo("a.jpg")
    directory.photo("b.jpg")
    (directory / name).write_bytes(data)
    before = directory.contents()
    outcome = directory.add({"a.jpg": ["dog"], "b.jpg": ["dog"]})
    assert [name in skip.path + skip.reason for skip in outcome.skipped] == [True]
    assert directory.contents() == {**before, "b.jpg.xmp": (directory / "b.jpg.xmp").read_bytes()}


def test_new_sidecar_copies_existing_metadata(directory):
    exif = Image.Exif()
    exif[0x8298] = "Ann Lee"
    records = build_iptc_records((25, b"Bl\xfcte"), (55, b"20200102"), (120, b"Rh\xf4ne"))
    directory.photo(
        "a.jpg",
        "<xmp:Rating>2</xmp:Rating><xmp:Label>Red</xmp:Label>",
        "<darktable:history_end>3</darktable:history_end>",
        exif=exif,
        extra=build_app13(build_resource(0x404, records)),
    )
    directory.sidecar("a.xmp", "<xmp:Rating>5</xmp:Rating>")
    directory.add({"a.jpg": ["dog"]})

    sidecar = directory / "a.jpg.xmp"
    assert read_field(sidecar, "dc:subject") == ["Blüte", "dog"]
    assert read_field(sidecar, "dc:description") == ["Rhône"]
    assert read_field(sidecar, "dc:rights") == ["Ann Lee"]
    text = sidecar.read_text("utf-8")
    assert ">Red<" in text and ">5<" in text and ">2<" not in text
    # The first would develop the picture twice; the second would replace the time of capture.
    assert "darktable" not in text and "2020" not in text


def test_rebound_prefix_does_not_affect_other_photos(directory):
    odd = '<dc:format xmlns:dc="http://example.org/not-dublin-core/">x</dc:format>'
    directory.photo("a.jpg", odd)
    directory.photo(
        "b.jpg", extra=build_app13(build_resource(0x404, build_iptc_records((120, b"Harbor"))))
    )
    directory.add({"a.jpg": ["dog"], "b.jpg": ["dog"]})
    assert read_field(directory / "b.jpg.xmp", "dc:description") == ["Harbor"]


def test_sidecar_without_keywords_inherits_embedded_keywords(directory):
    directory.photo("a.jpg", build_subject("old"))
    directory.sidecar("a.jpg.xmp", "<xmp:Rating>5</xmp:Rating>")
    directory.add({"a.jpg": ["new"]})
    assert directory.keywords("a.jpg") == ["new", "old"]


@pytest.mark.parametrize("app", ["darktable", "immich", "photoprism"])
def test_photos_with_same_stem_get_separate_sidecars(directory, app):
    directory.photo("a.jpg")
    directory.photo("a.png")
    shared = directory.sidecar("a.xmp", build_subject("old"))
    directory.add({"a.jpg": ["dog"], "a.png": ["cat"]}, app)
    assert (directory.keywords("a.jpg"), directory.keywords("a.png")) == (
        ["dog", "old"],
        ["cat", "old"],
    )
    assert shared.read_bytes() == build_packet(build_subject("old"))


def test_digikam_skips_shared_short_sidecar(directory):
    for name in ("a.jpg", "b.jpg", "b.png"):
        directory.photo(name)
    own, shared = directory.sidecar("a.xmp"), directory.sidecar("b.xmp")
    outcome = directory.add({"a.jpg": ["dog"], "b.jpg": ["dog"]}, "digikam")
    assert read_field(own, "digiKam:TagsList") == ["dog"]
    assert [skip.path for skip in outcome.skipped] == [str(shared)]
    assert not (directory / "b.jpg.xmp").exists()


def test_immich_reuses_existing_short_sidecar(directory):
    directory.photo("a.jpg")
    sidecar = directory.sidecar("a.xmp", build_subject("old"))
    assert [c.file for c in directory.add({"a.jpg": ["new"]}, "immich").changes] == [str(sidecar)]


def test_raw_jpeg_pair_is_updated_together(directory):
    directory.photo("a.jpg", build_subject("old"))
    directory.photo("a.nef", build_subject("old"))
    directory.add({"a.nef": ["dog"]})
    assert read_field(directory / "a.jpg.xmp", "dc:subject") == ["old", "dog"]
    assert read_field(directory / "a.nef.xmp", "dc:subject") == ["old", "dog"]
    directory.remove("a.jpg", "old")
    assert directory.keywords("a.jpg") == ["dog"]


def test_lightroom_writes_only_saved_raw_sidecars(directory):
    for name in ("saved.nef", "saved.jpg", "unsaved.nef", "foreign.nef", "c.jpg", "d.webp"):
        directory.photo(name)
    directory.sidecar("saved.xmp", "<crs:Exposure2012>+0.5</crs:Exposure2012>")
    directory.sidecar("foreign.xmp", build_subject("old"))
    before = directory.contents()
    names = ("saved.nef", "unsaved.nef", "foreign.nef", "c.jpg", "d.webp")
    outcome = directory.add(dict.fromkeys(names, ("dog",)), "lightroom")

    assert [name for name, data in directory.contents().items() if before.get(name) != data] == [
        "saved.xmp"
    ]
    reasons = {os.path.basename(skip.path): skip.reason for skip in outcome.skipped}
    assert reasons.keys() == {"unsaved.xmp", "foreign.xmp", "c.jpg", "d.webp"}
    assert "--embed" in reasons["c.jpg"] and "Save Metadata" in reasons["unsaved.xmp"]


def test_removed_path_is_deleted_from_every_field(directory):
    tree = '<Categories><Category Assigned="0">Animals<Category Assigned="1">dog</Category></Category></Categories>'  # noqa: E501
    directory.photo("a.jpg", build_subject("dog"))
    sidecar = directory.sidecar(
        "a.jpg.xmp",
        build_subject("Animals", "dog"),
        build_bag("lr:hierarchicalSubject", "Animals|dog"),
        build_bag("mediapro:CatalogSets", "animals|Dog"),
        build_bag("digiKam:TagsList", "Animals/dog"),
        f"<acdsee:categories>{tree.replace('<', '&lt;')}</acdsee:categories>",
    )
    (change,) = directory.remove("a.jpg", "Animals|dog").changes
    assert "dog" not in sidecar.read_text().lower() and "Animals" not in sidecar.read_text()
    assert directory.keywords("a.jpg") == []
    assert "still holds" in change.warning


def test_removal_preserves_other_keywords_and_explicit_parents(directory):
    directory.photo("a.jpg")
    paths = build_bag("lr:hierarchicalSubject", "Animals", "Animals|dog", "Toys|dog")
    sidecar = directory.sidecar("a.jpg.xmp", build_subject("Animals", "Toys", "dog"), paths)
    directory.remove("a.jpg", "Animals|dog")
    assert directory.keywords("a.jpg") == ["Animals", "Toys|dog"]
    assert {"Toys", "dog"} <= set(read_field(sidecar, "dc:subject"))


def test_tag_file_with_removed_keyword_is_reported(directory):
    directory.photo("a.jpg")
    (directory / "a.txt").write_text("dog, cat\n")
    assert [skip.path for skip in directory.remove("a.jpg", "dog").skipped] == [
        str(directory / "a.txt")
    ]


def test_preview_warns_of_app_separator(directory):
    directory.photo("a.jpg")
    apps = ("darktable", "immich", "photoprism")
    warnings = [directory.plan({"a.jpg": ["a, b", "c/d"]}, app).changes[0].warning for app in apps]
    assert "'a, b'" in warnings[0] and "'c/d'" in warnings[1] and not warnings[2]


def test_photoprism_sidecar_size_limit(directory):
    directory.photo("a.jpg")
    directory.sidecar("a.jpg.xmp", f"<crs:Table>{'0' * 2**20}</crs:Table>", BY_LIGHTROOM)
    assert "1 MiB" in directory.plan({"a.jpg": ["dog"]}, "photoprism").skipped[0].reason
    assert directory.plan({"a.jpg": ["dog"]}, "immich").changes


@requires_posix
def test_permissions_are_preserved_and_respected(directory):
    for name in ("private.jpg", "group.jpg", "locked.jpg"):
        directory.photo(name).chmod(0o400)
    directory.sidecar("group.jpg.xmp").chmod(0o664)
    directory.sidecar("locked.jpg.xmp").chmod(0o444)
    outcome = directory.add(dict.fromkeys(["private.jpg", "group.jpg", "locked.jpg"], ("dog",)))
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in directory.path.glob("*.xmp")}
    assert modes == {"private.jpg.xmp": 0o600, "group.jpg.xmp": 0o664, "locked.jpg.xmp": 0o444}
    assert "read-only" in outcome.skipped[0].reason and directory.keywords("locked.jpg") == []


@requires_posix
def test_symlinks_are_followed_only_to_unshared_files_in_directory(directory, tmp_path):
    (directory / "store").mkdir()
    (tmp_path / "outside.xmp").write_bytes(build_packet())
    links = {
        "a": directory.sidecar("store/a.xmp"),
        "b": tmp_path / "outside.xmp",
        "c": directory / "store/absent.xmp",
        "d": directory.sidecar("store/d.xmp"),
        "e": directory / "store/d.xmp",
    }
    for stem, target in links.items():
        directory.photo(f"{stem}.jpg")
        (directory / f"{stem}.jpg.xmp").symlink_to(target)
    outcome = directory.add({f"{stem}.jpg": [f"word {stem}"] for stem in links})
    assert len(outcome.changes) == 1 and len(outcome.skipped) == 4
    assert (directory / "a.jpg.xmp").is_symlink() and read_field(links["a"], "dc:subject") == [
        "word a"
    ]
    assert links["b"].read_bytes() == links["d"].read_bytes() == build_packet()
    assert not links["c"].exists()


def test_edit_between_preview_and_write_is_preserved(directory):
    directory.photo("a.jpg")
    plan = directory.plan({"a.jpg": ["dog"]})
    directory.sidecar("a.jpg.xmp", build_subject("theirs"))
    directory.library.apply(plan)
    assert directory.keywords("a.jpg") == ["dog", "theirs"]


def test_change_missing_from_preview_is_skipped(directory):
    directory.photo("a.jpg", build_subject("cat"))
    plan = directory.plan({"a.jpg": ["cat", "dog"]})
    directory.sidecar("a.jpg.xmp", build_subject())
    assert "changed" in directory.library.apply(plan).skipped[0].reason
    assert directory.keywords("a.jpg") == []


_keywords = st.lists(st.sampled_from(["a", "B", "b", "c d", "é", "1.10"]), min_size=1, max_size=3)
_lists = st.lists(_keywords.map("|".join), max_size=3).map(tuple)


@given(st.lists(st.builds(Request, add=_lists, suggest=_lists, remove=_lists), max_size=5))
def test_request_sequence_round_trips_and_preserves_other_keywords(requests):
    root = create_empty_xmp()
    for request in requests:
        before = read_metadata(root)
        apply_edit(root, compute_edit(request, before))
        after = read_metadata(root)
        found = set(map(fold_keyword, after.keywords))
        covered = found | {level for keyword in found for level in keyword.split("|")}
        requested, rejected = (
            set(map(fold_keyword, request.add + request.suggest)),
            {*map(fold_keyword, request.remove)},
        )
        assert requested | (set(map(fold_keyword, before.keywords)) - rejected) <= covered
        assert found.isdisjoint((rejected - requested) & set(map(fold_keyword, before.keywords)))
        assert set(map(fold_keyword, after.unconfirmed)).isdisjoint(map(fold_keyword, request.add))
        assert not compute_edit(Request(add=request.add), after)


def test_sidecar_with_different_case_is_written_only_if_apps_find_it(directory):
    directory.photo("Caf\u00e9.nef")
    sidecar = directory.sidecar("CAFE\u0301.NEF.XMP", build_subject("old"))
    assert directory.keywords("Caf\u00e9.nef") == ["old"]
    outcome = directory.add({"Caf\u00e9.nef": ["new"]})
    (entry,) = outcome.changes or outcome.skipped
    if (directory / "Caf\u00e9.nef.xmp").exists():  # As on macOS.
        assert entry.file == str(sidecar)
    else:
        assert "look for Caf\u00e9.nef.xmp" in entry.reason


def test_raw_sidecar_does_not_apply_to_exported_jpeg(directory):
    directory.photo("a.nef")
    directory.photo("a.nef.jpg", build_subject("own"))
    directory.add({"a.nef": ["dog"]})
    assert (directory.keywords("a.nef"), directory.keywords("a.nef.jpg")) == (["dog"], ["own"])


def test_truncated_photo_gives_a_warning(directory):
    photo = directory.photo("a.jpg", build_subject("old"))
    photo.write_bytes(photo.read_bytes()[:60])
    (change,) = directory.add({"a.jpg": ["dog"]}).changes
    assert "cannot be read" in change.warning


def test_legacy_encoded_text_is_copied_or_reported(directory):
    exif = Image.Exif()
    exif[0x8298] = "© Jörg".encode("cp1252")
    photo = directory.photo("a.jpg", exif=exif)
    records = build_iptc_records((25, b"old\0"), (120, "“Köln” for 5 €".encode("cp1252")))
    data = photo.read_bytes()
    photo.write_bytes(data[:2] + build_app13(build_resource(0x404, records)) + data[2:])
    (change,) = directory.add({"a.jpg": ["dog"]}).changes
    assert read_field(directory / "a.jpg.xmp", "dc:subject") == ["old", "dog"]
    assert read_field(directory / "a.jpg.xmp", "dc:description") == ["“Köln” for 5 €"]
    assert "Copyright" in change.warning
