"""`export` in the source's own format: the user's table, with only keyword cells changed."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tagkin.errors import InputError
from tagkin.filesystem.input_files import guard_file_read
from tagkin.filesystem.output_paths import OutputGuard
from tagkin.keywords import fold_keyword
from tagkin.keywords.thesaurus import get_thesaurus
from tagkin.operations.keywords import get_vocabulary
from tagkin.sources.listing_source import pause_garbage_collection
from tagkin.sources.table import TableSource
from tagkin.tables.reader import DELIMITED_SUFFIXES, XLSX_SUFFIXES, is_delimited_path
from tagkin.workspace.libraries.settings import LibrarySettings
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.sinks.table.writer import KeywordChange

SOURCE_FORMAT = "source"


def is_editable_table(workspace: Workspace) -> bool:
    """Return whether the source is a CSV, TSV or XLSX file."""
    source = workspace.source
    return workspace.photo_source.kind == "table" and (
        source.suffix.lower() in XLSX_SUFFIXES or is_delimited_path(source)
    )


def is_source_format(
    workspace: Workspace, output_path: Path, format: str | None, *, has_table: bool
) -> bool:
    """Return whether an export to `output_path` is an edited copy of the source.

    Without `has_table` (`--from`), a `.csv` output is the plain table of photos and keywords.
    """
    suffix, format = output_path.suffix.lower(), format and format.lower()
    if format == SOURCE_FORMAT or (not format and suffix in (*XLSX_SUFFIXES, ".xls", ".ods")):
        return True
    if not (has_table and format in (None, "csv") and workspace.photo_source.kind == "table"):
        return False
    if is_delimited_path(workspace.source):
        return suffix in (workspace.source.suffix.lower(), ".csv", ".tsv") and bool(suffix)
    if suffix in (".csv", ".jsonl"):
        workspace.reporter.note(
            f"Only photos and keywords are exported, without other columns of {workspace.source}. "
            "Those are kept from CSV to CSV, and from XLSX to XLSX."
        )
    return False


def export_source_table(
    workspace: Workspace,
    output_path: Path,
    table_path: Path | None,
    *,
    overwrite: bool = False,
) -> int:
    """Copy the source to `output_path` with decisions and `table_path`; return the photo count."""
    from tagkin.sinks.table.writer import write_edited_table

    source = workspace.source
    if not is_editable_table(workspace):
        raise InputError(
            f"{source} is not a CSV or XLSX file, so no edited copy can be written.",
            remedy="Export to a .csv file, which lists only photos and keywords, or save a "
            "workbook as XLSX first.",
        )
    suffix = source.suffix.lower()
    suffixes = dict.fromkeys([suffix] if suffix in XLSX_SUFFIXES else [suffix, *DELIMITED_SUFFIXES])
    OutputGuard([source, table_path]).check_file(output_path, suffixes, overwrite=overwrite)
    thesaurus = get_thesaurus(workspace.options)

    def get_key(keyword: str) -> str:
        return fold_keyword(thesaurus.normalize(keyword))

    workspace.refresh()  # The spreadsheet may have been saved since a review was opened.
    try:
        assert isinstance(workspace.photo_source, TableSource)
        with guard_file_read(source), pause_garbage_collection():
            status, table = source.stat(), workspace.photo_source.retain_table()
        changes = _collect_changes(workspace, table_path)
        write_edited_table(table, status, changes, get_key, output_path, workspace.reporter)
        _copy_remembered_options(workspace, output_path)
        return len(workspace.collection.photos)
    finally:
        workspace.refresh()  # Releases the table.


def _copy_remembered_options(workspace: Workspace, output_path: Path) -> None:
    """Remember the source's options for its copy, which has the same columns."""
    catalog, source = workspace.catalog, workspace.source
    if options := LibrarySettings(catalog, source, source, {}).read_options():
        settings = LibrarySettings(catalog, output_path, output_path, options)
        settings.store_given_options(workspace.reporter)


def _collect_changes(workspace: Workspace, table_path: Path | None) -> dict[str, KeywordChange]:
    """Return the changes by photo path. A rejection overrides an addition by the table."""
    from tagkin.decisions.resolver import Resolution
    from tagkin.keywords.exclusion import ExclusionFilter
    from tagkin.operations.apply.request_builder import RequestBuilder
    from tagkin.operations.apply.table_requests import request_table
    from tagkin.sinks.results import Request
    from tagkin.sinks.table.writer import KeywordChange

    photos, reporter = workspace.collection.photos, workspace.reporter
    builder = RequestBuilder(photos, workspace.options)
    if table_path is not None:
        effects = request_table(builder, table_path, reporter, for_export=True)
        for path in sorted(effects.dropped_photos):
            reporter.skipped(path, "`drop` deletes no row of your table; delete it there")
    for skip in dict.fromkeys(builder.skipped):
        reporter.skipped(skip.path, f"it is not listed in {workspace.source}")
    requests, resolutions = builder.build_requests(), workspace.resolve_decisions().resolutions
    exclusion_filter = ExclusionFilter(photos, workspace.options)
    thesaurus, vocabulary = get_thesaurus(workspace.options), get_vocabulary(workspace)

    @cache
    def get_spelling(keyword: str) -> str:
        index = vocabulary.index(keyword)
        return thesaurus.normalize(keyword) if index is None else vocabulary.keywords[index]

    @cache
    def get_key(keyword: str) -> str:
        return builder.get_keyword_key(thesaurus.normalize(keyword))

    changes, overridden_count = {}, 0
    for photo in photos:
        if photo.path not in requests and photo.path not in resolutions:
            continue
        request = requests.get(photo.path, Request())
        resolution = resolutions.get(photo.path) or Resolution(photo)
        keywords = resolution.photo.keywords
        rejected = (decision.keyword for decision in resolution.decisions if not decision.accepted)
        removed_keys = set(map(get_key, request.remove)) - set(map(get_key, request.add))
        rejected_keys = set(map(get_key, rejected)) - set(map(get_key, keywords))
        added = [word for word in request.add if get_key(word) not in rejected_keys]
        overridden_count += len(request.add) - len(added)
        final = {
            get_key(word): word for word in (*keywords, *added) if get_key(word) not in removed_keys
        }
        current_keys = set(map(get_key, photo.keywords))
        change = KeywordChange(
            exclusion_filter.filter_keywords(
                get_spelling(final[key]) for key in final if key not in current_keys
            ),
            tuple(word for word in photo.keywords if get_key(word) not in final),
        )
        if change.added or change.removed:
            changes[photo.path] = change
    # The copy replaces the master file, so a keyword that is excluded from learning must stay.
    if retained := next(filter(exclusion_filter.get_reason, vocabulary.left_out), None):
        reporter.note(
            f"The copy keeps the table's excluded keywords, such as {retained!r}. To omit them, "
            "export to a .jsonl file, or to a .csv file without --from."
        )
    if overridden_count:
        reporter.note(
            f"Keywords of {table_path} that were rejected in review are not added "
            f"({overridden_count:,})."
        )
    return changes
