"""A controlled vocabulary: preferred terms with their synonyms and their hierarchy."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword, get_leaf
from tagkin.keywords.lists import deduplicate_keywords
from tagkin.photo import Photo, ReadingOptions, ThesaurusEntries

OUTSIDE_REASON = "outside the thesaurus"

_MIN_SIMILARITY = 0.8


class Thesaurus:
    """A mapping from keywords to preferred terms, which are paths such as `A|B`."""

    def __init__(self, entries: ThesaurusEntries) -> None:
        self._synonyms_by_term = synonyms_by_term = dict(entries)
        by_leaf: dict[str, list[str]] = defaultdict(list)
        by_synonym: dict[str, list[str]] = defaultdict(list)
        for term, synonyms in synonyms_by_term.items():
            by_leaf[get_leaf(fold_keyword(term))].append(term)
            for synonym in dict.fromkeys(map(fold_keyword, synonyms)):
                by_synonym[synonym].append(term)
        self._terms_by_label = {**by_synonym, **by_leaf}
        self._terms_by_path = {fold_keyword(term): term for term in synonyms_by_term}
        self._cache: dict[str, str | None] = {}

    def __bool__(self) -> bool:
        return bool(self._synonyms_by_term)

    @property
    def terms(self) -> list[str]:
        """The preferred terms."""
        return list(self._synonyms_by_term)

    def find_term(self, keyword: str) -> str | None:
        """Return the one preferred term for `keyword`, or None.

        The last level is matched against terms, then synonyms. If both `keyword` and the term
        have ancestors, they must share one: `Places|Turkey` is not `Birds|Turkey`.
        """
        if keyword not in self._cache:
            folded = fold_keyword(keyword)
            matches = [
                term
                for term in self.list_candidates(folded)
                if not ((own := _get_parents(folded)) and (other := _get_parents(term)))
                or own & other
            ]
            unique_match = matches[0] if len(matches) == 1 else None
            self._cache[keyword] = self._terms_by_path.get(folded, unique_match)
        return self._cache[keyword]

    def normalize(self, keyword: str) -> str:
        """Return the preferred term for `keyword`, or `keyword` if it has none."""
        return (self.find_term(keyword) if self else None) or keyword

    def normalize_photo(self, photo: Photo) -> Photo:
        """Return `photo` with preferred terms. Keywords outside the thesaurus stay."""
        keywords = deduplicate_keywords(map(self.normalize, photo.keywords))
        if keywords == photo.keywords:
            return photo
        confirmed = set(map(self.normalize, photo.confirmed))
        return replace(
            photo,
            keywords=keywords,
            unconfirmed=tuple(keyword for keyword in keywords if keyword not in confirmed),
            private=tuple(map(self.normalize, photo.private)),
        )

    def select_terms(self, keywords: Iterable[str]) -> list[str]:
        """Return the distinct preferred terms of those `keywords` that have one."""
        return list(dict.fromkeys(filter(None, map(self.find_term, keywords))))

    def list_labels(self, term: str) -> list[str]:
        """Return the flat keywords that map to `term`: its last level and its synonyms."""
        labels = [get_leaf(term), *self._synonyms_by_term.get(term, ())]
        return [label for label in labels if self.find_term(label) == term]

    def list_candidates(self, keyword: str) -> list[str]:
        """Return the terms that have the last level of `keyword` as their name or synonym.

        A final period, which library catalogues put after a subject heading, is optional.
        """
        leaf = get_leaf(fold_keyword(keyword))
        return self._terms_by_label.get(leaf) or self._terms_by_label.get(leaf.rstrip("."), [])

    def find_similar_term(self, keyword: str) -> str | None:
        """Return the term whose name or synonym is spelled most like `keyword`, if one is close."""
        from difflib import get_close_matches

        leaf = get_leaf(fold_keyword(keyword))
        labels = get_close_matches(leaf, self._terms_by_label, n=1, cutoff=_MIN_SIMILARITY)
        return self._terms_by_label[labels[0]][0] if labels else None


_create_thesaurus = lru_cache(maxsize=4)(Thesaurus)


def get_thesaurus(options: ReadingOptions) -> Thesaurus:
    """Return the thesaurus of `options`. An empty one is false, and changes no keyword."""
    return _create_thesaurus(options.thesaurus)


def _get_parents(keyword: str) -> set[str]:
    return set(fold_keyword(keyword).split(LEVEL_SEPARATOR)[:-1])
