"""Reader for keyword lists: one keyword per line, Lightroom's indented export, a table or SKOS."""

import os
from collections.abc import Iterable
from pathlib import Path

from tagkin.errors import InputError
from tagkin.filesystem.input_files import guard_file_read, open_text
from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword
from tagkin.keywords.delimited import split_keywords
from tagkin.keywords.lists import deduplicate_keywords, find_keyword_error, index_by_folded
from tagkin.photo import ThesaurusEntries
from tagkin.reporting import Reporter
from tagkin.tables.cell_syntax import CellSyntax
from tagkin.tables.delimited import iter_lines
from tagkin.tables.headers import KEYWORD_COLUMN_NAMES, TableSchema
from tagkin.tables.reader import read_table
from tagkin.tables.skos import SKOS_FORMATS, build_term_paths, read_skos

MAX_LIST_BYTES = 16 * 2**20

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".json", ".jsonl")
# Lightroom's CSV export has four option columns, followed by the indented keywords.
_LIGHTROOM_OPTION = "includeonexport"
_TERM_COLUMN_NAMES = ("term", "preferredterm", "preflabel")
_SYNONYM_COLUMN_NAMES = ("synonyms", "synonym", "usefor", "usedfor", "uf", "altlabel")
_BROADER_COLUMN_NAMES = ("broader", "broaderterm", "bt", "parent")
_SCHEMA = TableSchema(
    frozenset({"keywords", "keyword", "tags", _LIGHTROOM_OPTION, *_TERM_COLUMN_NAMES}),
    lambda _: False,
    ",;\t",
)

type _Entry = tuple[str, list[str]]


def read_vocabulary_file(path: str | os.PathLike[str]) -> list[str]:
    """Return the keywords in the file at `path`, in order, with `|` between levels."""
    return [term for term, _ in read_thesaurus_file(path)]


def read_thesaurus_file(
    path: str | os.PathLike[str], language: str | None = None, reporter: Reporter | None = None
) -> ThesaurusEntries:
    """Return the terms of a word list or a SKOS file, each with its synonyms.

    An indented line is a child of the preceding, less indented line. As in Lightroom's export, a
    `{synonym}` belongs to the term above it, and a `[category]` is a level but not a term itself.
    """
    path = Path(os.path.expanduser(path))
    if path.suffix.lower() == ".jsonld":
        raise InputError(
            f"{path} is JSON-LD, which may need files from the network.",
            remedy="Export the thesaurus as Turtle or RDF/XML.",
        )
    if path.suffix.lower() in SKOS_FORMATS:
        entries = list(read_skos(path, language, reporter or Reporter()).items())
    elif path.suffix.lower() in _TABLE_SUFFIXES:
        entries = _read_table_entries(path)
    else:
        entries = _parse_hierarchy(path, _read_text_lines(path))
    terms = index_by_folded(term for term, _ in entries)
    if not terms:
        raise InputError(f"{path} lists no keywords.", remedy="Write one keyword on each line.")
    synonyms: dict[str, list[str]] = {key: [] for key in terms}
    for term, labels in entries:
        synonyms.get(fold_keyword(term), []).extend(labels)
    return tuple((term, deduplicate_keywords(synonyms[key])) for key, term in terms.items())


def _read_text_lines(path: Path) -> list[tuple[str, str]]:
    with open_text(path, MAX_LIST_BYTES) as file:
        lines = [
            (f"line {number}", line)
            for number, line in enumerate(iter_lines(path, file), 1)
            if line.strip() and not line.startswith("# ")
        ]
    if len(lines) == 1 and ";" not in lines[0][1]:
        return [(lines[0][0], word) for word in split_keywords(lines[0][1], ",\n")]
    return lines


def _read_table_entries(path: Path) -> list[_Entry]:
    with guard_file_read(path, MAX_LIST_BYTES):
        table = read_table(path, _SCHEMA)
    locations = list(map(table.format_location, range(len(table.rows))))
    if table.find_column(_LIGHTROOM_OPTION) is not None:
        lines = ("".join(cells[-1]) for cells in table.rows)
        return _parse_hierarchy(path, zip(locations, lines, strict=True))
    column = table.find_column(*KEYWORD_COLUMN_NAMES, *_TERM_COLUMN_NAMES)
    if column is None:
        nonempty_columns = [
            column for column in range(table.column_count) if any(table.get_cells(column))
        ]
        if len(nonempty_columns) > 1:
            raise InputError(
                f"{path} has several columns.", remedy="Name the column to use `keyword`."
            )
        column = nonempty_columns[0] if nonempty_columns else 0

    def get_optional_texts(names: tuple[str, ...]) -> list[str]:
        index = table.find_column(*names)
        return [""] * len(table.rows) if index is None else table.get_texts(index)

    entries: list[_Entry] = []
    broader_terms: dict[str, str] = {}
    for location, text, synonyms, broader in zip(
        locations,
        table.get_texts(column),
        get_optional_texts(_SYNONYM_COLUMN_NAMES),
        get_optional_texts(_BROADER_COLUMN_NAMES),
        strict=True,
    ):
        for term, _ in _parse_hierarchy(path, [(location, text)]):
            entries.append((term, split_keywords(synonyms)))
            for parent in split_keywords(broader)[:1]:
                broader_terms[fold_keyword(term)] = parent
    names = {fold_keyword(name): name for name in (*broader_terms.values(), *dict(entries))}
    paths = build_term_paths(
        names, {key: fold_keyword(name) for key, name in broader_terms.items()}
    )
    return [
        (paths[key] if (key := fold_keyword(term)) in broader_terms else term, synonyms)
        for term, synonyms in entries
    ]


def _parse_hierarchy(path: Path, lines: Iterable[tuple[str, str]]) -> list[_Entry]:
    entries: list[_Entry] = []
    syntax = CellSyntax()
    ancestors: list[tuple[int, str, list[str]]] = []
    for location, line in lines:
        text = line.strip()
        is_synonym = text.startswith("{") and text.endswith("}")
        if "\t" in text and not is_synonym:
            raise InputError(
                f"{path}, {location}: {text[:60]!r} has several columns.",
                remedy="Write one keyword on each line, with tabs only before it.",
            )
        # A single leading space is treated as a typo, not as indentation.
        indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4)) // 2
        if is_synonym:
            # A synonym is indented below its term, and may follow that term's children.
            owners = [entry for entry in ancestors if entry[0] < indent] or ancestors
            for _, _, synonyms in owners[-1:]:
                synonyms.append(text[1:-1])
            continue
        while ancestors and ancestors[-1][0] >= indent:
            ancestors.pop()
        prefix = ancestors[-1][1] if ancestors else ""
        is_category = text.startswith("[") and text.endswith("]")
        for name, _, _ in syntax.tokenize(text[1:-1] if is_category else text):
            if problem := find_keyword_error(prefix + name):
                raise InputError(f"{path}, {location}: {problem}.", remedy="Correct the word list.")
            ancestors.append((indent, prefix + name + LEVEL_SEPARATOR, []))
            if not is_category:
                entries.append((prefix + name, ancestors[-1][2]))
    return entries
