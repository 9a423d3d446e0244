import json
import pickle

import pytest

from tagkin.errors import InputError, UnreadablePhotoError
from tagkin.images import compute_fingerprint
from tagkin.photo import ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources import coco, listing_source
from tagkin.sources.registry import list_photos, open_source, read_source
from tests.sources.builders import build_subject_packet, write_file, write_jpeg

COCO_DOCUMENT = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "annotations": [{"image_id": 1, "category_id": 2}],
    "categories": [{"id": 2, "name": "dog"}],
}


@pytest.fixture
def photo_path(tmp_path):
    write_file(tmp_path / "table.csv", "photo,keywords\na.jpg,dog\n")
    write_file(tmp_path / "table.json", json.dumps([{"photo": "a.jpg", "keywords": ["dog"]}]))
    write_file(tmp_path / "coco.json", json.dumps(COCO_DOCUMENT))
    return str(write_jpeg(tmp_path / "a.jpg", build_subject_packet("dog")))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (".", "folder"),
        ("a.jpg", "photo"),
        ("table.csv", "table"),
        ("table.json", "table"),
        ("coco.json", "coco"),
    ],
)
def test_adapter_implements_the_protocol_after_pickling(tmp_path, photo_path, name, kind):
    pickled = pickle.dumps(open_source(tmp_path / name))
    assert b"dog" not in pickled
    source = pickle.loads(pickled)
    assert (source.kind, source.uri) == (kind, str(tmp_path / name))
    assert source.list_photos(Reporter()) == [photo_path]
    (photo,) = source.read_photos(ReadingOptions(), Reporter())
    assert (photo.path, photo.keywords) == (photo_path, ("dog",))
    assert source.compute_fingerprint(photo_path) == compute_fingerprint(photo_path)
    assert source.read_image(photo_path, 8).size == (8, 8)

    revision, error = source.get_revisions([photo_path, str(tmp_path / "missing.jpg")])
    assert isinstance(error, UnreadablePhotoError)
    revision_hash = source.hash_revisions([photo_path])
    write_jpeg(tmp_path / "a.jpg", build_subject_packet("dog", "sea"))
    assert source.get_revisions([photo_path]) != [revision]
    assert source.hash_revisions([photo_path]) != revision_hash


@pytest.mark.parametrize("name", ["table.json", "coco.json"])
def test_json_is_parsed_once_per_read(tmp_path, photo_path, monkeypatch, name):
    parsed_paths, load_json = [], coco.load_json
    for module in (coco, listing_source):
        monkeypatch.setattr(module, "load_json", lambda p: parsed_paths.append(p) or load_json(p))
    source = open_source(tmp_path / name)
    source.read_photos(ReadingOptions(), Reporter())
    assert len(parsed_paths) == 1
    write_file(tmp_path / name, (tmp_path / name).read_text().replace("dog", "cat"))
    assert source.read_photos(ReadingOptions(), Reporter())[0].keywords == ("cat",)


@pytest.mark.parametrize("read", [read_source, list_photos])
def test_missing_and_empty_sources_raise(tmp_path, read):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "missing")
    with pytest.raises(InputError, match="no photos"):
        read(tmp_path)
