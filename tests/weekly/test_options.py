"""The options that a library remembers."""

import shutil

import pytest

from tagkin import Library
from tests.weekly.builders import move_into

OPTIONS = {"app": "darktable", "exclude": ("sea",), "features": ("color-moments",)}


@pytest.fixture
def library(layout):
    Library.open(layout.library, **OPTIONS).remember_options()
    return layout.library


def list_keywords(directory, **options):
    return Library.open(directory, **options).vocabulary().keywords


def test_apply_remembers_and_later_commands_say_so(cli, layout):
    arguments = ("--app", "digikam", "--exclude", "sea", "--precision", 0.8)
    cli("apply", layout.library, *arguments, "--dry-run")
    assert Library.open(layout.library).read_options() == {}
    assert "Remembered --" in cli("apply", layout.library, *arguments, "--yes").err

    result = cli("suggest", layout.library, layout.shoot, "--top", 50, "--format", "csv")

    assert "--app digikam --exclude sea" in result.err
    assert ",sailboat," in result.out and ",sea," not in result.out


def test_review_remembers(layout):
    Library.open(layout.library, **OPTIONS).review().close()
    assert Library.open(layout.library).read_options() == OPTIONS


@pytest.mark.parametrize("command", ["scan", "suggest", "keywords", "status"])
def test_reading_commands_remember_nothing(cli, layout, command):
    options = ("--features", "color-moments") if command == "scan" else ("--exclude", "sea")
    assert cli(command, layout.library, *options).status == 0
    assert Library.open(layout.library).read_options() == {}


def test_given_option_wins_for_one_run(cli, library):
    assert "sea" in list_keywords(library, include="Sea")
    assert "sea" in list_keywords(library, exclude=())
    assert Library.open(library, app="immich").app == "immich"
    assert "replace --exclude sea" in cli("keywords", library, "--exclude", "tree").err
    assert "sea" not in list_keywords(library)


def test_folder_names_can_be_turned_off(cli, library):
    cli("options", library, "--folder-names")
    assert "trip-01" in cli("keywords", library).out.split()
    assert "trip-01" not in cli("keywords", library, "--no-folder-names").out.split()


def test_options_command_shows_and_clears(cli, library):
    assert cli("options", library).out == "--app darktable --exclude sea --features color-moments\n"
    result = cli("options", library, "--forget", "exclude", "--forget", "features")
    assert result.out == "--app darktable\n"
    assert cli("options", library, "--forget", "colour").status == 2
    assert cli("options", library, "--clear").out == ""
    assert "sea" in list_keywords(library)


@pytest.mark.parametrize("option", [("--app", "picasa"), ("--vocabulary", "missing.txt")])
def test_invalid_option_is_not_remembered(cli, library, option):
    assert cli("options", library, *option).status == 2
    assert Library.open(library).read_options() == OPTIONS


def test_table_options_and_thesaurus_are_remembered(cli, layout, tmp_path):
    table, thesaurus = tmp_path / "photos.csv", tmp_path / "terms.txt"
    table.write_text(f"photo,keywords,theme\n{min(layout.shoot.iterdir()).name},x,kite/gull\n")
    thesaurus.write_text("kite\n")
    arguments = ("--keyword-column", "theme", "--separator", "/", "--thesaurus", thesaurus)
    cli("options", table, *arguments, "--image-directory", layout.shoot)
    assert list_keywords(table) == ["kite"]
    assert list_keywords(table, thesaurus="") == ["gull", "kite"]
    assert Library.open(table).scan().n_photos == 1
    assert cli("options", layout.library, "--sheet", "1").status == 2


def test_subdirectory_has_the_options_and_may_have_its_own_app(library):
    trip = library / "trip-01"
    assert Library.open(trip).read_options() == OPTIONS
    Library.open(trip, app="immich").remember_options()
    assert (Library.open(trip).app, Library.open(library).app) == ("immich", "darktable")


def test_options_follow_a_move(layout, library, tmp_path, monkeypatch):
    (library / "words.txt").write_text("kite\n")
    monkeypatch.chdir(library)
    Library.open(library, vocabulary="words.txt").remember_options()
    monkeypatch.chdir(tmp_path)
    moved = shutil.copytree(library, tmp_path / "other disk" / "Fotos")
    shutil.rmtree(library)
    for photo in sorted(moved.rglob("*.jpg"))[:3]:
        photo.unlink()

    shoot = Library.open(move_into(layout.shoot, moved))

    assert shoot.root == moved
    assert shoot.read_options() == OPTIONS | {"vocabulary": moved / "words.txt"}
    layout.second_shoot.rename(library)
    assert Library.open(library).read_options() == {}


def test_full_copy_has_its_own_options(library, tmp_path):
    copy = Library.open(shutil.copytree(library, tmp_path / "copy"))
    assert copy.read_options() == OPTIONS
    copy.forget_options()
    assert Library.open(copy.source).read_options() == {}
    assert Library.open(library).read_options() == OPTIONS


def test_partial_copy_is_not_the_library(library, tmp_path):
    copy = shutil.copytree(library, tmp_path / "client")
    for photo in sorted(copy.rglob("*.jpg"))[::4]:
        photo.unlink()
    library.rename(tmp_path / "unplugged")
    assert Library.open(copy).read_options() == {}


def test_equal_file_names_are_not_the_library(layout, library, tmp_path):
    other = shutil.copytree(library, tmp_path / "other")
    for photo in other.rglob("*.jpg"):
        shutil.copy(min(layout.shoot.iterdir()), photo)
    assert Library.open(other).read_options() == {}
