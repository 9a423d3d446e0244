import io
import subprocess
import sys
import threading
from random import Random

import pytest
from PIL import Image

from tagkin import Library
from tagkin.errors import InputError, UnreadablePhotoError
from tagkin.review import refit, state
from tagkin.review.actions import Action
from tests.decisions.builders import list_entries, record_decision
from tests.sinks.builders import PhotoDirectory

FEATURES = "color-moments"


@pytest.fixture
def library(sample_library):
    return Library.open(sample_library.directory, features=FEATURES)


@pytest.fixture
def review(library):
    with library.review() as review:
        yield review


def open_first_listing(review):
    return review.by_keyword(review.overview().keywords[0].keyword)


def get_photo_ids(page):
    return [tile.photo for tile in page.tiles]


def get_verdicts(review, page):
    return [tile.verdict for tile in review.page(page.listing).tiles]


def get_keyword_origins(review, photo):
    return {assigned.keyword: assigned.origin for assigned in review.photo(photo).keywords}


def open_table_library(tmp_path, sample_library, map_keywords):
    rows = [
        f"{path},{';'.join(map_keywords(index, keywords))}"
        for index, (path, keywords) in enumerate(sample_library.truth.items())
    ]
    table_path = tmp_path / "photos.csv"
    table_path.write_text("\n".join(["photo,keywords", *rows]), encoding="utf-8")
    return Library.open(table_path, features=FEATURES)


@pytest.mark.parametrize("precision", [0.4, 0.8])
def test_listings_and_counts_match_suggest(library, review, precision):
    review.wait()  # A concurrent scan changes the thread count of a fit, and so its rounding.
    expected = {
        (review.photo_id(result.photo), entry.keyword): entry.probability
        for result in library.suggest(precision=precision)
        for entry in result.keywords
    }
    overview = review.overview(precision)
    actual = {}
    for count in overview.keywords:
        page = review.by_keyword(count.keyword, precision)
        scores = [tile.score for tile in page.tiles]
        assert scores == sorted(scores, reverse=True)
        assert page.n_sure == count.n_suggested
        actual |= {(tile.photo, tile.keyword): tile.score for tile in page.tiles[: page.n_sure]}
    assert actual == pytest.approx(expected)
    assert overview.n_suggested == len(expected) > 0
    assert overview.expected_wrong == pytest.approx(sum(1 - p for p in expected.values()), abs=1e-4)
    assert set(get_photo_ids(review.by_photo("suggested", precision))) == {
        photo for photo, _ in expected
    }


def test_decide_down_to_skips_rejected_photos_and_is_one_step(review):
    page = open_first_listing(review)
    rejected_tile = page.tiles[1]
    review.reject(rejected_tile.photo, rejected_tile.keyword)
    assert review.decide_down_to(page.listing, 2).n_accepted == 2
    assert get_verdicts(review, page)[:4] == ["accepted", "rejected", "accepted", None]
    assert review.status().n_unwritten == 2

    review.undo()
    assert get_verdicts(review, page)[:3] == [None, "rejected", None]
    assert review.status().n_unwritten == 0
    review.undo()
    assert review.undo().number is None
    assert get_photo_ids(review.by_keyword(rejected_tile.keyword)) == get_photo_ids(page)


def test_reopen_keeps_the_rest_of_the_step(review):
    page = open_first_listing(review)
    keyword = page.tiles[0].keyword
    review.decide_down_to(page.listing, 2)
    review.reject(page.tiles[2].photo, keyword)
    review.reopen(page.tiles[1].photo, keyword)
    assert get_verdicts(review, page)[:3] == ["accepted", None, "rejected"]


def test_rejected_keyword_is_not_suggested_again(library, review):
    tile = open_first_listing(review).tiles[0]
    photo, keyword = tile.photo, tile.keyword

    def is_suggested(review):
        suggested = [suggestion.keyword for suggestion in review.photo(photo, 0.1).suggestions]
        return keyword in suggested or photo in get_photo_ids(review.by_keyword(keyword, 0.1))

    assert is_suggested(review)
    review.reject(photo, keyword.upper())
    assert not is_suggested(review)
    review.wait()
    assert not is_suggested(review)
    with library.review() as next_review:
        assert not is_suggested(next_review)
        next_review.undo()
        next_review.wait()
        assert is_suggested(next_review)


