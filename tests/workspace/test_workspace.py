"""A workspace on a source whose photos are not files."""

import numpy as np
import pytest
from PIL import Image

from tagkin import Library
from tagkin.images import Fingerprint
from tagkin.photo import Photo
from tagkin.sources import registry
from tagkin.sources.advice import get_untagged_advice


class MemorySource:
    """Solid-color photos under the keys of `colors`."""

    kind = "memory"
    uri = "memory://library"
    url_schemes = ("memory",)
    untagged_advice = "Add keywords to the dictionary."

    def __init__(self, colors):
        self.colors = colors

    def try_open(self, location):
        return self if location == self.uri else None

    def list_photos(self, reporter):
        return list(self.colors)

    def read_photos(self, options, reporter, cache=None):
        return [Photo(key, (color,)) for key, color in self.colors.items()]

    def get_revisions(self, keys):
        return [self.colors[key] for key in keys]

    def hash_revisions(self, keys):
        return repr([keys, self.get_revisions(keys)])

    def compute_fingerprint(self, key):
        return Fingerprint(key, self.colors[key])

    def read_image(self, key, size):
        return Image.new("RGB", (size, size), self.colors[key])


@pytest.fixture
def source(monkeypatch):
    source = MemorySource({"asset-1": "red", "asset-2": "blue"})
    monkeypatch.setattr(registry, "SOURCE_TYPES", [source, *registry.SOURCE_TYPES])
    return source


def open_workspace(directory, source, features="color-moments"):
    return Library.open(directory, features=features)._workspace.with_source(source.uri)


def test_one_registry_entry_adds_a_source(tmp_path, source):
    photos = open_workspace(tmp_path, source).get_photo_set()
    assert photos.paths == ["asset-1", "asset-2"]
    assert [photo.keywords for photo in photos.photos] == [("red",), ("blue",)]
    assert len(np.unique(photos.load_vectors(), axis=0)) == 2
    assert get_untagged_advice("memory") == source.untagged_advice


def test_only_photos_with_a_new_revision_are_scanned_again(tmp_path, source):
    workspace = open_workspace(tmp_path, source)
    assert workspace.scan_changed().n_computed == 2
    assert workspace.scan_changed().n_unchanged == 2
    state_key = workspace.compute_state_key()
    source.colors["asset-2"] = "green"
    workspace.refresh()
    assert workspace.scan_changed().n_computed == 1
    assert workspace.compute_state_key() != state_key


def test_codebook_is_learned_through_the_source(tmp_path, source, monkeypatch):
    rng = np.random.default_rng(0)
    source.colors = {f"asset-{index}": f"#0000{index:02x}" for index in range(12)}
    images = {
        key: Image.fromarray(rng.integers(0, 256, (224, 224, 3), np.uint8)) for key in source.colors
    }
    monkeypatch.setattr(source, "read_image", lambda key, size: images[key])
    assert open_workspace(tmp_path, source, "bovw").scan_changed().n_computed == 12
