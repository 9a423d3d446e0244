import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from sklearn.datasets import load_digits

from tagkin import Library
from tagkin.concepts.audit import duplicates
from tagkin.features.thumbnail import ThumbnailExtractor, unpack_thumbnails

EDITS = {
    "reencoded": lambda image: image,
    "resized": lambda image: image.resize((80, 60)),
    "cropped": lambda image: image.crop((14, 3, 154, 108)),
    "square": lambda image: image.crop((20, 0, 140, 120)),
    "mirrored": ImageOps.mirror,
    "gray": lambda image: image.convert("L").convert("RGB"),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.7),
}


def create_texture(seed):
    """Return noise at three scales, whose spectrum resembles a photo's."""
    rng = np.random.default_rng(seed)
    layers = [
        Image.fromarray(rng.integers(256, size=(3 * n, 4 * n, 3), dtype=np.uint8))
        for n in (1, 3, 8)
    ]
    pixels = [np.asarray(layer.resize((160, 120), Image.Resampling.BICUBIC)) for layer in layers]
    return Image.fromarray(np.average(pixels, axis=0, weights=(4, 2, 1)).astype(np.uint8))


def save_image(image, path, quality=95):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=quality)
    return path


def list_name_pairs(findings):
    return sorted((Path(finding.photo).stem, Path(finding.other).stem) for finding in findings)


def test_edited_copies_are_found_without_keywords_or_an_encoder(tmp_path, cli):
    for seed in range(40):
        save_image(create_texture(seed), tmp_path / f"{seed}.png")
    for seed, (name, edit) in enumerate(EDITS.items()):
        save_image(edit(create_texture(seed)), tmp_path / f"{name}.jpg", quality=50)
    for color in ("white", "black", "red"):
        save_image(Image.new("RGB", (64, 64), color), tmp_path / f"{color}.png")
    records = map(json.loads, cli("audit", tmp_path, "--format", "jsonl").out.splitlines())
    assert {(r["kind"], Path(r["photo"]).stem, Path(r["other"]).stem) for r in records} == {
        ("duplicate", name, str(seed)) for seed, name in enumerate(EDITS)
    }


def test_a_group_of_copies_keeps_exactly_its_largest_file(tmp_path):
    original = save_image(create_texture(0), tmp_path / "original.png")
    for index in range(4):
        save_image(create_texture(0), tmp_path / f"near-{index}.jpg", quality=50 + index)
        shutil.copy(original, tmp_path / f"same-{index}.png")
    findings = Library.open(tmp_path).audit().duplicates
    assert sorted(Path(f.photo) for f in findings) == sorted(set(tmp_path.iterdir()) - {original})
    assert all(f.exact == (f.score == 1) == ("same-" in Path(f.photo).name) for f in findings)


def test_conflicts_and_leaks_between_split_directories(tmp_path):
    seeds = {
        "train/cat/a.png": 0,
        "train/dog/conflict.jpg": 0,
        "train/dog/leak.png": 1,
        "test/dog/b.jpg": 1,
        "train/cat/c.png": 2,
        "train/cat/copy.jpg": 2,
    }
    for name, seed in seeds.items():
        save_image(create_texture(seed), tmp_path / name)
    findings = Library.open(tmp_path, features="glcm", folder_names=True).audit().duplicates
    assert [(*list_name_pairs([f])[0], f.leak, f.conflict) for f in findings] == [
        ("leak", "b", True, False),
        ("conflict", "a", False, True),
        ("copy", "c", False, False),
    ]


def test_leaks_into_a_test_source_name_the_training_photo(tmp_path, cli):
    for name, seed in {"a/1": 1, "a/2": 2, "a/3": 3, "b/x": 1, "b/z": 9, "b/zz": 9}.items():
        save_image(create_texture(seed), tmp_path / f"{name}.png")
    save_image(EDITS["cropped"](create_texture(2)), tmp_path / "b/y.jpg")
    findings = Library.open(tmp_path / "a").audit(test=tmp_path / "b").duplicates
    assert list_name_pairs(findings) == [("1", "x"), ("2", "y")]
    rows = cli("audit", tmp_path / "a", "--test", tmp_path / "b", "--format", "csv").out
    assert rows.count(",leak,") == 2
    assert cli("audit", tmp_path / "a", "--test", tmp_path / "b", "--no-duplicates").status == 2


@pytest.mark.parametrize("is_partitioned", [False, True])
def test_partitioned_search_finds_the_same_copies(is_partitioned, monkeypatch):
    if is_partitioned:
        monkeypatch.setattr(duplicates, "_EXHAUSTIVE_SEARCH_LIMIT", 0)
        monkeypatch.setattr(duplicates, "_CELL_SIZE", 512)
    images = list(map(create_texture, range(200)))
    images += map(EDITS["cropped"], images[:20])
    vectors = ThumbnailExtractor().extract_features(images)
    pairs = duplicates.find_near_duplicates(lambda rows: unpack_thumbnails(vectors[rows]), 220)
    actual = sorted(map(sorted, zip(pairs.first, pairs.second, strict=True)))
    assert actual == [[index, 200 + index] for index in range(20)]


def test_distinct_handwritten_digits_are_not_duplicates():
    images = [Image.fromarray((15 * x).astype(np.uint8)) for x in load_digits().images[:300]]
    vectors = ThumbnailExtractor().extract_features([image.convert("RGB") for image in images])
    pairs = duplicates.find_near_duplicates(lambda rows: unpack_thumbnails(vectors[rows]), 300)
    assert len(pairs.first) == 0


def test_thumbnail_packing_is_lossless():
    pixels = np.random.default_rng(0).integers(256, size=(48, 48), dtype=np.uint8)
    vectors = ThumbnailExtractor().extract_features([Image.fromarray(pixels).convert("RGB")])
    luma, chroma = unpack_thumbnails(vectors)
    assert np.array_equal(luma[0], pixels) and np.abs(chroma).max() <= 1