def test_partially_tagged_photo_still_gets_suggestions(review):
    page = open_first_listing(review)
    review.decide_down_to(page.listing, page.n_sure - 1)
    review.wait()
    assert set(get_photo_ids(page)[: page.n_sure]) & set(get_photo_ids(review.by_photo()))


def test_a_complete_photo_gets_no_more_suggestions_until_that_is_undone(library, review):
    tile = open_first_listing(review).tiles[0]
    review.accept(tile.photo, "Rex")
    assert review.decide_rest(tile.photo, ["Rex"], accepted=False, complete=True).n_rejected == 0
    review.wait()
    assert tile.photo not in get_photo_ids(review.by_keyword(tile.keyword))
    with library.review() as next_review:
        next_review.undo()
        next_review.wait()
        assert tile.photo in get_photo_ids(next_review.by_keyword(tile.keyword))
        assert get_keyword_origins(next_review, tile.photo) == {"Rex": "accepted"}


def test_verdicts_match_the_catalog_after_random_operations(library, review):
    page, random = open_first_listing(review), Random(0)
    keyword = page.tiles[0].keyword
    for _ in range(60):
        position, accepted = random.randrange(6), random.random() < 0.5
        photo = page.tiles[position].photo
        match random.choice(["one", "one", "range", "reopen", "undo"]):
            case "one":
                review.decide([(photo, keyword, accepted)])
            case "range":
                review.decide_down_to(page.listing, position, accepted=accepted)
            case "reopen":
                review.reopen(photo, keyword)
            case "undo":
                review.undo()
        tracker = library._workspace.decisions.tracker
        tracker.update()
        stored = {tracker.get_identity(entry.file): entry.accepted for entry in list_entries()}
        verdict_names = {True: "accepted", False: "rejected", None: None}
        assert get_verdicts(review, page) == [
            verdict_names[stored.get(photo)] for photo in get_photo_ids(page)
        ]
        assert stored.keys().isdisjoint(get_photo_ids(review.by_keyword(keyword)))
        assert review.status().n_unwritten == sum(stored.values())


def test_a_decision_survives_a_crash(sample_library, review):
    photo = open_first_listing(review).tiles[0].photo
    script = (
        "import os, sys, tagkin\n"
        f"review = tagkin.Library.open(sys.argv[1], features={FEATURES!r}).review()\n"
        "review.accept(sys.argv[2], 'Rex')\n"
        "os._exit(9)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, sample_library.directory, photo]).returncode
        == 9
    )
    assert get_keyword_origins(review, photo) == {"Rex": "accepted"}


def test_no_request_blocks_on_a_refit(review, monkeypatch):
    page = open_first_listing(review)
    keyword = page.tiles[0].keyword
    started, release, get_model = threading.Event(), threading.Event(), refit.find_vocabulary_model

    def get_model_blocking(workspace):
        started.set()
        assert release.wait(60)
        return get_model(workspace)

    monkeypatch.setattr(refit, "find_vocabulary_model", get_model_blocking)
    review.rescan()
    assert started.wait(60)
    review.reject(page.tiles[0].photo, keyword)
    assert get_photo_ids(review.by_keyword(keyword)) == get_photo_ids(page)[1:]
    assert review.merge(keyword, "Rex").n_accepted
    review.undo()
    assert review.search(keyword).page.size and review.map().nodes and review.teach(wait=False).size
    assert review.audit(1).wrong.size and review.list_shoots() and review.table()
    assert review.preview(app="digikam").n_files == 0
    assert review.status().learning and review.status().fitting
    release.set()
    review.wait()
    assert page.tiles[0].photo not in get_photo_ids(review.by_keyword(keyword))
    assert get_photo_ids(review.page(page.listing)) == get_photo_ids(page)


