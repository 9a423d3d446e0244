"""The latest audit's findings that still apply, and the duplicates."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from tagkin.operations.audit import (
    Audit,
    DuplicateFinding,
    PhotoFinding,
    audit_source,
)
from tagkin.review.listings import Listing, ListingEntry
from tagkin.review.overlay import DecisionOverlay
from tagkin.review.result_memo import ComputedResult, ResultMemo
from tagkin.review.results import (
    AuditResult,
    DuplicatePage,
    OutsideKeyword,
    PhotoName,
    SynonymPair,
)
from tagkin.review.state import ReviewState
from tagkin.workspace.workspace import Workspace


class AuditRunner:
    """The duplicates have a result of their own, since finding them decodes every photo."""

    def __init__(self, state: ReviewState) -> None:
        self._state = state
        self._audit_memo = ResultMemo(state, partial(audit_source, duplicates=False))
        self._duplicate_memo = ResultMemo(state, _find_duplicates, uses_decisions=False)

    def run_audit(self, limit: int | None, wait: bool) -> AuditResult:
        """Audit the keywords, and open a listing each of the wrong and the missing ones."""
        if limit is None:
            computed, is_outdated = self._audit_memo.get_result(wait)
        else:
            compute = partial(audit_source, limit=limit, duplicates=False)
            computed, is_outdated = self._audit_memo.compute_variant(compute), False
        with self._state.lock_overlay() as overlay:
            audit, findings = computed.value, _FindingFilter(computed, overlay, is_outdated)
            wrong, missing = (
                self._state.open_listing(findings.create_listing(kind))
                for kind in (audit.wrong, audit.missing)
            )
            synonyms, outside = findings.list_synonyms(), findings.list_outside_keywords()
        return AuditResult(wrong, missing, synonyms, outside, is_outdated)

    def open_duplicate_listing(self, wait: bool) -> DuplicatePage:
        """List each group of duplicates: one photo, and then its copies."""
        computed, is_outdated = self._duplicate_memo.get_result(wait)
        snapshot = self._state.wait_for_snapshot()
        findings = [
            finding
            for finding in computed.value
            if all(computed.find_photo(snapshot, path) for path in (finding.photo, finding.other))
        ]
        entries = []
        for path, finding in _iter_groups(findings):
            others = computed.get_photo_names(snapshot, [finding.other] if finding else [])
            note = _describe_copy(path, finding)
            entries.append(
                ListingEntry(computed.id_by_path[path], path, note=note, examples=others)
            )
        page = self._state.open_listing(Listing.from_entries(entries, computed.revision))
        return DuplicatePage(page, len({finding.photo for finding in findings}), is_outdated)


class _FindingFilter:
    """Drops the findings that a decision or an edit has resolved. The caller holds the lock."""

    def __init__(
        self, computed: ComputedResult[Audit], overlay: DecisionOverlay, is_outdated: bool
    ) -> None:
        self._computed = computed
        self._overlay = overlay
        self._is_outdated = is_outdated
        self._get_current_name = overlay.follow_renames(computed.revision)
        self._is_learned = overlay.create_learned_filter(computed.revision)
        self._count_photos = overlay.create_photo_counter()

    def create_listing(self, findings: Iterable[PhotoFinding]) -> Listing:
        snapshot, computed = self._overlay.snapshot, self._computed
        entries = [
            ListingEntry(
                *(photo, finding.photo, snapshot.get_usual_spelling(finding.keyword)),
                *(finding.score, finding.why),
                examples=computed.get_photo_names(snapshot, finding.examples),
            )
            for finding in findings
            if (photo := computed.find_photo(snapshot, finding.photo))
            and not (self._is_outdated and self._is_resolved(photo, finding))
        ]
        return Listing.from_entries(entries, computed.revision)

    def list_synonyms(self) -> tuple[SynonymPair, ...]:
        return tuple(
            SynonymPair(
                *(pair.keyword, pair.other, pair.why),
                *(
                    self._get_count(pair.keyword, pair.n_photos),
                    self._get_count(pair.other, pair.n_other),
                ),
                examples=self._get_photo_names(pair.examples),
                other_examples=self._get_photo_names(pair.other_examples),
            )
            for pair in self._computed.value.synonyms
            if self._is_learned(pair.keyword) and self._is_learned(pair.other)
        )

    def list_outside_keywords(self) -> tuple[OutsideKeyword, ...]:
        return tuple(
            OutsideKeyword(
                finding.keyword,
                finding.other,
                finding.why,
                count,
                self._get_photo_names(finding.examples),
            )
            for finding in self._computed.value.outside
            if (count := self._get_count(finding.keyword, finding.n_photos))
            and self._is_learned(finding.keyword)
        )

    def _is_resolved(self, photo: str, finding: PhotoFinding) -> bool:
        overlay, keyword = self._overlay, self._get_current_name(finding.keyword)
        return (
            overlay.is_excluded(keyword)
            or overlay.get_verdict(photo, keyword) is not None
            or overlay.has_confirmed(photo, keyword) != (finding.kind == "wrong")
        )

    def _get_count(self, keyword: str, computed_count: int) -> int:
        return self._count_photos(keyword) if self._is_outdated else computed_count

    def _get_photo_names(self, paths: Iterable[str]) -> tuple[PhotoName, ...]:
        return self._computed.get_photo_names(self._overlay.snapshot, paths)


def _find_duplicates(workspace: Workspace) -> list[DuplicateFinding]:
    from tagkin.operations.audit.duplicates import find_duplicates

    return find_duplicates(workspace, None)


def _iter_groups(
    findings: Sequence[DuplicateFinding],
) -> Iterator[tuple[str, DuplicateFinding | None]]:
    """Yield each group's first path with None, then each of its direct and indirect copies once."""
    copies, children = {finding.photo for finding in findings}, defaultdict(list)
    for finding in findings:
        children[finding.other].append(finding)
    for root in [path for path in children if path not in copies]:
        yield root, None
        queue = [root]
        for parent in queue:
            for finding in children[parent]:
                if finding.photo in copies:
                    copies.remove(finding.photo)
                    queue.append(finding.photo)
                    yield finding.photo, finding


def _describe_copy(path: str, finding: DuplicateFinding | None) -> str:
    """`finding.why` is not used, since it names keywords that a decision may have changed."""
    location = f"in {os.path.basename(os.path.dirname(path))}"
    if finding is None:
        return location
    return f"{'exact' if finding.exact else 'near'} copy {location}{', a leak' * finding.leak}"
