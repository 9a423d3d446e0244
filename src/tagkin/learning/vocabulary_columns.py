"""Merges the built-in vocabulary or a word list with a library's own keywords."""

from dataclasses import dataclass

import numpy as np

from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import sample_evenly
from tagkin.builtin_vocabulary.concepts import build_paths, load_concepts
from tagkin.builtin_vocabulary.matching import find_builtin_language, find_concept
from tagkin.builtin_vocabulary.text_vectors import list_prompts, load_text_vectors
from tagkin.keywords import get_ancestors
from tagkin.keywords.exclusion import ExclusionFilter
from tagkin.keywords.filters import is_unlearned
from tagkin.keywords.thesaurus import get_thesaurus
from tagkin.learning.vocabulary_choice import VocabularyChoice
from tagkin.workspace.photo_set import PhotoSet
from tagkin.workspace.workspace import Workspace

# A keyword is a homonym of a concept (`Places|Turkey`) if its photos match more than this fraction
# of all concepts better.
_MAX_CONCEPT_RANK = 0.3
_N_SAMPLE_PHOTOS = 10


@dataclass(frozen=True)
class MergedVocabulary:
    """`names` are the keywords to add. `homonyms` are own keywords that only look built in."""

    names: list[str]
    is_builtin: bool
    language: str
    homonyms: frozenset[str]
    text_vectors: FloatArray

    def find_concept(self, keyword: str) -> int | None:
        """Return the index of the concept that `keyword` means, unless it is a category."""
        language = find_builtin_language(keyword) or self.language
        index = None if keyword in self.homonyms else find_concept(keyword, language)
        return None if index is None or load_concepts()[index].is_category else index


def merge_vocabulary(workspace: Workspace, choice: VocabularyChoice) -> MergedVocabulary:
    """Return the keywords of `choice`, in the library's spelling and hierarchy where it has one."""
    photos = workspace.get_photo_set()
    undecided = {keyword for photo in photos.photos for keyword in photo.unconfirmed}
    decided = {decision.keyword for decisions in photos.decisions for decision in decisions}
    offered = sorted(filter(find_builtin_language, undecided | decided))
    language = choice.get_language([*photos.keywords, *offered])
    text_vectors = get_text_vectors(workspace)
    homonyms = _find_homonyms(photos, language, text_vectors)
    names = choice.words or _list_builtin_keywords(photos, offered, language, homonyms)
    return MergedVocabulary(
        remove_excluded(workspace, names), choice.words is None, language, homonyms, text_vectors
    )


def remove_excluded(workspace: Workspace, keywords: list[str]) -> list[str]:
    """Return `keywords` without the private and excluded ones, and those outside a thesaurus."""
    if thesaurus := get_thesaurus(workspace.options):
        keywords = thesaurus.select_terms(keywords)
    exclusion_filter = ExclusionFilter(workspace.collection.photos, workspace.options)
    unlearned = workspace.options.unlearned
    return [k for k in exclusion_filter.filter_keywords(keywords) if not is_unlearned(k, unlearned)]


def get_text_vectors(workspace: Workspace) -> FloatArray:
    """Return a vector per built-in concept: the packaged ones, unless the encoder differs."""
    extractors = workspace.extractors
    vectors = load_text_vectors(extractors.text_encoder.version)
    return extractors.encode_keywords(list_prompts()) if vectors is None else vectors


def _list_builtin_keywords(
    photos: PhotoSet, offered: list[str], language: str, homonyms: frozenset[str]
) -> list[str]:
    """`offered` paths are in decisions or files, which would not match under a new parent."""
    counts = photos.vocabulary.n_photos
    own = sorted(set(photos.keywords) - homonyms, key=lambda keyword: (counts[keyword], keyword))
    ancestors = [ancestor for keyword in own for ancestor in get_ancestors(keyword)]
    # A later keyword overrides an earlier one of the same concept.
    overrides = {
        index: keyword
        for keyword in (*offered, *ancestors, *own)
        if (index := find_concept(keyword, find_builtin_language(keyword) or language)) is not None
    }
    taken = {
        find_concept(keyword, language) for keyword in (*homonyms, *photos.vocabulary.left_out)
    }
    taken -= overrides.keys()
    return [
        path
        for index, path in enumerate(build_paths(language, overrides))
        if not load_concepts()[index].is_category and index not in taken
    ]


def _find_homonyms(photos: PhotoSet, language: str, text_vectors: FloatArray) -> frozenset[str]:
    homonyms, Y = set(), photos.Y.tocsc()
    for column, keyword in enumerate(photos.keywords):
        index = find_concept(keyword, language)
        rows = Y.indices[Y.indptr[column] : Y.indptr[column + 1]]
        if index is None or find_builtin_language(keyword) or not len(rows):
            continue
        sample = photos.load_vectors(rows[sample_evenly(len(rows), _N_SAMPLE_PHOTOS)])
        scores = text_vectors @ sample.mean(axis=0)
        if np.mean(scores > scores[index]) > _MAX_CONCEPT_RANK:
            homonyms.add(keyword)
    return frozenset(homonyms)