def test_a_repeated_or_stale_action_does_nothing(review):
    page = open_first_listing(review)
    first, second = ((tile.photo, tile.keyword, True) for tile in page.tiles[:2])
    review.decide([first], action=Action("a", 1, page.revision))
    review.decide([second], action=Action("a", 2, page.revision))
    for _ in range(2):
        review.undo(action=Action("a", 3, page.revision))
    assert get_verdicts(review, page)[:2] == ["accepted", None]

    assert review.undo(action=Action("b", 1, page.revision)).is_stale
    assert review.decide_down_to(page.listing, 2, action=Action("b", 2, page.revision)).is_stale
    assert get_verdicts(review, page)[:3] == ["accepted", None, None]
    revision = review.page(page.listing).revision
    assert review.decide_down_to(page.listing, 2, action=Action("b", 3, revision)).n_accepted == 2


def test_photo_detail_includes_evidence(sample_library, review):
    truth = {review.photo_id(path): keywords for path, keywords in sample_library.truth.items()}
    review.wait()
    detail = review.photo(open_first_listing(review).tiles[0].photo)
    assert detail.suggestions[0].sure and detail.related
    for suggestion in detail.suggestions:
        assert suggestion.evidence
        assert all(suggestion.keyword in truth[source.photo] for source in suggestion.evidence)
    assert max(Image.open(io.BytesIO(review.picture(detail.photo, 48))).size) == 48


def test_picture_raises_for_a_replaced_file(sample_library, review):
    replaced, touched = list(sample_library.truth)[3:8:4]
    ids = [review.photo_id(path) for path in (replaced, touched)]
    review.wait()
    replaced.write_bytes(touched.read_bytes())
    touched.write_bytes(touched.read_bytes())
    with pytest.raises(UnreadablePhotoError, match="another image"):
        review.picture(ids[0])
    assert review.picture(ids[1]).startswith(b"\xff\xd8")


def test_typed_keywords_are_normalized_and_completed(review):
    photo = review.by_photo("untagged").tiles[0].photo
    assert review.accept(photo, " SEA ", "Pets | Seamus").keywords == ("sea", "Pets|Seamus")
    assert review.accept(photo, "sea").number is None
    assert review.complete("SEA") == ["sea", "Pets|Seamus"]


@pytest.mark.parametrize("keyword", ["", " | ", "two\nlines", "\ud800", "x" * 1001])
def test_invalid_keyword_stores_no_decision(review, keyword):
    with pytest.raises(InputError):
        review.accept(open_first_listing(review).tiles[0].photo, "valid", keyword)
    assert list_entries() == []


def test_undo_ignores_steps_of_other_libraries(review, tmp_path):
    other = PhotoDirectory(tmp_path / "other")
    step = record_decision(other.photo("a.jpg"), "dog", True)
    assert review.undo().number is None
    with pytest.raises(InputError):
        review.undo(step)
    assert len(list_entries()) == 1


def test_decisions_cover_ancestors_descendants_and_file_spellings(tmp_path, sample_library):
    def map_keywords(index, keywords):
        nested = [
            "Water|sea" if keyword == "sea" and index % 2 else keyword for keyword in keywords
        ]
        return nested if index % 4 != 3 else []

    flat_keyword_path = next(
        path
        for index, (path, keywords) in enumerate(sample_library.truth.items())
        if "sea" in keywords and index % 2 == 0
    )
    with open_table_library(tmp_path, sample_library, map_keywords).review() as review:
        first, second = get_photo_ids(review.by_keyword("sea"))[:2]
        review.reject(first, "Water")
        assert first not in get_photo_ids(review.by_keyword("Water|sea"))
        review.accept(second, "sea")
        assert get_keyword_origins(review, second) == {"sea": "accepted"}
        assert "Water" not in [
            suggestion.keyword for suggestion in review.photo(second).suggestions
        ]
        review.reject(review.photo_id(flat_keyword_path), "Water|sea")
        assert "sea" not in get_keyword_origins(review, review.photo_id(flat_keyword_path))


