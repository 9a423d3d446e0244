"""Round-trip properties of the written formats, and fuzz tests of the readers."""

import json
import os
import random
from contextlib import suppress

import openpyxl
import pillow_heif
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from tagkin.errors import InputError
from tagkin.keywords.delimited import join_keywords
from tagkin.keywords.lists import deduplicate_keywords
from tagkin.metadata.tag_files import format_tag_file, parse_tags
from tagkin.sources.registry import read_source
from tagkin.tables.csv_escaping import write_csv
from tagkin.tables.ratings import read_ratings
from tagkin.tables.word_lists import read_vocabulary_file
from tests.sources.builders import (
    RecordingReporter,
    build_xmp_array,
    build_xmp_packet,
    write_file,
    write_jpeg,
)
from tests.sources.test_coco import DOCUMENT
from tests.tables.test_photo_table import EQUIVALENT_TABLES, RECORDS

# Set TAGKIN_FUZZ_ROUNDS for a longer fuzzing run.
FUZZ_ROUNDS = int(os.environ.get("TAGKIN_FUZZ_ROUNDS", "60"))
TOKENS = [*"abé花;,\"'=-@[]|\\ \t\n.", "NA", "photo", "x.jpg", "a b c d"]
keyword_sets = st.lists(st.lists(st.sampled_from(TOKENS), max_size=5).map("".join), max_size=3).map(
    deduplicate_keywords
)
property_settings = settings(max_examples=FUZZ_ROUNDS, suppress_health_check=list(HealthCheck))


@property_settings
@given(st.lists(keyword_sets, min_size=1, max_size=4))
def test_keyword_table_round_trip(tmp_path, rows):
    names = [f"{number}.jpg" for number in range(len(rows))]
    with open(tmp_path / "t.csv", "w", encoding="utf-8", newline="") as file:
        write_csv(file, ["photo", "keywords"], zip(names, map(join_keywords, rows), strict=True))
    lines = (json.dumps({"photo": n, "keywords": row}) for n, row in zip(names, rows, strict=True))
    for path in (tmp_path / "t.csv", write_file(tmp_path / "t.jsonl", "\n".join(lines))):
        assert [photo.keywords for photo in read_source(path).photos] == rows


@property_settings
@given(keyword_sets.filter(bool))
def test_suggestion_table_round_trip(tmp_path, keywords):
    with open(tmp_path / "t.csv", "w", encoding="utf-8", newline="") as file:
        write_csv(file, ["photo", "keyword", "probability"], [("a.jpg", k, 1) for k in keywords])
    assert read_source(tmp_path / "t.csv").photos[0].keywords == keywords


@property_settings
@given(keyword_sets)
def test_tag_file_round_trip(keywords):
    assert tuple(parse_tags(format_tag_file(keywords))) == keywords


def write_sample(path):
    """Write a valid file of the format that `path.name` selects, and return its bytes."""
    data = build_xmp_packet(
        build_xmp_array("dc:subject", "dog", "sea"), build_xmp_array("digiKam:TagsList", "A/dog")
    )
    image, exif = Image.new("RGB", (16, 16)), Image.Exif()
    exif[0x9C9E] = "dog".encode("utf-16-le")
    workbook = openpyxl.Workbook()
    workbook.active.append(["a.jpg", "dog"])
    writers = {
        "a.jpg": lambda: write_jpeg(path, data, iptc=[b"dog"], exif=exif),
        "a.tif": lambda: image.save(path, tiffinfo={700: data}),
        "big.tif": lambda: image.save(path, tiffinfo={700: data}, big_tiff=True),
        "a.avif": lambda: image.save(path, xmp=data),
        "a.heic": lambda: pillow_heif.from_pillow(image).save(path, xmp=data),
        "a.xmp": lambda: write_file(path, data),
        "a.txt": lambda: write_file(path, 'dog, "a, b", sea\n'),
        "plain.csv": lambda: write_file(path, EQUIVALENT_TABLES["title"]),
        "multi-hot.csv": lambda: write_file(path, EQUIVALENT_TABLES["multi-hot"]),
        "lists.csv": lambda: write_file(path, EQUIVALENT_TABLES["lists"]),
        "t.jsonl": lambda: write_file(path, "\n".join(map(json.dumps, RECORDS))),
        "coco.json": lambda: write_file(path, json.dumps(DOCUMENT)),
        "t.xlsx": lambda: workbook.save(path),
        "t.parquet": lambda: pq.write_table(pa.Table.from_pylist(RECORDS), path),
        "ratings.txt": lambda: write_file(path, "a;b;score\ndog;cat;7,5\nsea;sky;2\n"),
        "words.txt": lambda: write_file(path, "A\n\tdog\n\t\t{hound}\n[B]\n\tsea\n"),
    }
    writers[path.name]()
    return path.read_bytes()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        *("a.jpg", "a.tif", "big.tif", "a.avif", "a.heic", "a.xmp", "a.txt", "plain.csv"),
        *("multi-hot.csv", "lists.csv", "t.jsonl", "coco.json", "t.xlsx", "t.parquet"),
        *("ratings.txt", "words.txt"),
    ],
)
def test_corrupt_files_raise_only_input_error(tmp_path, name):
    path, generator = tmp_path / name, random.Random(name)
    valid_data = write_sample(path)
    is_photo_file = name.startswith(("a.", "big."))
    source = write_jpeg(tmp_path / "a.jpg") if name in ("a.xmp", "a.txt") else path
    readers = {"ratings.txt": read_ratings, "words.txt": read_vocabulary_file}
    read = readers.get(
        name, lambda source: read_source(source, reporter=RecordingReporter()).photos[0].keywords
    )
    assert read(source)
    for _ in range(FUZZ_ROUNDS):
        data = bytearray(valid_data)
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(data) + 1)
            replacement = generator.choice(
                [generator.randbytes(1), generator.choice(TOKENS).encode(), b""]
            )
            data[start : start + generator.choice([1, 1, 1, 0, 4, len(data)])] = replacement
        write_file(path, data)
        # A corrupt photo or sidecar must not raise at all, not even InputError.
        with suppress(*() if is_photo_file else (InputError,)):
            read(source)
