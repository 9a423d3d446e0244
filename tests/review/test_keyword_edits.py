import pytest

from tagkin import Library
from tagkin.errors import InputError
from tagkin.review.actions import Action
from tests.decisions.builders import list_entries
from tests.sinks.builders import PhotoDirectory

KEYWORDS = {"a.jpg": ["tree"], "b.jpg": ["Animals|dog", "tree"], "c.jpg": ["Animals|cat"]}


@pytest.fixture
def library(tmp_path):
    photos = PhotoDirectory(tmp_path / "photos")
    rows = [f"{photos.photo(name)},{';'.join(keywords)}" for name, keywords in KEYWORDS.items()]
    (table := tmp_path / "keywords.csv").write_text("\n".join(["photo,keywords", *rows]))
    with Library.open(tmp_path / "photos", features="color-moments") as library:
        library.apply(library.plan_apply(table=table, app="digikam"))
        yield library


@pytest.fixture
def review(library):
    with library.review() as review:
        yield review


def read_keywords(library):
    with Library.open(library.source) as reopened:
        return [sorted(photo.keywords) for photo in reopened.keywords().photos]


@pytest.mark.parametrize(
    ("keyword", "into", "expected"),
    [
        ("Animals", "Pets", [["tree"], ["Pets|dog", "tree"], ["Pets|cat"]]),
        ("tree", "Nature|tree", [["Nature|tree"], ["Animals|dog", "Nature|tree"], ["Animals|cat"]]),
        ("Animals|dog", "Pets|dog", [["tree"], ["Pets|dog", "tree"], ["Animals|cat"]]),
        ("Animals|cat", "Animals", [["tree"], ["Animals|dog", "tree"], ["Animals"]]),
    ],
)
def test_a_rename_keeps_its_labels_and_is_written(library, review, keyword, into, expected):
    review.merge(keyword, into)
    review.wait()
    assert review.status().n_tagged == 3
    summary = review.preview()
    assert summary.n_files == review.status().n_unwritten > 0
    review.write(summary.plan)
    assert read_keywords(library) == expected
    assert review.preview().n_files == 0


def test_taking_a_verdict_back_keeps_the_renamed_keyword(review):
    photo = review.by_photo("all").tiles[0].photo
    review.merge("tree", "oak")
    review.reject(photo, "oak")
    review.reopen(photo, "oak")
    assert [assigned.keyword for assigned in review.photo(photo).keywords] == ["oak"]


@pytest.mark.parametrize(
    ("keyword", "into"), [("tree", "Tree"), ("Animals|dog", "dog"), ("x", "y")]
)
def test_an_impossible_rename_stores_nothing(review, keyword, into):
    with pytest.raises(InputError, match=r"same keyword|in use"):
        review.merge(keyword, into)
    assert list_entries() == []


def test_an_excluded_branch_is_not_learned_but_still_exported(library, review):
    review.exclude("Animals")
    review.wait()
    assert [count.keyword for count in review.overview().keywords] == ["tree"]
    assert list_learned_keywords(library.source) == ["tree"]
    assert b"Animals|dog" in review.table()
    review.exclude("Animals|dog", excluded=False)
    assert not any(usage.is_excluded for usage in review.list_keywords())


def list_learned_keywords(directory):
    with Library.open(directory) as library:
        return library._workspace.get_photo_set(()).keywords


def test_an_exclusion_is_a_step_that_is_previewed_undone_and_redone(library, review):
    step = review.exclude("tree")
    assert (step.kind, step.keywords) == ("exclude", ("tree",))
    assert "tree" not in [count.keyword for count in review.overview().keywords]
    assert review.exclude("TREE").number is None
    summary = review.preview()
    assert (summary.excluded, summary.n_files) == (("tree",), 0)
    assert review.undo(action=Action("other tab", 1, step.number - 1)).is_stale

    with library.review() as next_review:
        assert next_review.undo() == step
    assert "tree" in list_learned_keywords(library.source)
    assert review.preview().excluded == ()
    assert review.redo() == step
    assert "tree" not in list_learned_keywords(library.source)


def test_an_exclusion_belongs_to_its_library(review, tmp_path):
    review.exclude("tree")
    PhotoDirectory(tmp_path / "other").photo("a.jpg")
    with Library.open(tmp_path / "other", features="color-moments").review() as other_review:
        assert other_review.undo().number is None
        assert other_review.preview(app="digikam").excluded == ()


@pytest.mark.parametrize(("into", "expected"), [("oak", ("oak",)), ("Animals|cat", ())])
def test_an_exclusion_follows_a_rename_but_not_a_merge(review, into, expected):
    review.exclude("tree")
    assert review.merge("tree", into).kind == "rename"
    assert review.preview().excluded == expected
    review.undo()
    assert review.preview().excluded == ("tree",)


def test_the_audit_lists_keywords_outside_the_thesaurus(library, tmp_path):
    (thesaurus := tmp_path / "terms.txt").write_text("Animals\n\tdog\n\tcat\ntrees\n")
    with Library.open(
        library.source, features="color-moments", thesaurus=thesaurus
    ).review() as review:
        (finding,) = review.audit().outside
        assert (finding.keyword, finding.other, finding.n_photos) == ("tree", "trees", 2)
        assert [example.name for example in finding.examples] == ["a.jpg", "b.jpg"]
        review.merge(finding.keyword, finding.other)
        assert review.audit(wait=False).outside == ()