def test_teach_bootstraps_an_untagged_library(tmp_path, sample_library):
    with open_table_library(tmp_path, sample_library, lambda *_: []).review() as review:
        truth = {review.photo_id(path): keywords for path, keywords in sample_library.truth.items()}
        assert review.status().advice and review.overview().keywords == ()
        first_batch = get_photo_ids(review.teach(24))
        for photo in first_batch[1:]:
            review.decide_rest(photo, truth[photo], complete=True)
        second_batch = get_photo_ids(review.teach(24, skip=first_batch[:1]))
        assert len({*first_batch, *second_batch}) == 48
        assert review.status().error == ""
        predictions = [
            (photo, review.photo(photo).suggestions[0].keyword) for photo in second_batch
        ]
        assert sum(keyword in truth[photo] for photo, keyword in predictions) >= 16


def test_range_decision_on_search_results_skips_tagged_photos(sample_library, review):
    result = review.search("sea")
    assert 0 < result.n_tagged < result.page.size
    assert (
        review.decide_down_to(result.page.listing, result.n_tagged, accepted=False).n_rejected == 1
    )
    page = review.ask_about(result.page.listing, "Baltic")
    assert review.decide_down_to(page.listing, 2).keywords == ("Baltic",)
    assert review.similar(page.tiles[0].photo).page.size
    with pytest.raises(InputError, match="takes words"):
        review.search(str(next(iter(sample_library.truth))))


def test_audited_synonyms_can_be_merged(tmp_path, sample_library):
    def map_keywords(index, keywords):
        return ["ocean" if keyword == "sea" and index % 5 < 2 else keyword for keyword in keywords]

    with open_table_library(tmp_path, sample_library, map_keywords).review() as review:
        pairs = [{pair.keyword, pair.other} for pair in review.audit().synonyms]
        assert {"ocean", "sea"} in pairs
        review.merge("ocean", "sea")
        review.wait()
        counts = {count.keyword: count.n_photos for count in review.overview().keywords}
        assert counts["sea"] == sum("sea" in keywords for keywords in sample_library.truth.values())
        assert "ocean" not in {node.keyword for node in review.map().nodes}
        assert b"ocean" not in review.table()


def test_unconfirmed_keywords_are_listed_for_confirmation(review):
    before = open_first_listing(review)
    plan = review.preview(app="digikam", precision=0.8).plan
    assert review.write(plan).n_files
    with pytest.raises(InputError, match="out of date"):
        review.write(plan)
    review.wait()
    tile = review.by_keyword(before.tiles[0].keyword).tiles[0]
    assert tile.tagged and get_keyword_origins(review, tile.photo)[tile.keyword] == "unconfirmed"
    review.accept(tile.photo, tile.keyword)
    assert [change.confirmed for change in review.preview().changes] == [(tile.keyword,)]


def test_a_write_follows_a_photo_that_was_renamed_during_the_review(sample_library, review):
    decided, other = list(sample_library.truth)[3:8:4]
    review.accept(review.photo_id(decided), "Rex")
    moved = decided.rename(sample_library.directory / "moved.jpg")
    other.rename(decided)
    assert [change.photo for change in review.preview(app="digikam").changes] == [str(moved)]


def test_failed_source_reports_an_error_and_can_be_rescanned(tmp_path, sample_library):
    (empty := tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no photos"):
        Library.open(empty).review()
    (empty / "unreadable.jpg").touch()
    with Library.open(empty, features=FEATURES).review() as review:
        with pytest.raises(InputError, match="can be read"):
            review.overview()
        assert review.status().error
        next(iter(sample_library.truth)).rename(empty / "first.jpg")
        review.rescan()
        assert review.by_photo("all").size == 1
    with pytest.raises(InputError, match="closed"):
        review.overview()


def test_least_recently_used_listing_expires(review):
    used, unused = review.by_photo(), review.by_photo()
    for _ in range(state._MAX_LISTING_COUNT - 1):
        review.page(used.listing)
        review.by_photo()
    assert review.page(used.listing).size == used.size
    with pytest.raises(InputError, match="out of date"):
        review.page(unused.listing)
