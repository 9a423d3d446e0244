"""Reader for SKOS concept schemes in Turtle, N-Triples or RDF/XML.

SKOS-XL labels count too. `prefLabel` in the chosen language is the term. `altLabel`, `hiddenLabel`,
other languages and deprecated concepts with `isReplacedBy` are synonyms. Of several `broader`
concepts, the alphabetically first is the parent. Imports are not followed, and JSON-LD is refused
because it can need remote files.
"""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tagkin.errors import InputError
from tagkin.filesystem.input_files import guard_file_read
from tagkin.keywords import LEVEL_SEPARATOR, normalize_keyword
from tagkin.reporting import Reporter

MAX_SKOS_BYTES = 256 * 2**20

# Parsing these formats reads no other resource. JSON-LD is absent: it fetches remote contexts.
SKOS_FORMATS = {
    **dict.fromkeys((".ttl", ".n3", ".nt"), "turtle"),
    **dict.fromkeys((".rdf", ".xml", ".owl", ".skos"), "xml"),
}
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"


def read_skos(path: Path, language: str | None, reporter: Reporter) -> dict[str, list[str]]:
    """Return each concept's synonyms, by its path of preferred labels in `language`.

    Alternative and hidden labels, and preferred labels in other languages, are synonyms. So are
    the labels of a deprecated concept, for the concept that replaces it.
    """
    from rdflib import Literal, Namespace
    from rdflib.namespace import DCTERMS, OWL, RDF, SKOS

    graph, skos_xl = _parse_graph(path), Namespace(_SKOS_XL)

    def read_labels(name: str) -> dict[Any, list[tuple[str, str]]]:
        labels: dict[Any, list[tuple[str, str]]] = {}
        predicate = SKOS[name] | (skos_xl[name] / skos_xl.literalForm)
        for concept, label in graph.subject_objects(predicate):
            if isinstance(label, Literal) and (text := _normalize_label(label)):
                labels.setdefault(concept, []).append(((label.language or "").lower(), text))
        return labels

    labels_by_kind = list(map(read_labels, ("prefLabel", "altLabel", "hiddenLabel")))
    excluded = {
        node
        for node_type in (SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection)
        for node in graph.subjects(RDF.type, node_type)
    }
    deprecated = {
        node for node, value in graph.subject_objects(OWL.deprecated) if str(value) == "true"
    }
    preferred = {
        concept: labels
        for concept, labels in labels_by_kind[0].items()
        if concept not in excluded and concept not in deprecated
    }
    if not preferred:
        raise InputError(
            f"{path} has no concept with a skos:prefLabel.", remedy="Give a SKOS file."
        )
    language = _choose_language(path, preferred, language, reporter)
    names = {
        concept: min(labels, key=lambda label: (_get_primary_tag(label[0]) != language, label))[1]
        for concept, labels in preferred.items()
    }
    parents: dict[Any, Any] = {}
    for concept, parent in graph.subject_objects(SKOS.broader | ~SKOS.narrower):
        # Of several broader concepts, the alphabetically first is used.
        if parent in names and parent != concept:
            parents[concept] = min(parent, parents.get(concept, parent), key=names.__getitem__)
    terms = build_term_paths(names, parents)
    synonyms: dict[str, set[str]] = {term: set() for term in terms.values()}
    for labels_by_concept in labels_by_kind:
        for concept, labels in labels_by_concept.items():
            target = (
                graph.value(concept, DCTERMS.isReplacedBy) if concept in deprecated else concept
            )
            if target in terms:
                synonyms[terms[target]].update(text for _, text in labels if text != names[target])
    return {term: sorted(synonyms[term]) for term in sorted(synonyms)}


def build_term_paths[T](names: Mapping[T, str], parents: Mapping[T, T]) -> dict[T, str]:
    """Return each concept's name below its ancestors' names. A cycle of `parents` is cut."""
    paths = {}
    for concept in names:
        chain, node = {concept: None}, concept
        while (node := parents.get(node, concept)) not in chain:
            chain[node] = None
        paths[concept] = LEVEL_SEPARATOR.join(names[node] for node in reversed(chain))
    return paths


def _parse_graph(path: Path) -> Any:
    from xml.sax import SAXException

    from rdflib import Graph
    from rdflib.exceptions import Error as RdfError

    rdf_format = SKOS_FORMATS[path.suffix.lower()]
    with guard_file_read(path, MAX_SKOS_BYTES), path.open("rb") as file:
        try:
            return Graph().parse(file, format=rdf_format)
        except (
            SAXException, RdfError, SyntaxError, ValueError, LookupError, AssertionError,
            AttributeError, TypeError, RecursionError,
        ) as error:  # fmt: skip
            name = "Turtle" if rdf_format == "turtle" else "RDF/XML"
            detail = " ".join(str(error).split())[:200]
            raise InputError(
                f"{path} is not valid {name} ({detail}).", remedy="Export the file again."
            ) from error


def _normalize_label(label: str) -> str:
    return normalize_keyword(" ".join(str(label).replace(LEVEL_SEPARATOR, "/").split()))


def _get_primary_tag(language: str) -> str:
    return language.lower().partition("-")[0]


def _choose_language(
    path: Path,
    preferred: Mapping[Any, list[tuple[str, str]]],
    language: str | None,
    reporter: Reporter,
) -> str:
    """Return `language`, or else the one with the most preferred labels. English wins a tie."""
    counts = Counter(_get_primary_tag(tag) for labels in preferred.values() for tag, _ in labels)
    tags = ", ".join(sorted(filter(None, counts))) or "none"
    if language is not None:
        if _get_primary_tag(language) not in counts:
            raise InputError(
                f"{path} has no preferred label in {language!r}.",
                remedy=f"Choose one of the language tags {tags}.",
            )
        return _get_primary_tag(language)
    language = max(sorted(counts), key=lambda tag: (counts[tag], tag == "en"))
    if len(counts.keys() - {""}) > 1:
        reporter.note(
            f"The preferred terms of {path} are taken in {language!r}. Choose another of {tags} "
            "with --thesaurus-language."
        )
    return language
