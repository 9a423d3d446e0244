"""`Review`, the facade that Python programs and the web app call."""

import os
from collections.abc import Iterable
from typing import Self

from tagkin.operations.map import get_keyword_map
from tagkin.operations.suggest import DEFAULT_PRECISION
from tagkin.review import (
    drafts,
    external_photo,
    keyword_input,
    keyword_map,
    output,
    photo_detail,
    refit,
    shoots,
    suggestions,
    teaching,
    thumbnails,
    vocabulary,
)
from tagkin.review.actions import Action
from tagkin.review.audit import AuditRunner
from tagkin.review.listings import PAGE_SIZE
from tagkin.review.result_memo import ResultMemo
from tagkin.review.results import (
    AuditResult,
    ChangeSummary,
    DuplicatePage,
    KeywordUsage,
    ListingCounts,
    MapLayout,
    Overview,
    Page,
    PhotoApp,
    PhotoDetail,
    SearchPage,
    Shoot,
    Status,
    Step,
    SuggestedKeyword,
    Verdict,
)
from tagkin.review.search import Searcher
from tagkin.review.status import get_status
from tagkin.review.steps import commit_step
from tagkin.review.suggestions import PhotoFilter
from tagkin.review.thumbnails import THUMBNAIL_SIZE
from tagkin.sinks.results import PastApply
from tagkin.workspace.workspace import Workspace


