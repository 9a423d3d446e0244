"""Search, the map and the audit, served from an earlier fit."""

import threading

import pytest

from tagkin import Library
from tagkin.demo import build_xmp_packet
from tagkin.operations.search import indexing
from tagkin.review import result_memo, scheduler


@pytest.fixture
def review(sample_library, monkeypatch):
    """Refits, and the updates that follow them, wait for `Review.wait`."""
    monkeypatch.setattr(result_memo, "MAX_INLINE_SECONDS", 0)
    monkeypatch.setattr(scheduler, "_DEBOUNCE_SECONDS", 3600)
    monkeypatch.setattr(scheduler, "_MAX_REFIT_DELAY_SECONDS", 3600)
    with Library.open(sample_library.directory, features="color-moments").review() as review:
        review.wait()
        yield review


def list_tagged_photos(result):
    return {tile.photo for tile in result.page.tiles[: result.n_tagged]}


def write_sidecar(path, keywords):
    path.with_name(f"{path.name}.xmp").write_bytes(build_xmp_packet(keywords))


def wait_for_update(review):
    review.wait()
    if thread := review._state.result_updater._thread:
        thread.join(60)
    assert not review.status().updating


def test_search_follows_decisions_before_the_update(review):
    before = review.search("sea")
    tagged, untagged = before.page.tiles[0].photo, before.page.tiles[before.n_tagged].photo
    review.reject(tagged, "sea")
    review.accept(untagged, "sea", "Pets|Rex")
    during = review.search("sea", wait=False)
    assert during.is_outdated and review.status().updating
    assert list_tagged_photos(during) == list_tagged_photos(before) - {tagged} | {untagged}
    assert tagged not in [tile.photo for tile in during.page.tiles]
    assert list_tagged_photos(review.search("Pets", wait=False)) == {untagged}
    assert review.similar(tagged, wait=False).page.size

    review.undo()
    expected = list_tagged_photos(before) - {tagged}
    assert list_tagged_photos(review.search("sea", wait=False)) == expected
    wait_for_update(review)
    after = review.search("sea", wait=False)
    assert (list_tagged_photos(after), after.is_outdated) == (expected, False)


def test_search_follows_the_source_while_a_blocked_update_runs(sample_library, review, monkeypatch):
    before, release = review.search("sea"), threading.Event()
    path_by_id = {review.photo_id(path): path for path in sample_library.truth}
    deleted, edited = (tile.photo for tile in before.page.tiles[:2])
    path_by_id[deleted].unlink()
    write_sidecar(path_by_id[edited], ["Rex"])
    get_index = indexing.get_library_index
    monkeypatch.setattr(indexing, "get_library_index", lambda w: release.wait(60) and get_index(w))
    review.rescan()
    review.wait()
    during = review.search("sea", wait=False)
    assert list_tagged_photos(review.search("Rex", wait=False)) == {edited}
    release.set()
    assert during.is_outdated
    assert list_tagged_photos(during) == list_tagged_photos(before) - {deleted, edited}


def test_the_map_follows_decisions_before_the_update(review):
    renamed, merged, kept, excluded, *_ = review.map().nodes
    review.merge(renamed.keyword, "Rex")
    review.merge(merged.keyword, kept.keyword)
    review.exclude(excluded.keyword)
    review.reject(renamed.samples[0].photo, "Rex")
    during = review.map(wait=False)
    node = during.nodes[0]
    assert during.is_outdated
    assert (node.label, node.x, node.samples) == ("Rex", renamed.x, renamed.samples[1:])
    counts = {node.keyword: node.n_photos for node in during.nodes}
    assert {other for node in during.nodes for other in node.nearest} <= counts.keys()
    assert counts == {node.keyword: node.n_photos for node in review.map().nodes}


def test_the_audit_drops_resolved_findings_before_the_update(sample_library, review):
    for path, keywords in list(sample_library.truth.items())[:24:2]:
        write_sidecar(path, keywords[1:])
    review.rescan()
    review.wait()
    partially_tagged = review.by_photo("untagged").tiles[0].photo
    review.accept(partially_tagged, "Rex")
    first, *others = review.audit().missing.tiles
    assert partially_tagged not in [tile.photo for tile in (first, *others)]
    review.accept(first.photo, first.keyword)
    during = review.audit(wait=False)
    assert during.is_outdated and others
    assert [(t.photo, t.keyword) for t in during.missing.tiles] == [
        (t.photo, t.keyword) for t in others
    ]


def test_a_decision_during_a_computation_does_not_reach_it(review, monkeypatch):
    get_related = indexing._get_related_keywords

    def rename_and_get_related(*arguments):
        review.merge("sea", "Baltic")
        monkeypatch.setattr(indexing, "_get_related_keywords", get_related)
        return get_related(*arguments)

    monkeypatch.setattr(indexing, "_get_related_keywords", rename_and_get_related)
    assert review.search("sea").n_tagged == review.search("Baltic", wait=False).n_tagged > 0
