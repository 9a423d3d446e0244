"""The commands from end to end, on photos whose color determines their tag."""

import json
from threading import Event

import pytest

from tagkin import Library

TAGGED_COUNT = 6


@pytest.fixture
def untagged(account):
    """An untagged red and an untagged blue photo, in a library with tagged ones."""
    for color in ("red", "blue"):
        account.add_tags(account.upload_photos([color] * TAGGED_COUNT), f"Colors/{color}")
    return account.upload_photos(["red", "blue"])


def test_suggestions_are_written_as_unconfirmed_and_undone(account, untagged, cli):
    red, blue = untagged
    source = account.url, "--features", "hsv"
    rows = map(json.loads, cli("suggest", *source, "--format", "jsonl").out.splitlines())
    assert {row["photo"] for row in rows} == {red, blue}
    assert cli("audit", *source).status == 0
    result = cli("apply", *source, "--precision", "0.5", "--yes")
    assert f"{red}\n  + Colors|red (unconfirmed)" in result.out
    assert "Wrote 2 photos" in result.err and "--app" not in result.err
    assert account.get_tags(red) == {"Colors/red", "tagkin unconfirmed/Colors/red"}
    with Library.open(account.url, features="hsv") as library:
        assert str(library.source) == account.url
        assert library._workspace.get_photo_set().is_tagged.sum() == 2 * TAGGED_COUNT
    assert "2 photos, 2 added" in cli("undo", account.url, "--list").out
    assert cli("undo", account.url, "--yes").status == 0
    assert account.get_tags(red) == account.get_tags(blue) == set()


def test_decisions_are_written_closed_and_reopened(account, untagged):
    red, blue = untagged
    with Library.open(account.url, features="hsv") as library:
        library.apply(library.plan_apply(precision=0.5))
        with library.review() as review:
            review.wait()
            assert review.status().can_write
            assert [app.name for app in review.apps()] == ["immich"]
            assert review.picture(review.photo_id(red))
            assert review.similar(review.photo_id(red))
            review.accept(review.photo_id(red), "Colors|red")
            review.reject(review.photo_id(blue), "Colors|blue")
            assert review.preview(app="immich").n_files == 2 and review.list_applies()
        assert len(library.apply(library.plan_apply()).changes) == 2
        assert (account.get_tags(red), account.get_tags(blue)) == ({"Colors/red"}, set())
        assert not library.plan_apply().changes
        library.undo(library.plan_undo())
        assert account.get_tags(blue) == {"Colors/blue", "tagkin unconfirmed/Colors/blue"}
        assert len(library.apply(library.plan_apply()).changes) == 2
        account.remove_tag(red, "Colors/red")
        assert not library.plan_apply().changes


def test_watch_polls_and_tags_only_new_photos(account, untagged):
    stop = Event()
    with Library.open(account.url, features="hsv") as library:
        library.scan()
        updates = library.watch(apply=True, precision=0.5, interval=0.05, stop=stop)
        assert next(updates).n_new == 0
        (new,) = account.upload_photos(["blue"])
        assert [change.photo for change in next(updates).outcome.changes] == [new]
        stop.set()
        assert list(updates) == []
    assert account.get_tags(new) == {"Colors/blue", "tagkin unconfirmed/Colors/blue"}
    assert account.get_tags(untagged[0]) == set()
