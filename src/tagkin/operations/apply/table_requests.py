"""Builds requests from a table: keywords to add, or an audit with actions."""

from pathlib import Path

from tagkin.errors import InputError
from tagkin.operations.apply.audit_requests import (
    AuditEffects,
    is_audit_table,
    request_audit_actions,
)
from tagkin.operations.apply.request_builder import RequestBuilder
from tagkin.reporting import Reporter
from tagkin.sources.registry import read_source
from tagkin.tables.approval_column import find_rejected_rows
from tagkin.tables.improbable_rows import drop_improbable_keywords
from tagkin.tables.photo_table import read_photo_table
from tagkin.tables.reader import read_table


def request_table(
    requests: RequestBuilder, path: Path, reporter: Reporter, *, for_export: bool = False
) -> AuditEffects:
    """Add the table at `path` to `requests`. Its keywords are confirmed: a person supplied them."""
    if not path.is_file():
        raise InputError(
            f"{path} is not a table.", remedy="Give --from a CSV file of photos and keywords."
        )
    # A COCO file or a catalogue is not a table, and is read like any other source.
    table = None if path.suffix.lower() in (".json", ".lrcat", ".db") else read_table(path)
    if table is not None and is_audit_table(table):
        return request_audit_actions(requests, table, reporter, for_export=for_export)
    chosen = None if table is None else drop_improbable_keywords(table, reporter)
    refused = set() if chosen is None else find_rejected_rows(chosen, reporter)
    if chosen is not None and (refused or chosen is not table):
        photos = read_photo_table(chosen.drop_rows(refused), reporter, with_keywords=True)
    else:
        photos = list(read_source(path, reporter=reporter).photos)
    listed = [photo for photo in photos if photo.keywords]
    found = [(requests.find_photo(photo.path), photo) for photo in listed]
    if listed and not any(photo for photo, _ in found):
        raise InputError(
            f"No photo of {path} is in this directory (it starts with {listed[0].path}).",
            remedy="Make the table's paths absolute, or relative to the table.",
        )
    for photo, row in found:
        if photo:
            requests.add_keywords(photo, (k for k in row.confirmed if k not in row.private))
    return AuditEffects()
