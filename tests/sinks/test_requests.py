import os
import sys

import pytest

from tagkin import Library
from tagkin.demo import paint_library
from tagkin.errors import InputError
from tests.sinks.builders import build_bag, build_subject, read_field


def apply_audit(directory, *rows):
    library = directory.library
    return library.apply(library.plan_apply(table=directory.audit(*rows), app="darktable"))


def test_decisions_add_confirm_and_remove(directory):
    directory.photo("a.jpg")
    directory.photo("b.jpg", build_bag("lr:hierarchicalSubject", "Animals|cat"))
    directory.sidecar(
        "a.jpg.xmp",
        build_subject("cat", "sea", "sky"),
        build_bag("tagkin:Unconfirmed", "sea", "sky"),
    )
    for keyword, accepted in [("dog", True), ("Sea", True), ("Animals|cat", False), ("x", False)]:
        directory.decide("a.jpg", keyword, accepted)
    (change,) = directory.write_decisions().changes
    assert (change.added, change.confirmed, change.removed) == (("dog",), ("sea",), ("cat",))
    assert directory.keywords("a.jpg") == ["dog", "sea", "sky"]
    assert directory.read("a.jpg").unconfirmed == ("sky",)
    assert directory.write_decisions().changes == ()


def test_later_edit_overrides_written_decision_but_not_a_new_one(directory):
    directory.photo("a.jpg")
    directory.decide("a.jpg", "dog", True)
    directory.write_decisions()
    directory.sidecar("a.jpg.xmp", build_subject("wolf"))
    outcome = directory.write_decisions()
    assert directory.keywords("a.jpg") == ["wolf"] and not outcome.changes
    directory.decide("a.jpg", "dog", True)
    directory.write_decisions()
    assert directory.keywords("a.jpg") == ["dog", "wolf"]


@pytest.mark.parametrize("accepted", [True, False])
@pytest.mark.parametrize("kinds", [["jpg"], ["jpg", "nef"]])
def test_later_edit_holds_after_rename(directory, tmp_path, kinds, accepted):
    own = ["sea"] if accepted else ["dog", "sea"]
    for kind in kinds:
        directory.photo(f"a.{kind}", build_subject(*own))
    directory.decide("a.jpg", "dog", accepted)
    directory.write_decisions()
    for kind in kinds:
        directory.sidecar(f"a.{kind}.xmp", build_subject(*own))
        directory.rename(f"a.{kind}", f"below/b.{kind}")
    assert directory.write_decisions().changes == ()
    directory.library.export(tmp_path / "out.csv")
    assert ("dog" in (tmp_path / "out.csv").read_text("utf-8").split(",")[-1]) != accepted


def test_write_does_not_close_decisions_of_photo_renamed_to_its_path(directory):
    for name in ("1.jpg", "2.jpg"):
        directory.photo(name)
        directory.sidecar(f"{name}.xmp", build_subject("sea"))
        directory.decide(name, "dog", True)
    directory.add({"1.jpg": ["dog"]})
    directory.rename("1.jpg", "0.jpg")
    directory.rename("2.jpg", "1.jpg")
    directory.write_decisions()
    assert directory.keywords("1.jpg") == ["dog", "sea"]


