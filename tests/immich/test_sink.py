import csv
import os

import pytest

from tagkin import Library
from tagkin.apps.immich import client
from tagkin.errors import InputError, ServerError
from tagkin.sinks.immich import writer
from tests.immich.account import get_id, wait_until


@pytest.fixture
def plan_table(tmp_path):
    """A function that previews adding `keywords` to the photos `keys`."""

    def plan_keywords(library, keys, keywords):
        with open(path := tmp_path / "table.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("photo", "keywords"), *((k, keywords) for k in keys)])
        return library.plan_apply(table=path)

    return plan_keywords


def test_apply_sends_one_call_and_undo_keeps_other_tags(account, requests, plan_table, home):
    first, second = account.upload_photos(["red", "blue"])
    account.add_tags([first], "Trip", "Animals/dog")
    with Library.open(account.url) as library:
        plan = plan_table(library, [first, second], "trip; Animals|dog; AC/DC")
        assert account.get_tags(second) == set()
        outcome = library.apply(plan)
        assert outcome.changes == plan.changes and not outcome.skipped
        assert requests.count(("PUT", "/tags/assets")) == 2
        expected = {"Trip", "Animals/dog", "AC|DC"}
        assert account.get_tags(first) == account.get_tags(second) == expected
        assert [(run.n_files, run.n_added) for run in library.list_applies()] == [(2, 4)]
        account.add_tags([second], "later")
        assert not library.undo(library.plan_undo()).skipped
        assert account.get_tags(first) == {"Trip", "Animals/dog"}
        assert account.get_tags(second) == {"later"}
        assert library.list_applies() == []
    key = os.environ["IMMICH_API_KEY"].encode()
    files = [path for path in home.rglob("*") if path.is_file()]
    assert files and not any(key in path.read_bytes() for path in files)


@pytest.mark.parametrize("stopped_method", ["PUT", "DELETE"])
def test_an_interrupted_run_is_undone_completely(account, requests, plan_table, stopped_method):
    keys = account.upload_photos(["red"] * 4)
    account.add_tags(keys, "own")
    tickets = iter(range(3))  # The tag calls that succeed before the server stops.
    requests.should_fail = lambda method, path: (
        method == stopped_method and path.endswith("/assets") and next(tickets, None) is None
    )
    with Library.open(account.url) as library, pytest.raises(ServerError):
        library.apply(plan_table(library, keys, "a; b"))
        library.undo(library.plan_undo())
    requests.should_fail = None
    with Library.open(account.url) as library:
        assert library.list_applies()[0].n_files == (3 if stopped_method == "PUT" else 4)
        assert not library.undo(library.plan_undo()).skipped
        assert library.list_applies() == []
    assert [account.get_tags(key) for key in keys] == [{"own"}] * 4


@pytest.mark.parametrize("failure_count", [1, 3], ids=["retried", "run again"])
def test_a_crash_during_a_tag_call_leaves_no_stale_sidecar(fake_account, plan_table, failure_count):
    (key,) = fake_account.upload_photos(["red"])
    server = fake_account.server

    def run_with_crash(command):
        server.crash_statuses = [502] * failure_count
        try:
            return command()
        except ServerError:
            return command()

    with Library.open(server.url) as library:
        outcome = run_with_crash(lambda: library.apply(plan_table(library, [key], "dog")))
        assert not outcome.skipped
        assert server.sidecars[get_id(key)] == fake_account.get_tags(key) == {"dog"}
        assert not run_with_crash(lambda: library.undo(library.plan_undo())).skipped
        assert server.sidecars[get_id(key)] == fake_account.get_tags(key) == set()
        assert library.list_applies() == []


def test_writing_needs_write_permissions(account, plan_table, monkeypatch):
    keys = account.upload_photos(["red"])
    monkeypatch.setenv("IMMICH_API_KEY", account.create_key(client.READ_PERMISSIONS))
    with Library.open(account.url) as library:
        plan = plan_table(library, keys, "dog")
        with pytest.raises(InputError, match=r"tag\.create, tag\.asset"):
            library.apply(plan)


def test_skips_trashed_and_locked_assets_and_keywords_that_immich_alters(account, plan_table):
    trashed, locked, other = keys = account.upload_photos(["red", "green", "blue"])
    with Library.open(account.url) as library:
        assert "cannot hold" in plan_table(library, [other], "1.50").skipped[0].reason
        plan = plan_table(library, keys, "dog")
        account.trash_photo(trashed)
        account.set_visibility(locked, "locked")
        outcome = library.apply(plan)
    assert [change.photo for change in outcome.changes] == [other]
    assert {skip.path for skip in outcome.skipped} == {trashed, locked}
    assert account.get_tags(trashed) == set()


def test_reports_only_what_held_on_a_read_only_library(fake_account, plan_table):
    read_only, writable = keys = fake_account.upload_photos(["red", "blue"])
    read_only_ids = fake_account.server.read_only_ids
    read_only_ids.add(get_id(read_only))
    with Library.open(fake_account.url) as library:
        outcome = library.apply(plan_table(library, keys, "dog"))
        assert [change.photo for change in outcome.changes] == [writable]
        assert [skip.path for skip in outcome.skipped] == [read_only]
        read_only_ids.add(get_id(writable))
        outcome = library.undo(library.plan_undo())
        assert not outcome.changes and "read-only" in outcome.skipped[0].reason
        read_only_ids.clear()
        assert len(library.undo(library.plan_undo()).changes) == 1
    assert fake_account.get_tags(writable) == set()


def test_paused_jobs_end_the_run_and_leave_it_undoable(fake_account, plan_table, monkeypatch):
    (key,) = fake_account.upload_photos(["red"])
    with Library.open(fake_account.url) as library:
        fake_account.server.is_paused = True
        with monkeypatch.context() as patch, pytest.raises(ServerError, match="job queues"):
            patch.setattr(writer, "JOB_TIMEOUT_SECONDS", 0.1)
            library.apply(plan_table(library, [key], "dog"))
        fake_account.server.is_paused = False
        library.undo(library.plan_undo())
    assert fake_account.get_tags(key) == set()


def test_the_fake_loses_a_second_call(fake_account):
    (key,) = fake_account.upload_photos(["red"])
    fake_account.server.is_paused = True
    for tag in fake_account.request("PUT", "/tags", tags=["a", "b"]).json():
        fake_account.request("PUT", "/tags/assets", tagIds=[tag["id"]], assetIds=[get_id(key)])
    assert fake_account.get_tags(key) == {"a", "b"}
    fake_account.server.is_paused = False
    wait_until(lambda: fake_account.get_tags(key) == {"a"}, timeout=5)
