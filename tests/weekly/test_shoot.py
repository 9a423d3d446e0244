"""`suggest` and `apply` on a shoot, inside or outside its library."""

import json
import shutil
from pathlib import Path

import pytest

from tagkin import Library
from tagkin.errors import InputError
from tests.decisions.builders import record_decision
from tests.weekly.builders import list_sidecars, move_into, read_unconfirmed, write_keywords

APPLY_OPTIONS = ("--precision", 0.8, "--app", "digikam", "--yes")


def list_suggestions(suggestions):
    return {
        Path(suggestion.photo).name: {word.keyword for word in suggestion.keywords}
        for suggestion in suggestions
        if suggestion.keywords
    }


@pytest.mark.parametrize("position", ["inside", "outside", "linked"])
def test_apply_writes_suggestions_to_photos_only(cli, layout, tmp_path, position):
    shoot = layout.shoot if position == "outside" else move_into(layout.shoot, layout.library)
    argument = tmp_path / "link" if position == "linked" else shoot
    if position == "linked":
        argument.symlink_to(shoot)
    expected = list_suggestions(Library.open(layout.library).suggest(argument))

    assert cli("apply", layout.library, argument, *APPLY_OPTIONS).status == 0

    assert len(expected) == 6
    assert read_unconfirmed(shoot) == expected
    correct_count = sum(len(expected[name] & set(layout.truth[name])) for name in expected)
    assert correct_count > 0.7 * sum(map(len, expected.values()))
    assert list_sidecars(tmp_path) == list_sidecars(shoot)
    assert cli("undo", argument, "--yes").status == 0
    assert list_sidecars(tmp_path) == []


def test_apply_top_limits_the_keywords(cli, layout):
    assert cli("apply", layout.library, layout.shoot, *APPLY_OPTIONS, "--top", 1).status == 0
    assert set(map(len, read_unconfirmed(layout.shoot).values())) == {1}


@pytest.mark.parametrize("position", ["inside", "outside", "subdirectory"])
def test_review_works_on_photos_only(layout, tmp_path, position):
    library = Library.open(layout.library)
    library.scan()
    shoot = layout.shoot if position == "outside" else move_into(layout.shoot, layout.library)
    photos = sorted(shoot.iterdir())
    record_decision(min(layout.library.glob("trip*/*.jpg")), "Oslo", True, layout.library)
    if position == "subdirectory":
        review = Library.open(shoot).review()
    else:
        review = Library.open(layout.library).review(shoot)

    with review:
        for which in ("suggested", "untagged", "all"):
            assert [tile.name for tile in review.by_photo(which).tiles] == [p.name for p in photos]
        assert {item.directory for item in review.list_shoots()} == {str(shoot)}
        review.accept(review.photo_id(photos[0]), "regatta")
        review.wait()
        assert "regatta" in [count.keyword for count in review.overview().keywords]
        assert review.status().n_unwritten == 1
        assert len(review.table().splitlines()) == 1 + len(photos)
        review.write(review.preview(app="digikam").plan)
        review.wait()
        assert review.status().n_unwritten == 0
        assert list_sidecars(tmp_path) == [Path(f"{photos[0]}.xmp")]
        review.write(review.preview_undo().plan)
        assert list_sidecars(tmp_path) == []


def test_apply_from_saved_model(cli, layout, tmp_path):
    model = tmp_path / "model"
    Library.open(layout.library).learn(model)
    assert cli("apply", model, layout.shoot, *APPLY_OPTIONS).status == 0
    assert len(read_unconfirmed(layout.shoot)) == 6
    with pytest.raises(InputError, match="Name the library"):
        Library.open(model).review(layout.shoot)


def test_apply_writes_only_the_decisions_of_photos(layout):
    shoot = move_into(layout.shoot, layout.library)
    photo, other = min(shoot.iterdir()), min(layout.library.glob("trip*/*.jpg"))
    for path in (photo, other):
        record_decision(path, "Oslo", True, layout.library)
    library = Library.open(layout.library, app="digikam")
    assert [change.photo for change in library.plan_apply(shoot).changes] == [str(photo)]
    assert len(library.plan_apply().changes) == 2


def test_only_decisions_make_outside_photos_teach(layout):
    def list_keywords():
        suggestions = Library.open(layout.library).suggest(layout.shoot, top=50)
        return set().union(*list_suggestions(suggestions).values())

    first, second = sorted(layout.shoot.iterdir())[:2]
    write_keywords(first, ["client word"])
    assert "client word" not in list_keywords()
    record_decision(second, "regatta", True)
    assert "regatta" in list_keywords()


def test_subdirectory_uses_known_library(cli, layout):
    cli("scan", layout.library)
    shoot = move_into(layout.shoot, layout.library)

    result = cli("suggest", shoot, "--format", "jsonl")

    assert f"is part of the library {layout.library}" in result.err
    assert result.out == cli("suggest", layout.library, shoot, "--format", "jsonl").out
    assert {Path(json.loads(line)["photo"]).parent for line in result.out.splitlines()} == {shoot}
    assert cli("apply", shoot, *APPLY_OPTIONS).status == 0
    assert len(list_sidecars(layout.library)) == len(read_unconfirmed(shoot)) == 6
    assert Library.open(layout.library).app == "digikam"


def test_subdirectory_stays_a_part_when_it_gains_keywords(layout):
    Library.open(layout.library).scan()
    shoot = move_into(layout.shoot, layout.library)
    assert Library.open(shoot).root == layout.library
    for index, photo in enumerate(sorted(shoot.iterdir())):
        write_keywords(photo, [f"guest {index}"])
    assert Library.open(shoot).root == layout.library


def test_subdirectory_with_the_same_keywords_is_a_part(layout):
    Library.open(layout.library).scan()
    assert Library.open(layout.library / "trip-01").root == layout.library


def test_directory_with_other_keywords_is_standalone(cli, layout):
    unrelated = move_into(layout.shoot, layout.library)
    for index, photo in enumerate(sorted(unrelated.iterdir())[:4]):
        write_keywords(photo, [f"specimen {index}"])
    cli("options", layout.library, "--exclude", "specimen 0")

    library = Library.open(unrelated)

    assert library.root == unrelated
    keywords = set().union(*list_suggestions(library.suggest(top=9)).values())
    assert keywords == {f"specimen {index}" for index in range(4)}


def test_home_directory_is_no_library(layout, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Library.open(tmp_path).scan()
    assert Library.open(layout.shoot).root == layout.shoot


def test_library_stays_standalone_after_its_parent_is_opened(layout, tmp_path):
    Library.open(layout.library).scan()
    shutil.copytree(layout.library, tmp_path / "backup")
    Library.open(tmp_path).scan()
    assert Library.open(layout.library).root == layout.library


def test_standalone_option(cli, layout):
    cli("scan", layout.library)
    trip = layout.library / "trip-01"
    cli("options", trip, "--standalone")
    assert Library.open(trip).root == trip
    cli("options", trip, "--no-standalone")
    assert Library.open(trip).root == layout.library