def test_decisions_can_be_written_again_after_an_undo(directory):
    directory.photo("a.jpg", build_subject("old"))
    directory.decide("a.jpg", "dog", True)
    directory.write_decisions()
    directory.undo()
    directory.write_decisions()
    assert directory.keywords("a.jpg") == ["dog", "old"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only valid names")
def test_non_utf8_file_name_is_written_and_reverted(directory):
    name = os.fsdecode(b"caf\xe9.jpg")
    directory.photo(name)
    directory.decide(name, "dog", True)
    directory.write_decisions()
    assert directory.keywords(name) == ["dog"]
    directory.undo()
    assert directory.contents().keys() == {name}


def test_suggestions_are_marked_and_a_second_apply_changes_nothing(directory):
    paint_library(directory.path, 48, width=48)
    library = Library.open(directory.path, features="color-moments")
    options = {"precision": 0.7, "method": "logistic", "app": "digikam"}
    changes = library.apply(library.plan_apply(**options)).changes
    assert changes
    for change in changes:
        assert read_field(directory / change.file, "tagkin:Unconfirmed") == list(change.added)
    assert library.plan_apply(**options).changes == ()


def test_a_table_of_suggestions_is_written_as_confirmed(directory):
    directory.photo("a.jpg")
    rows = [("photos/a.jpg", "Smith, John", 0.9), ("photos/a.jpg", "=1", 0.4), ("b.jpg", "x", 1.0)]
    table = directory.table(rows, ("photo", "keyword", "probability"))
    outcome = directory.library.apply(directory.library.plan_apply(table=table, app="immich"))
    assert (
        directory.keywords("a.jpg") == ["=1", "Smith, John"]
        and not directory.read("a.jpg").unconfirmed
    )
    assert [skip.path for skip in outcome.skipped] == [str(table.with_name("b.jpg"))]


def apply_with_approval(directory, column, answers):
    """Apply suggestions of `cat`, `dog` and `sea` that have a column of the user's."""
    directory.photo("a.jpg")
    words = zip(("cat", "dog", "sea"), answers, strict=True)
    rows = [("photos/a.jpg", word, 1.0, answer) for word, answer in words]
    table = directory.table(rows, ("photo", "keyword", "probability", column))
    directory.library.apply(directory.library.plan_apply(table=table, app="immich"))
    return directory.keywords("a.jpg")


@pytest.mark.parametrize(
    ("column", "answers", "written"),
    [
        ("keep", ["yes", "no", ""], ["cat"]),
        ("OK?", ["", "x", ""], ["dog"]),
        ("Accept (y/n)", ["", "N", ""], ["cat", "sea"]),
        ("approved", ["TRUE", "FALSE", "TRUE"], ["cat", "sea"]),
        ("keep", ["0", "0", "0"], []),
        ("notes", ["ask Ann", "", ""], ["cat", "dog", "sea"]),
        ("mine", ["", "", ""], ["cat", "dog", "sea"]),
    ],
)
def test_approval_column_selects_rows(directory, column, answers, written):
    assert apply_with_approval(directory, column, answers) == written


@pytest.mark.parametrize(
    ("column", "answers", "message"),
    [
        ("reject", ["x", "", ""], "`keep`.*\n.*'reject'"),
        ("verdict", ["good", "bad", ""], "`keep`.*\n.*'verdict'"),
        ("notes", ["yes", "no", ""], "`keep`.*\n.*'notes'"),
        ("", ["y", "n", ""], "`keep`.*\n.*column 4"),
        ("keep", ["yes", "maybe", ""], "line 3: 'maybe'"),
        ("ok", ["ok", "x", ""], "line 3: 'x'"),
    ],
)
def test_ambiguous_approval_column_is_an_error(directory, column, answers, message):
    with pytest.raises(InputError, match=message):
        apply_with_approval(directory, column, answers)


def test_explanation_columns_of_suggest_are_accepted(directory):
    directory.photo("a.jpg")
    table = directory.table(
        [("photos/a.jpg", "dog", "0.95", "photos/b.jpg", "similar photos")],
        ("photo", "keyword", "probability", "evidence", "reason"),
    )
    assert directory.library.plan_apply(table=table, app="immich").changes[0].added == ("dog",)


def test_unrelated_boolean_column_is_reported(directory, caplog):
    directory.photo("a.jpg")
    table = directory.table([("photos/a.jpg", "dog", "No")], ("photo", "keywords", "Flash"))
    assert directory.library.plan_apply(table=table, app="immich").changes[0].added == ("dog",)
    assert "'Flash'" in caplog.text


def test_table_of_other_directory_or_invalid_keyword_is_rejected(directory):
    directory.photo("a.jpg")
    with pytest.raises(InputError, match="relative to the table"):
        directory.plan({"../elsewhere/a.jpg": ["dog"]})
    with pytest.raises(InputError, match="control character"):
        directory.plan({"a.jpg": ["d\x07g"]})


@pytest.fixture
def synonym_directory(directory):
    directory.photo("a.jpg", build_subject("ocean", "cow", "sand"))
    directory.photo("b.jpg", build_subject("sea", "ocean"))
    directory.photo("c.jpg", build_subject("ocean"), build_bag("tagkin:Unconfirmed", "ocean"))
    return directory


def test_an_audit_acts_only_in_rows_with_an_action(synonym_directory):
    apply_audit(
        synonym_directory,
        ("wrong", "a.jpg", "cow", "", " Remove"),
        ("wrong", "a.jpg", "sand", "", ""),
        ("missing", "b.jpg", "sky", "", "add"),
        ("missing", "b.jpg", "cow", "", "no"),
        ("synonym", "", "ocean", "sea", ""),
    )
    assert synonym_directory.keywords("a.jpg") == ["ocean", "sand"]
    assert synonym_directory.keywords("b.jpg") == ["ocean", "sea", "sky"]


@pytest.mark.parametrize(
    "rows",
    [
        [("ocean", "sea", "merge")],
        [("sea", "ocean", "merge into Sea")],
        [("main", "sea", "merge"), ("ocean", "main", "merge")],
    ],
)
def test_a_merge_reaches_every_photo_and_confirms_nothing(synonym_directory, rows):
    before = synonym_directory.contents()
    apply_audit(synonym_directory, *[("synonym", "", *row) for row in rows])
    found = [synonym_directory.keywords(name) for name in ("a.jpg", "b.jpg", "c.jpg")]
    assert found == [["cow", "sand", "sea"], ["sea"], ["sea"]]
    assert synonym_directory.read("c.jpg").unconfirmed == ("sea",)
    synonym_directory.undo()
    assert synonym_directory.contents() == before


def test_a_wrong_keyword_is_not_merged_back_in(synonym_directory):
    apply_audit(
        synonym_directory,
        ("wrong", "a.jpg", "ocean", "", "remove"),
        ("synonym", "", "ocean", "sea", "merge"),
    )
    assert synonym_directory.keywords("a.jpg") == ["cow", "sand"]


@pytest.mark.parametrize(
    "row",
    [
        ("wrong", "a.jpg", "cow", "", "yes"),
        ("wrong", "a.jpg", "cow", "", "add"),
        ("wrong", "", "cow", "", "remove"),
        ("odd", "a.jpg", "cow", "", "remove"),
        ("missing", "a.jpg", "sand", "", "add"),
        ("synonym", "", "cow", "", "merge"),
        ("synonym", "", "cow", "bull", "merge into ox"),
        ("synonym", "", "ocean", "lake", "merge"),
    ],
)
def test_an_unclear_action_is_an_error_that_names_its_row(synonym_directory, row):
    clear = [("wrong", "a.jpg", "sand", "", "remove"), ("synonym", "", "ocean", "sea", "merge")]
    before = synonym_directory.contents()
    with pytest.raises(InputError, match="line 4: "):
        apply_audit(synonym_directory, *clear, row)
    assert synonym_directory.contents() == before


def test_cyclic_merges_are_rejected(synonym_directory):
    with pytest.raises(InputError, match="circle"):
        apply_audit(
            synonym_directory, *[("synonym", "", a, b, "merge") for a, b in ("ab", "bc", "ca")]
        )


def test_an_audit_without_its_actions_is_not_taken_for_keywords_to_add(synonym_directory):
    table = synonym_directory.table(
        [("wrong", "photos/b.jpg", "cow")], ("kind", "photo", "keyword")
    )
    with pytest.raises(InputError, match="'action'"):
        synonym_directory.library.plan_apply(table=table, app="immich")


def test_a_table_may_spell_a_path_as_macos_allows(directory, tmp_path):
    directory.photo("Cafe\u0301.jpg")
    (tmp_path / "link").symlink_to(directory.path)
    directory.add({"../link/CAF\u00c9.JPG": ["dog"]})
    assert directory.keywords("Cafe\u0301.jpg") == ["dog"]


def test_keyword_stays_unconfirmed_when_app_moves_it_in_hierarchy(directory):
    directory.photo("a.jpg")
    paths = build_bag("lr:hierarchicalSubject", "Animals|dog", "Places|Paris", "People|Paris")
    directory.sidecar("a.jpg.xmp", paths, build_bag("tagkin:Unconfirmed", "dog", "People|Paris"))
    assert directory.read("a.jpg").confirmed == ("Places|Paris",)
