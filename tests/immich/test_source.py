import os
import pickle
import time
from contextlib import closing

import pytest

from tagkin import Library
from tagkin.apps.immich import assets, client
from tagkin.errors import InputError, ServerError
from tagkin.photo import ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.registry import open_source, read_source, resolve_location
from tests.immich.account import Account, get_id
from tests.immich.fake_server import FakeServer


def read_keywords(account):
    return {photo.path: photo.keywords for photo in read_source(account.url).photos}


@pytest.fixture
def wait_for_cutoff(monkeypatch):
    """A function that waits until no asset counts as recently updated."""
    monkeypatch.setattr(assets, "OVERLAP_SECONDS", 0)
    return lambda: time.sleep(1.1)  # The Date header has whole seconds.


def test_reads_tags_over_several_pages_with_a_read_only_key(account, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    monkeypatch.setenv("IMMICH_API_KEY", account.create_key(client.READ_PERMISSIONS))
    first, second, *others = account.upload_photos(["red"] * 5)
    account.add_tags([first], "Animals/dog", "AC|DC")
    account.add_tags([second], "Tromsø", "tagkin unconfirmed/Tromsø", "tagkin unconfirmed/cat")
    photos = {photo.path: photo for photo in read_source(account.url + "/api/").photos}
    assert photos.keys() == {first, second, *others}
    assert photos[first].confirmed == ("AC/DC", "Animals|dog")
    assert photos[second].keywords == photos[second].unconfirmed == ("Tromsø",)
    assert photos[first].taken == 1714564800


def test_later_runs_fetch_only_changes(account, requests, wait_for_cutoff, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    keys = account.upload_photos(["red"] * 7)
    (deleted_tag,) = account.add_tags(keys[:1], "old")
    wait_for_cutoff()
    for _ in range(2):
        requests.clear()
        with Library.open(account.url, features="hsv") as library:
            library.scan()
    assert len(requests) <= 5
    assert not any(path.startswith("/assets") for _, path in requests)

    account.add_tags(keys[1:2], "new")
    account.request("DELETE", f"/tags/{deleted_tag}")
    account.trash_photo(keys[2])
    requests.clear()
    expected = {key: ("new",) * (key == keys[1]) for key in keys if key != keys[2]}
    assert read_keywords(account) == expected
    assert [path for _, path in requests if "/assets" in path] == [f"/assets/{get_id(keys[1])}"]


def test_an_interrupted_read_resumes(account, requests, wait_for_cutoff):
    keys = account.upload_photos(["red"] * 6)
    wait_for_cutoff()
    order = [asset["id"] for asset in client.ImmichClient(account.url).iter_assets()]
    requests.should_fail = lambda _, path: path == f"/assets/{order[4]}"
    with pytest.raises(ServerError):
        read_keywords(account)
    requests.should_fail = None
    requests.clear()
    assert read_keywords(account).keys() == set(keys)
    assert {get_id(path) for _, path in requests if "/assets" in path} == set(order[4:])


def test_names_missing_permissions(account, cli, monkeypatch):
    monkeypatch.setenv("IMMICH_API_KEY", account.create_key(["asset.read", "user.read"]))
    result = cli("keywords", account.url)
    assert result.status == 2
    assert "asset.view, tag.read" in result.err


def test_a_pickled_source_reads_images_and_holds_no_key(account):
    (key,) = account.upload_photos(["blue"])
    source = open_source(account.url)
    source.read_photos(ReadingOptions(), Reporter())
    data = pickle.dumps(source)
    assert os.environ["IMMICH_API_KEY"].encode() not in data
    copy = pickle.loads(data)
    assert copy.compute_fingerprint(key) == source.compute_fingerprint(key)
    assert copy.read_image(key, 224).getpixel((40, 30)) == pytest.approx((30, 30, 200), abs=12)


def test_omits_partners_locked_and_hidden_assets(account):
    own, archived, locked, hidden = keys = account.upload_photos(["red"] * 4)
    assert read_keywords(account).keys() == set(keys)
    for key, visibility in {archived: "archive", locked: "locked", hidden: "hidden"}.items():
        account.set_visibility(key, visibility)
    partner = Account(account.server)
    with partner.http:
        (shared,) = partner.upload_photos(["blue"])
        partner.share_library(account)
    listed = account.request("POST", "/search/metadata", page=1, size=10).json()["assets"]["items"]
    assert get_id(shared) in {asset["id"] for asset in listed}
    assert read_keywords(account).keys() == {own, archived}


def test_reads_people_camera_and_coordinates(fake_account):
    server = fake_account.server
    (own,) = fake_account.upload_photos(["red"])
    exif = {"latitude": 59.9, "longitude": 10.7, "make": "Apple", "model": "iPhone 15"}
    server.assets[get_id(own)].update(exifInfo=exif, people=[{"name": "Ada"}, {"name": ""}])
    (photo,) = read_source(server.url).photos
    assert (photo.path, photo.people, photo.camera) == (own, ("Ada",), "Apple iPhone 15")
    assert photo.coordinates == (59.9, 10.7)


def test_a_damaged_thumbnail_skips_one_photo(fake_account, cli):
    damaged, _ = fake_account.upload_photos(["red", "blue"])
    fake_account.server.images[get_id(damaged)] = b"not an image"
    result = cli("scan", fake_account.url, "--features", "hsv")
    assert result.status == 0
    assert damaged in result.err


def test_retries_and_then_reports_an_outage(fake_account):
    keys = fake_account.upload_photos(["red"])
    fake_account.server.failure_statuses = [503, 429]
    assert list(read_keywords(fake_account)) == keys
    fake_account.server.failure_statuses = [502] * 3
    with pytest.raises(ServerError, match="status 502"):
        read_keywords(fake_account)


def test_the_key_follows_no_redirect_or_proxy(fake_account, monkeypatch):
    with closing(FakeServer()) as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        fake_account.server.redirect_url = other.url
        with pytest.raises(InputError, match="redirects"):
            read_keywords(fake_account)
        assert other.request_count == 0


@pytest.mark.parametrize("key", ["", "wrongkey", "secret\nvalue"])
def test_a_bad_key_is_not_printed(fake_account, cli, monkeypatch, key):
    monkeypatch.setenv("IMMICH_API_KEY", key)
    result = cli("keywords", fake_account.url)
    assert result.status == 2
    assert "IMMICH_API_KEY" in result.err
    assert "wrongkey" not in result.err and "secret" not in result.err


def test_addresses_are_canonical_and_hold_no_secret():
    assert resolve_location("HTTPS://Photos.Example.org:443/api/") == "https://photos.example.org"
    for url in ("https://me:secret@example.org", "https://example.org?apiKey=secret"):
        with pytest.raises(InputError, match="only the address") as error:
            resolve_location(url)
        assert "secret" not in str(error.value)
