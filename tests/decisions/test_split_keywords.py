"""A suggestion that an app splits at a `/` or a comma, with the photos' directory as the source."""

import pytest

from tagkin.operations.apply import _build_plan
from tests.sinks.builders import PhotoDirectory, build_bag, build_subject, read_field


def suggest_keyword(directory, keyword, app):
    def add_requests(builder, _):
        builder.add_keywords(builder.photos[0], [keyword], confirmed=False)

    library = directory.library
    return library.apply(_build_plan(library._workspace.with_options(app=app), add_requests, False))


def get_state(directory):
    """Return the confirmed, the unconfirmed and the rejected keywords."""
    (resolution,) = directory.library._workspace.resolve_decisions().resolutions.values()
    rejected = [decision.keyword for decision in resolution.decisions if not decision.accepted]
    return sorted(resolution.photo.confirmed), sorted(resolution.photo.unconfirmed), rejected


@pytest.fixture
def directory(tmp_path):
    directory = PhotoDirectory(tmp_path / "photos")
    directory.photo("a.jpg")
    return directory


@pytest.fixture
def saved_by_digikam(directory):
    """The fields that digiKam 7.9 saves after reading the suggestion `AC/DC`."""
    suggest_keyword(directory, "AC/DC", "digikam")
    return directory.sidecar(
        "a.jpg.xmp",
        build_bag("digiKam:TagsList", "own", "AC/DC"),
        build_bag("lr:hierarchicalSubject", "own", "AC|DC"),
        build_subject("own", "DC"),
        build_bag("tagkin:Unconfirmed", "AC/DC"),
    )


def test_split_suggestion_stays_unconfirmed_until_it_is_accepted(directory, saved_by_digikam):
    assert get_state(directory) == (["own"], ["AC|DC"], [])
    directory.decide("a.jpg", "AC|DC", True)
    directory.library.apply(directory.library.plan_apply())
    assert get_state(directory) == (["AC|DC", "own"], [], [])


def test_split_suggestion_is_undone(directory, saved_by_digikam):
    assert not directory.undo().skipped
    for field in ("dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList"):
        assert read_field(saved_by_digikam, field) == ["own"]


def test_split_suggestion_is_not_written_again(directory, saved_by_digikam):
    assert not suggest_keyword(directory, "AC/DC", "digikam").changes


def test_parts_of_a_suggestion_with_a_comma_are_unconfirmed(directory):
    suggest_keyword(directory, "Oslo, NO", "darktable")
    mark = build_bag("tagkin:Unconfirmed", "Oslo, NO")
    directory.sidecar("a.jpg.xmp", build_subject("own", "Oslo", "NO"), mark)
    assert get_state(directory)[:2] == (["own"], ["NO", "Oslo"])
