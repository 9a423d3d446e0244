"""The `audit` command: finds wrong and missing keywords, synonyms and duplicates."""

import os
from dataclasses import astuple, replace
from typing import Any

from tagkin.catalog.results import Arrays
from tagkin.errors import InputError
from tagkin.operations.audit.outside_terms import find_outside_terms
from tagkin.operations.audit.results import (
    MIN_DEFAULT_SCORE,
    Audit,
    DuplicateFinding,
    OutsideFinding,
    PhotoFinding,
    RelabelFinding,
    SynonymFinding,
)
from tagkin.workspace.workspace import Workspace

__all__ = [
    "Audit",
    "DuplicateFinding",
    "OutsideFinding",
    "PhotoFinding",
    "RelabelFinding",
    "SynonymFinding",
    "audit_keywords",
    "audit_source",
]

_DEFAULT_LIMIT = 50
_CACHED_FINDING_COUNT = 1000


def audit_source(
    workspace: Workspace,
    *,
    limit: int | None = None,
    test: str | os.PathLike[str] | None = None,
    duplicates: bool = True,
) -> Audit:
    """Audit the keywords and find duplicates. A source without keywords has only the latter."""
    if test is not None and not duplicates:
        raise InputError("--test looks for duplicates, so it cannot go with --no-duplicates.")
    _check_limit(limit)
    outside = find_outside_terms(workspace)[:limit]
    if not duplicates:
        if outside and not workspace.get_photo_set(()).keywords:
            return Audit((), (), (), outside=outside)
        return replace(audit_keywords(workspace, limit=limit), outside=outside)
    from tagkin.operations.audit.duplicates import find_duplicates

    test_workspace = None if test is None else workspace.with_source(test)
    findings = tuple(find_duplicates(workspace, test_workspace)[:limit])
    if not workspace.get_photo_set(()).keywords:
        if not outside:
            workspace.reporter.note(
                f"{workspace.location} has no keywords to audit, so only duplicates are listed. "
                "If its directories are its classes, add --folder-names."
            )
        return Audit((), (), (), findings, outside)
    return replace(audit_keywords(workspace, limit=limit), duplicates=findings, outside=outside)


def audit_keywords(workspace: Workspace, *, limit: int | None = None) -> Audit:
    """Return up to `limit` findings of each kind, from the result cache if it is current."""
    from tagkin.concepts.table import decode_json_array, encode_json_array

    _check_limit(limit)
    cached_count = max(limit or 0, _CACHED_FINDING_COUNT)

    def compute_arrays() -> Arrays:
        from tagkin.operations.audit.auditor import Auditor

        audit = Auditor(workspace).run(cached_count)
        is_single_label = any(isinstance(finding, RelabelFinding) for finding in audit.wrong)
        return {"findings": encode_json_array([is_single_label, *astuple(audit)[:3]])}

    key = workspace.compute_state_key(), cached_count
    stored = workspace.get_or_compute("audit", key, compute_arrays, variant=workspace.features)
    is_single_label, wrong, missing, synonyms = decode_json_array(stored["findings"])
    return Audit(
        _load_findings(RelabelFinding, wrong, limit, default_limit=None)
        if is_single_label
        else _load_findings(PhotoFinding, wrong, limit),
        _load_findings(PhotoFinding, missing, limit),
        _load_findings(SynonymFinding, synonyms, limit),
    )


def _check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}.")


def _load_findings(
    finding_type: type,
    rows: list[list[Any]],
    limit: int | None,
    default_limit: int | None = _DEFAULT_LIMIT,
) -> tuple[Any, ...]:
    findings = (
        finding_type(*(tuple(cell) if isinstance(cell, list) else cell for cell in row))
        for row in rows[: limit or default_limit]
    )
    return tuple(finding for finding in findings if limit or finding.score >= MIN_DEFAULT_SCORE)
