"""Converts the actions of an audit table into requests."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from tagkin.errors import InputError
from tagkin.keywords import fold_keyword, normalize_keyword
from tagkin.operations.apply.request_builder import RequestBuilder
from tagkin.photo import Photo
from tagkin.reporting import Reporter
from tagkin.sinks.results import Skip
from tagkin.tables.photo_paths import resolve_photo_paths
from tagkin.tables.table import Table

_ACTION_BY_KIND = {
    "wrong": "remove",
    "missing": "add",
    "synonym": "merge",
    "duplicate": "drop",
    "outside": "merge",
}
_NO_ACTIONS = ("", "keep", "skip", "no")
_MERGE_PREFIX = "merge into "
_RELABEL_ACTION = "relabel"
_RELABEL_PREFIX = "relabel to "
_DROP_REASON = "`drop` only omits it from a data set that `tagkin export` writes"
_DIRECTORY_LABEL_REASON = (
    "its label is its directory's name, and photos are never moved; write corrected directories "
    "with `tagkin export --folder-names --format classes --from`"
)


@dataclass
class AuditEffects:
    """The effects of an audit's actions that a `Request` cannot express."""

    dropped_photos: set[str] = field(default_factory=set)
    replacements: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each photo key, the new keyword by the folded keyword that it replaces."""

    def record_replacement(self, photo: Photo, old_keyword: str, new_keyword: str) -> None:
        self.replacements.setdefault(photo.path, {})[fold_keyword(old_keyword)] = new_keyword


class _ActionRow(NamedTuple):
    """A row with an action. A relabeling has the kind `relabel`, and its new label in `other`."""

    location: str
    photo: str | None
    kind: str
    keyword: str
    other: str
    action: str

    def create_error(self, cause: str) -> InputError:
        return InputError(
            f"{self.location}: {cause}. Nothing was written.",
            remedy="Correct the row, and apply the file again.",
        )


def is_audit_table(table: Table) -> bool:
    """Detect an audit even without its `action` column, or its wrong keywords would be added."""
    if table.find_column("action") is not None:
        return True
    column = table.find_column("kind")
    return column is not None and not _ACTION_BY_KIND.keys().isdisjoint(
        map(fold_keyword, table.get_texts(column))
    )


def request_audit_actions(
    requests: RequestBuilder, table: Table, reporter: Reporter, *, for_export: bool
) -> AuditEffects:
    """Add the actions of `table` to `requests`. Only an export can drop or move a photo."""
    rows = list(map(_validate_row, _read_action_rows(table, reporter)))
    if not rows:
        reporter.note(f"No row of {table.path} has an action. Fill in its `action` column.")
    rows = [expanded for row in rows for expanded in _expand_outside_row(requests, row)]
    merges = _resolve_merges(requests, [row for row in rows if row.kind == "synonym"])
    effects = AuditEffects()
    first_rows: dict[tuple[str, str], _ActionRow] = {}
    for row in rows:
        if row.kind == "synonym" or not (photo := requests.find_photo(str(row.photo))):
            continue
        if row.kind == "duplicate":
            if for_export:
                effects.dropped_photos.add(photo.path)
            else:
                requests.skipped.append(Skip(photo.path, _DROP_REASON))
            continue
        key = requests.get_keyword_key(row.keyword)
        first = first_rows.setdefault((photo.path, key), row)
        if first.kind != row.kind or (row.kind == "relabel" and first.other != row.other):
            raise row.create_error(f"it contradicts {first.location}; clear one of the two actions")
        if row.kind == "wrong":
            requests.remove_keyword(photo, row.keyword)
        elif row.kind == "missing":
            requests.add_keywords(photo, [merges.get(key, row.keyword)])
        elif reason := _find_relabel_obstacle(requests, photo, row, for_export):
            requests.skipped.append(Skip(photo.path, reason))
        else:
            new_label = merges.get(requests.get_keyword_key(row.other), row.other)
            for spelling in requests.find_spellings(photo, row.keyword):
                effects.record_replacement(photo, spelling, new_label)
            if requests.get_keyword_key(new_label) != key:
                requests.remove_keyword(photo, row.keyword)
                requests.add_keywords(photo, [new_label])
    removals = {pair for pair, row in first_rows.items() if row.kind != "missing"}
    for photo in requests.photos if merges else ():
        _request_merges(requests, photo, merges, removals, effects)
    return effects


def _find_relabel_obstacle(
    requests: RequestBuilder, photo: Photo, row: _ActionRow, for_export: bool
) -> str | None:
    """Return why relabeling would leave `photo` with two labels, or None if it would not."""
    has_label = bool(requests.find_spellings(photo, row.keyword))
    directory_name = os.path.basename(os.path.dirname(photo.path))
    is_directory_label = fold_keyword(directory_name) == fold_keyword(row.keyword)
    if has_label:
        is_fixed = is_directory_label and requests.has_directory_keywords and not for_export
        return _DIRECTORY_LABEL_REASON if is_fixed else None
    if requests.find_spellings(photo, row.other):
        return None
    if not is_directory_label:
        return f"it no longer has the label {row.keyword!r}; run `tagkin audit` again"
    if for_export:
        raise row.create_error(f"{row.keyword!r} is a directory's name; add --folder-names")
    return _DIRECTORY_LABEL_REASON


def _read_action_rows(table: Table, reporter: Reporter) -> list[_ActionRow]:
    def get_cells(name: str) -> list[str]:
        if (column := table.find_column(name)) is not None:
            return table.get_texts(column)
        if name == "other":
            return [""] * len(table.rows)
        raise InputError(
            f"{table.path} looks like an audit but has no column {name!r}.",
            remedy="Make the table with `tagkin audit --format csv`, and fill in its `action` "
            "column.",
        )

    columns = [get_cells(name) for name in ("kind", "keyword", "other", "action")]
    has_photos = any(get_cells("photo"))
    photos = resolve_photo_paths(table, reporter) if has_photos else [None] * len(table.rows)
    return [
        _ActionRow(
            f"{table.path}, {table.format_location(index)}",
            photo,
            fold_keyword(kind),
            normalize_keyword(keyword),
            normalize_keyword(other),
            normalize_keyword(action),
        )
        for index, (photo, kind, keyword, other, action) in enumerate(
            zip(photos, *columns, strict=True)
        )
        if fold_keyword(action) not in _NO_ACTIONS
    ]


def _validate_row(row: _ActionRow) -> _ActionRow:
    """Return `row`, with the kind `relabel` if that is its action, or raise `InputError`."""
    if row.kind not in _ACTION_BY_KIND:
        raise row.create_error(f"the kind {row.kind!r} is none of {', '.join(_ACTION_BY_KIND)}")
    required = {
        "synonym": ("keyword", "other"),
        "duplicate": ("photo",),
        "outside": ("keyword",),
    }.get(row.kind, ("photo", "keyword"))
    if not all(getattr(row, name) for name in required):
        raise row.create_error(f"a {row.kind} row needs {' and '.join(required)}")
    action, valid_actions = fold_keyword(row.action), [_ACTION_BY_KIND[row.kind]]
    if row.kind == "synonym":
        valid_actions += [_MERGE_PREFIX + row.other, _MERGE_PREFIX + row.keyword]
    elif row.kind == "outside":
        if action == "merge" and not row.other:
            raise row.create_error("`merge` needs the preferred term under `other`")
        valid_actions.append("remove")
    elif row.kind == "wrong":
        if action.startswith(_RELABEL_PREFIX):
            return row._replace(kind="relabel", other=row.action[len(_RELABEL_PREFIX) :].strip())
        if action == _RELABEL_ACTION and row.other:
            return row._replace(kind="relabel")
        valid_actions += [_RELABEL_ACTION] * bool(row.other) + [f"{_RELABEL_PREFIX}NAME"]
    if action not in map(fold_keyword, valid_actions):
        choices = " or ".join(map(repr, valid_actions))
        raise row.create_error(
            f"the action {row.action!r} does not fit a {row.kind} row; write {choices}, or nothing"
        )
    return row


def _expand_outside_row(requests: RequestBuilder, row: _ActionRow) -> list[_ActionRow]:
    """Rewrite an `outside` row as a merge of synonyms, or as a removal from each photo."""
    if row.kind != "outside":
        return [row]
    if fold_keyword(row.action) == "merge":
        return [row._replace(kind="synonym")]
    photos = requests.list_photos_with(row.keyword)
    return [row._replace(kind="wrong", photo=photo.path) for photo in photos]


def _resolve_merges(requests: RequestBuilder, rows: list[_ActionRow]) -> dict[str, str]:
    """Map each merged keyword's key to its final keyword, following chains of merges."""
    edges: dict[str, tuple[str, _ActionRow]] = {}
    for row in rows:
        is_reversed = fold_keyword(row.action) == fold_keyword(_MERGE_PREFIX + row.keyword)
        old, new = (row.other, row.keyword) if is_reversed else (row.keyword, row.other)
        first_new, first = edges.setdefault(requests.get_keyword_key(old), (new, row))
        if requests.get_keyword_key(first_new) != requests.get_keyword_key(new):
            raise row.create_error(
                f"{first.location} merges {old!r} into {first_new!r} already; clear one"
            )
    merges = {}
    for key, (new, row) in edges.items():
        visited = {key}
        while (next_key := requests.get_keyword_key(new)) in edges:
            if next_key in visited:
                raise row.create_error("the merges form a circle; clear one of them")
            visited.add(next_key)
            new = edges[next_key][0]
        merges[key] = new
    return merges


def _request_merges(
    requests: RequestBuilder,
    photo: Photo,
    merges: dict[str, str],
    removals: set[tuple[str, str]],
    effects: AuditEffects,
) -> None:
    for keyword in photo.keywords:
        if (merged := merges.get(key := requests.get_keyword_key(keyword))) is None:
            continue
        requests.remove_keyword(photo, keyword)
        if removals.isdisjoint([(photo.path, key), (photo.path, requests.get_keyword_key(merged))]):
            # A merge does not confirm that the photo shows the keyword.
            spellings = requests.find_spellings(photo, merged)
            confirmed = not {keyword, *spellings} <= set(photo.unconfirmed)
            requests.add_keywords(photo, spellings or [merged], confirmed=confirmed)
            effects.record_replacement(photo, keyword, merged)