class Review:
    """An interactive review of a library's suggestions. Create one with `Library.review`.

    A `photo` parameter is a catalog id, which `photo_id` returns for a path. All methods are
    thread-safe. Methods that need photos block until the first scan and fit are done. Only `wait`
    and `teach` wait for a later refit. Each call that decides commits one step, which `undo`
    reverts as a whole. With an `action`, a repeated or stale call does nothing. Only `write`
    changes the library's files.

    Search, the audit and the map need a fit of their own. With `wait=False` they return their
    previous result with the later decisions applied, set `is_outdated`, and update it in the
    background.
    """

    def __init__(self, workspace: Workspace, *, incremental: bool = False) -> None:
        self._state = refit.start_review(workspace, is_incremental=incremental)
        self._searcher, self._audit_runner = Searcher(self._state), AuditRunner(self._state)
        self._map_memo = ResultMemo(self._state, get_keyword_map)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop learning, after any running write. All decisions are already stored."""
        self._state.close()

    def status(self) -> Status:
        """Return the progress and counts, without waiting for a scan or fit."""
        return get_status(self._state)

    def wait(self) -> None:
        """Block until the model has been refitted on every decision so far."""
        refit.wait_for_refit(self._state)

    def wait_for_scan(self) -> None:
        """Block until the first scan has read every photo. Only an incremental review needs it."""
        self._state.wait_for_scan()

    def rescan(self) -> None:
        """Read the source again in the background. Call it after files have changed."""
        self._state.invalidate_source()

    def photo_id(self, path: str | os.PathLike[str]) -> str:
        """Return the catalog id of the library's file at `path`."""
        return photo_detail.get_photo_id(self._state, path)

    def overview(
        self, precision: float = DEFAULT_PRECISION, *, shoot: str | None = None
    ) -> Overview:
        """Count the undecided suggestions at `precision` for each keyword, largest count first."""
        return suggestions.get_overview(self._state, precision, shoot)

    def by_keyword(
        self,
        keyword: str,
        precision: float = DEFAULT_PRECISION,
        *,
        shoot: str | None = None,
        stacked: bool = True,
    ) -> Page:
        """Open a listing of the photos suggested for `keyword`, by descending probability.

        Photos to which `apply` wrote `keyword` as unconfirmed come first. Photos that do not meet
        `precision` start at index `Page.n_sure`. `shoot` and `stacked` are those of `by_shoot`.
        """
        return suggestions.open_keyword_listing(self._state, keyword, precision, shoot, stacked)

    def by_verdict(self, keyword: str, verdict: Verdict, *, shoot: str | None = None) -> Page:
        """Open a listing of the photos for which `keyword` is "accepted" or "rejected"."""
        return suggestions.open_decided_listing(self._state, keyword, verdict, shoot)

    def list_shoots(self, precision: float = DEFAULT_PRECISION) -> list[Shoot]:
        """Return the shoots, newest first, with their counts of suggestions at `precision`."""
        return shoots.list_shoots(self._state, precision)

    def by_shoot(self, shoot: str, *, stacked: bool = True) -> Page:
        """Open a listing of the shoot id `shoot`. With `stacked`, bursts share a tile."""
        return shoots.open_shoot_listing(self._state, shoot, stacked)

    def ask_about_shoot(self, shoot: str, *, stacked: bool = True) -> Page:
        """Open a listing of the few photos of `shoot` whose keywords say most about the others."""
        return shoots.open_question_listing(self._state, shoot, stacked)

    def by_photo(
        self, which: PhotoFilter = "suggested", precision: float = DEFAULT_PRECISION
    ) -> Page:
        """Open a listing of the photos with suggestions at `precision`, the untagged, or all."""
        return suggestions.open_photo_listing(self._state, which, precision)

    def page(self, listing: int, start: int = 0, count: int = PAGE_SIZE) -> Page:
        """Return up to `count` tiles of `listing` from index `start`, with current verdicts."""
        return self._state.get_page(listing, start, count)

    def count_undecided(self, listing: int) -> ListingCounts:
        """Count the photos of `listing` that meet the precision and have no verdict."""
        with self._state.lock_overlay() as overlay:
            return self._state.get_listing(listing).count_undecided(overlay)

    def find_position(self, listing: int, photo: str) -> int | None:
        """Return the index of `photo` in `listing`, or None."""
        return self._state.get_listing(listing).find_index(photo)

    def photo(self, photo: str, precision: float = DEFAULT_PRECISION) -> PhotoDetail:
        """Return the keywords of `photo`, its suggestions at `precision`, and the next best."""
        return photo_detail.get_photo_detail(self._state, photo, precision)

    def picture(self, photo: str, size: int = THUMBNAIL_SIZE) -> bytes:
        """Return a JPEG of `photo` without metadata, at most `size` pixels on its longer edge."""
        return thumbnails.render_photo(self._state, photo, size)

    def complete(self, text: str, count: int = 8) -> list[str]:
        """Return up to `count` keywords that contain `text`: prefix matches, then by frequency."""
        return keyword_input.complete_keyword(self._state, text, count)

    def accept(self, photo: str, *keywords: str) -> Step:
        """Add `keywords` to `photo`. They can be suggested, existing or new keywords."""
        return self.decide((photo, keyword, True) for keyword in keywords)

    def reject(self, photo: str, *keywords: str) -> Step:
        """Remove `keywords` from `photo` if it has them, and never suggest them for it again."""
        return self.decide((photo, keyword, False) for keyword in keywords)

    def decide(
        self, verdicts: Iterable[tuple[str, str, bool]], *, action: Action | None = None
    ) -> Step:
        """Store `(photo, keyword, accepted)` tuples. If one is invalid, none is stored."""
        return commit_step(self._state, action, drafts.draft_verdicts, list(verdicts))

    def decide_rest(
        self,
        photo: str,
        keywords: Iterable[str],
        *,
        accepted: bool = True,
        complete: bool = False,
        stack: Iterable[str] = (),
        action: Action | None = None,
    ) -> Step:
        """Accept or reject those `keywords` of `photo`, and of its `stack`, that have no verdict.

        `complete=True` marks the photo as fully tagged, so that the keywords it lacks become
        negative examples. A photo that is left with no keyword is not marked.
        """
        arguments = [photo, *stack], list(keywords), accepted, complete
        return commit_step(self._state, action, drafts.draft_remaining_keywords, *arguments)

    def decide_down_to(
        self, listing: int, position: int, *, accepted: bool = True, action: Action | None = None
    ) -> Step:
        """Accept or reject the undecided photos of `listing` at indices 0 through `position`."""
        arguments = self._state.get_listing(listing), position, accepted
        return commit_step(self._state, action, drafts.draft_range, *arguments)

    def list_keywords(self) -> list[KeywordUsage]:
        """Return every keyword in use, and their ancestors, in hierarchical order."""
        return vocabulary.list_keywords(self._state)

    def merge(self, keyword: str, into: str, *, action: Action | None = None) -> Step:
        """Replace `keyword` with `into` in every photo, and in the paths of its descendants.

        If `into` is new this is a rename, and if only its parent differs, a move.
        """
        return commit_step(self._state, action, vocabulary.draft_rename, keyword, into)

    def exclude(self, keyword: str, *, excluded: bool = True, action: Action | None = None) -> Step:
        """Stop or resume learning `keyword` and its descendants, in every command."""
        return commit_step(self._state, action, vocabulary.draft_exclusion, keyword, excluded)

    def undo(self, step: int | None = None, *, action: Action | None = None) -> Step:
        """Revert `step`. The default is the library's latest step, even from an earlier review."""
        return commit_step(self._state, action, drafts.draft_undo, step)

    def redo(self, *, action: Action | None = None) -> Step:
        """Restore the step that was undone last, unless a decision was made since."""
        return commit_step(self._state, action, drafts.draft_redo)

    def reopen(
        self, photo: str, keyword: str, *, stack: Iterable[str] = (), action: Action | None = None
    ) -> Step:
        """Make `keyword` undecided for `photo` and its `stack`, as a step that `undo` reverts."""
        return commit_step(self._state, action, drafts.draft_clearing, [photo, *stack], keyword)

    def teach(self, count: int = 20, *, skip: Iterable[str] = (), wait: bool = True) -> Page:
        """Open a listing of the `count` most informative photos to tag, except the ids in `skip`.

        Finish each photo with `decide_rest(..., complete=True)`. With `wait`, it first waits for
        the model to learn from the previous batch.
        """
        if wait:
            self.wait()
        return teaching.open_teaching_listing(self._state, count, skip)

    def search(self, query: str, *, wait: bool = True) -> SearchPage:
        """Open a listing of the `Library.search` results for `query`, which cannot be a path."""
        return self._searcher.search_by_text(query, wait)

    def similar(self, photo: str, *, wait: bool = True) -> SearchPage:
        """Open a listing of the photos that are similar to `photo`."""
        return self._searcher.search_by_photo(photo, wait)

    def ask_about(self, listing: int, keyword: str) -> Page:
        """Open a copy of `listing` in which `keyword`, which can be new, is to be decided on."""
        return suggestions.copy_listing_with_keyword(self._state, listing, keyword)

    def audit(self, limit: int | None = None, *, wait: bool = True) -> AuditResult:
        """Audit the keywords. Resolve its findings with `reject`, `accept` and `merge`."""
        return self._audit_runner.run_audit(limit, wait)

    def find_duplicates(self, *, wait: bool = True) -> DuplicatePage:
        """Open a listing of the duplicates of `Library.audit`, group by group."""
        return self._audit_runner.open_duplicate_listing(wait)

    def map(self, *, wait: bool = True) -> MapLayout:
        """Return the keywords laid out by their distances, with sample photos."""
        return keyword_map.get_map_layout(self._state, self._map_memo, wait)

    def apps(self) -> list[PhotoApp]:
        """Return the photo apps that keywords can be written for."""
        return output.list_photo_apps(self._state)

    def preview(
        self, *, app: str | None = None, precision: float | None = None, embed: bool = False
    ) -> ChangeSummary:
        """Preview writing the decisions, or the suggestions at `precision`.

        `app` and `embed` are those of `Library.plan_apply`. Pass the result's `plan` to `write`.
        """
        return output.preview_apply(self._state, app=app, precision=precision, embed=embed)

    def list_applies(self) -> list[PastApply]:
        """Return the writes that can be undone, latest first."""
        return output.list_past_applies(self._state)

    def preview_undo(self, run: int | None = None) -> ChangeSummary:
        """Preview reverting the write `run`, or the latest. `plan` is None if there is none."""
        return output.preview_undo(self._state, run)

    def write(self, plan: int) -> ChangeSummary:
        """Apply the `plan` id from `preview` or `preview_undo`. An id can be used only once."""
        return output.write_plan(self._state, plan)

    def get_last_outcome(self) -> ChangeSummary | None:
        """Return the result of this review's latest `write`, or None."""
        return self._state.last_outcome

    def table(self, *, unconfirmed: bool = False) -> bytes:
        """Return all photos' keywords, with decisions applied, as the CSV of `Library.export`."""
        return output.export_csv(self._state, unconfirmed)

    def export_download(self, *, unconfirmed: bool = False) -> tuple[str, bytes]:
        """Return a file name and `table()`, or a CSV or XLSX source with the decisions in it."""
        return output.export_download(self._state, unconfirmed)

    def suggest_for(
        self,
        path: str | os.PathLike[str],
        *,
        precision: float | None = None,
        top: int | None = None,
    ) -> tuple[SuggestedKeyword, ...]:
        """Suggest keywords for the file at `path`, at `precision` (default 0.8) or the `top` best.

        The file need not belong to the library, and nothing about it is stored.
        """
        return external_photo.suggest_for_file(self._state, path, precision=precision, top=top)
