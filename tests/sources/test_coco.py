import json

import pytest

from tagkin.errors import InputError
from tagkin.sources.registry import list_photos, read_source
from tests.sources.builders import write_file, write_jpeg

DOCUMENT = {
    "images": [{"id": 10**30, "file_name": "a.jpg"}, {"id": 0, "file_name": "b.jpg"}],
    "annotations": [
        {"image_id": 10**30, "category_id": 7, "segmentation": [[0.5, 1.5]]},
        {"image_id": str(10**30), "category_id": 7.0},
        {"image_id": 10**30, "segments_info": [{"category_id": 10**15}]},
    ],
    "categories": [{"id": 7, "name": "dog"}, {"id": 10**15, "name": "sea"}],
}


@pytest.mark.parametrize("directory", ["val2017", "images/val2017", "images", "annotations", "."])
def test_images_are_found_in_conventional_layouts(tmp_path, directory):
    photo = write_jpeg(tmp_path / directory / "a.jpg")
    write_jpeg(tmp_path / "train2017/a.jpg")
    path = write_file(tmp_path / "annotations/instances_val2017.json", json.dumps(DOCUMENT))
    collection = read_source(path)
    assert collection.kind == "coco"
    assert [photo.keywords for photo in collection.photos] == [("dog", "sea"), ()]
    assert list_photos(path) == [str(photo), str(photo.with_name("b.jpg"))]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"annotations": [{"image_id": 0, "caption": "A dog."}]}, "category_id"),
        ({"annotations": [{"image_id": 5, "category_id": 7}]}, "does not list"),
        ({"categories": []}, "`categories` does not list"),
        ({"images": [{"id": 1, "file_name": "a.jpg"}, {"id": 1, "file_name": "b.jpg"}]}, "two"),
        ({"images": {"a": 1}}, "list of objects"),
    ],
)
def test_invalid_document_raises(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        read_source(write_file(tmp_path / "c.json", json.dumps(DOCUMENT | overrides)))
