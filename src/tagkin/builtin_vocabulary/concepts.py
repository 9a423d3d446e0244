"""Loads `keywords.csv`, which is UTF-8 and has each parent before its children.

Columns:
    parent: The parent's first English name.
    kind: `keyword`, or `category` for a level that is never suggested.
    en, de, fr, es: The name, then synonyms and irregular plurals, joined by `/`. Each is unique in
        its language.
    description: The prompt, if the English name is ambiguous.
    exclusive_group, lookalike_group: See `Concept`. Descendants inherit a lookalike group.

After changing an English name or a description, run `scripts/build_builtin_vectors.py`.
"""

import csv
from dataclasses import dataclass
from functools import cache
from importlib import resources

from tagkin.keywords import LEVEL_SEPARATOR

LANGUAGES = ("en", "de", "fr", "es")
_SYNONYM_SEPARATOR = "/"


@dataclass(frozen=True, slots=True)
class Concept:
    """One row of the vocabulary.

    Attributes:
        parent: The index of the parent concept, which is lower than this one's, or None.
        is_category: Whether it is only a hierarchy level, and is never suggested.
        names: For each language, the preferred name followed by its synonyms.
        prompt: The English text for the text encoder.
        exclusive_group: Concepts with the same non-empty value exclude each other.
        lookalike_group: Similar concepts with the same non-empty value exclude each other.
    """

    parent: int | None
    is_category: bool
    names: dict[str, tuple[str, ...]]
    prompt: str
    exclusive_group: str
    lookalike_group: str


@cache
def load_concepts() -> tuple[Concept, ...]:
    """Return the concepts in depth-first order; the result is cached."""
    concepts: list[Concept] = []
    indices: dict[str, int] = {}
    path = resources.files("tagkin.builtin_vocabulary") / "keywords.csv"
    for row in csv.DictReader(path.read_text("utf-8").splitlines()):
        names = {language: tuple(row[language].split(_SYNONYM_SEPARATOR)) for language in LANGUAGES}
        indices[names["en"][0]] = len(concepts)
        parent = indices[row["parent"]] if row["parent"] else None
        inherited_group = "" if parent is None else concepts[parent].lookalike_group
        concepts.append(
            Concept(
                parent=parent,
                is_category=row["kind"] == "category",
                names=names,
                prompt=row["description"] or names["en"][0],
                exclusive_group=row["exclusive_group"],
                lookalike_group=row["lookalike_group"] or inherited_group,
            )
        )
    return tuple(concepts)


def build_paths(language: str, overrides: dict[int, str] | None = None) -> list[str]:
    """Return each concept's hierarchical keyword in `language`.

    `overrides` replaces the paths of some concepts, and so the prefix of their descendants.
    """
    paths: list[str] = []
    for index, concept in enumerate(load_concepts()):
        prefix = "" if concept.parent is None else paths[concept.parent] + LEVEL_SEPARATOR
        paths.append((overrides or {}).get(index) or prefix + concept.names[language][0])
    return paths
