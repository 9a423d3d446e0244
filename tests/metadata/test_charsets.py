"""Legacy IPTC text is decoded from evidence, and a guess is neither written nor hidden."""

import pytest

from tagkin import Library
from tagkin.metadata.charsets import detect_charset
from tagkin.sources.registry import read_source
from tests.sinks.builders import build_app13, build_iptc_records, build_resource, read_field
from tests.sources.builders import (
    RecordingReporter,
    build_subject_packet,
    build_xmp_array,
    build_xmp_packet,
    write_file,
    write_jpeg,
)

KEYWORDS, CREATOR, CAPTION = 25, 80, 120
GERMAN_TEXT = "Brücke Bär Vögel Straße Blüte Köln München Gebäude"
TURKISH_TEXT = "ağaç çiçek gökyüzü yağmur düğün ırmak ışık güneş köprü balıkçı"  # noqa: RUF001


def write_iptc_jpeg(path, charset, *records, xmp=None):
    data = write_jpeg(path, xmp).read_bytes()
    block = build_iptc_records(*((number, text.encode(charset)) for number, text in records))
    return write_file(path, data[:2] + build_app13(build_resource(0x404, block)) + data[2:])


def add_keyword(directory, app="digikam", **options):
    table = write_file(directory / "add.csv", "photo,keywords\na.jpg,sea\n")
    with Library.open(directory, app=app) as library:
        return library.apply(library.plan_apply(table=table, **options))


def assert_written(directory, keyword):
    assert read_source(directory).photos[0].confirmed == (keyword,)
    assert not add_keyword(directory).skipped
    assert read_field(directory / "a.jpg.xmp", "dc:subject") == [keyword, "sea"]


@pytest.mark.parametrize(
    ("word", "charset"),
    [
        *(("dağ", "cp1254"), ("kuş", "cp1254"), ("ežeras", "cp1257"), ("šuo", "cp1257")),
        *(("jūra", "cp1257"), ("koń", "cp1250"), ("řeka", "cp1250"), ("kő", "cp1250")),
        *(("château", "cp1252"), ("Tromsø", "cp1252"), ("país", "mac-roman"), ("גשם", "cp1255")),
        *(("채널", "cp949"), ("ΧΡΩΜΑ", "cp1253"), ("кот", "koi8-r")),
    ],
)
def test_one_word_is_right_or_uncertain(word, charset):
    name, is_certain = detect_charset([value := word.encode(charset)])
    assert value.decode(name) == word or not is_certain


@pytest.mark.parametrize("text", ["Blüte", "café", "Köln", "Montréal", "© 2005 John Smith"])
def test_common_latin1_text_is_certain(text):
    assert detect_charset([text.encode("cp1252")]) == ("cp1252", True)


@pytest.mark.parametrize("embed", [False, True])
def test_guess_is_shown_but_not_learned_or_written(tmp_path, embed):
    path = write_iptc_jpeg(tmp_path / "a.jpg", "cp1254", (KEYWORDS, "dağ"), (KEYWORDS, "kar"))
    data, reporter = path.read_bytes(), RecordingReporter()
    (photo,) = read_source(tmp_path, reporter=reporter).photos
    assert (photo.keywords, photo.confirmed) == (("dað", "kar"), ("kar",))
    assert "a.jpg" in reporter.text and "only a guess" in reporter.text
    (skip,) = add_keyword(tmp_path, embed=embed).skipped
    assert "TAGKIN_CHARSET" in skip.reason
    assert path.read_bytes() == data and not list(tmp_path.glob("*.xmp"))


def test_guess_does_not_reach_the_sidecar_of_a_raw_pair(tmp_path):
    write_iptc_jpeg(tmp_path / "a.jpg", "cp1254", (KEYWORDS, "dağ"))
    write_jpeg(tmp_path / "a.nef")
    sidecar = write_file(tmp_path / "a.xmp", build_xmp_packet())
    assert add_keyword(tmp_path).skipped
    assert sidecar.read_bytes() == build_xmp_packet()


def test_environment_variable_overrides_a_cached_guess(tmp_path, monkeypatch):
    write_iptc_jpeg(tmp_path / "a.jpg", "cp1254", (KEYWORDS, "dağ"))
    assert add_keyword(tmp_path).skipped
    monkeypatch.setenv("TAGKIN_CHARSET", "cp1254")
    assert_written(tmp_path, "dağ")


def test_caption_decides(tmp_path):
    write_iptc_jpeg(tmp_path / "a.jpg", "cp1254", (KEYWORDS, "kuş"), (CAPTION, TURKISH_TEXT))
    assert_written(tmp_path, "kuş")
    assert read_field(tmp_path / "a.jpg.xmp", "dc:description") == [TURKISH_TEXT]


def test_xmp_copy_of_another_field_decides(tmp_path):
    packet = build_xmp_packet(build_xmp_array("dc:creator", "Doğan", container="Seq"))
    write_iptc_jpeg(tmp_path / "a.jpg", "cp1254", (KEYWORDS, "dağ"), (CREATOR, "Doğan"), xmp=packet)
    assert_written(tmp_path, "dağ")


@pytest.mark.parametrize("name", ["b.jpg", "b.xmp"])
def test_same_word_in_another_file_decides(tmp_path, name):
    write_iptc_jpeg(tmp_path / "a.jpg", "cp1254", (KEYWORDS, "dağ"))
    write = write_jpeg if name == "b.jpg" else write_file
    write(tmp_path / name, build_subject_packet("Dağ"))
    assert_written(tmp_path, "dağ")


@pytest.mark.parametrize("is_mixed", [False, True])
def test_directory_decides_unless_it_mixes_character_sets(tmp_path, is_mixed):
    write_iptc_jpeg(tmp_path / "a.jpg", "cp1254", (KEYWORDS, "kuş"))
    assert not detect_charset(["kuş".encode("cp1254")]).is_certain
    for index, word in enumerate(TURKISH_TEXT.split()):
        write_iptc_jpeg(tmp_path / f"b{index}.jpg", "cp1254", (KEYWORDS, word))
    if is_mixed:
        write_iptc_jpeg(tmp_path / "c.jpg", "cp1251", (KEYWORDS, "собака"), (KEYWORDS, "пляж"))
        assert add_keyword(tmp_path).skipped
    else:
        assert_written(tmp_path, "kuş")


def test_directory_does_not_decide_a_letter_that_it_lacks(tmp_path):
    write_iptc_jpeg(tmp_path / "a.jpg", "cp1254", (KEYWORDS, "dağ"))
    for index, word in enumerate(GERMAN_TEXT.split()):
        write_iptc_jpeg(tmp_path / f"b{index}.jpg", "cp1252", (KEYWORDS, word))
    assert add_keyword(tmp_path).skipped


@pytest.mark.parametrize("has_xmp_caption", [False, True])
def test_ambiguous_caption_is_not_hidden(tmp_path, has_xmp_caption):
    packet = build_xmp_packet(build_xmp_array("dc:description", "Peak", container="Alt"))
    write_iptc_jpeg(
        tmp_path / "a.jpg", "cp1254", (CAPTION, "dağ"), xmp=packet if has_xmp_caption else None
    )
    skipped = add_keyword(tmp_path).skipped
    if has_xmp_caption:
        assert read_field(tmp_path / "a.jpg.xmp", "dc:description") == ["Peak"]
    else:
        assert "character set is unknown" in skipped[0].reason
        assert not (tmp_path / "a.jpg.xmp").exists()
