"""Executes one query: scores its terms, ranks the photos and explains each hit."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tagkin.concepts.search.index import TagStatus
from tagkin.concepts.search.query import MAX_TERMS, Term, parse_query
from tagkin.concepts.search.scoring import Scores, TermScores, rank_photos, score_keyword_term
from tagkin.errors import InputError
from tagkin.features import DEFAULT_TEXT_FEATURE, has_text_encoder
from tagkin.filesystem.file_types import is_photo_name
from tagkin.filesystem.input_files import resolve_input_path
from tagkin.filesystem.urls import is_asset_key, to_source_path
from tagkin.keywords import get_leaf
from tagkin.keywords.lookup import KeywordLookup
from tagkin.operations.search.indexing import LibraryIndex
from tagkin.operations.search.results import SearchHit, SearchResult
from tagkin.operations.search.similarity import score_example_photo, score_texts
from tagkin.workspace.workspace import Workspace

_MIN_MATCH_SCORE = 0.002
_DEFAULT_RANKED_LIMIT = 100  # Text and photo queries have no natural score threshold.
_RELATED_KEYWORD_COUNT = 6
_TOP_HIT_COUNT = 25
_MIN_HINT_SIMILARITY = 0.8  # Any word is a valid query, so only a near miss is a typing error.
_MATCH_KINDS = ("tagged", "likely", "related", "text", "similar")  # In descending strength.


class QueryExecutor:
    """The constructor parses the query and scores its terms; `run` ranks the photos."""

    def __init__(
        self,
        workspace: Workspace,
        library_index: LibraryIndex,
        query: str | os.PathLike[str] | list[str],
        without: list[str],
    ) -> None:
        self._workspace = workspace
        self._library_index = library_index
        self._lookup = KeywordLookup(self._library_index.keywords)
        self._column_by_keyword = {
            keyword: j for j, keyword in enumerate(self._library_index.keywords)
        }
        self._example = self._resolve_example_photo(query)
        terms: list[Term] = []
        if isinstance(query, list):
            terms = [Term(text.strip()) for text in query if text.strip()]
        elif self._example is None:
            terms = parse_query(os.fspath(query), lambda text: bool(self._find_columns(text)))
        terms += [Term(text.strip(), included=False) for text in without if text.strip()]
        if self._example is None and not any(term.included for term in terms):
            raise InputError("The query asks for nothing.", remedy="Give a keyword to look for.")
        if len(terms) > MAX_TERMS:
            raise InputError(f"The query has over {MAX_TERMS} terms.", remedy="Shorten the query.")

        self._texts = [term.text for term in terms if not self._find_columns(term.text)]
        scored = list(zip(terms, self._score_terms(terms), strict=True))
        self._included = [(term.text, scores) for term, scores in scored if term.included]
        self._excluded = [scores for term, scores in scored if not term.included]
        self._query_columns = {column for term in terms for column in self._find_columns(term.text)}
        if self._example is not None:
            self._included = [
                ("", score_example_photo(workspace, self._library_index, self._example))
            ]

    def run(self, limit: int | None) -> SearchResult:
        """Return the best `limit` photos, or all plausible matches if `limit` is None."""
        order, scores, tagged = rank_photos(
            [scores for _, scores in self._included], self._excluded
        )
        by_keywords = all(self._find_columns(text) for text, _ in self._included)
        n_matches = min(len(order), _DEFAULT_RANKED_LIMIT)
        if by_keywords:
            n_matches = int((tagged | (scores >= _MIN_MATCH_SCORE))[order].sum())
        rows = order[: limit or n_matches]
        best = order[:_TOP_HIT_COUNT]
        return SearchResult(
            hits=self._build_hits(rows, scores[rows]),
            n_matches=max(n_matches, len(rows)),
            n_tagged=int(tagged[order].sum()),
            related=self._find_related_keywords(
                best[2 * scores[best] >= scores[best].max(initial=0)], by_keywords
            ),
            hint=next(
                (self._format_spelling_hint(text) for text in self._texts if " " not in text), ""
            ),
        )

    def _find_columns(self, text: str) -> list[int]:
        return [self._column_by_keyword[keyword] for keyword in self._lookup.find_matches(text)]

    def _resolve_example_photo(self, query: str | os.PathLike[str] | list[str]) -> Path | None:
        if isinstance(query, list):
            return None
        if is_asset_key(os.fspath(query)):
            return to_source_path(query)
        if isinstance(query, str) and (
            self._find_columns(query) or not is_photo_name(Path(query).name)
        ):
            return None
        path = resolve_input_path(query)
        if not (path.is_file() and is_photo_name(path.name)):
            raise InputError(
                f"{path} is not a photo.", remedy="Give one photo, or words to search for."
            )
        return path

    def _score_terms(self, terms: Sequence[Term]) -> list[TermScores]:
        by_text = {}
        if self._texts:
            if not any(map(has_text_encoder, self._workspace.features)):
                raise InputError(
                    f"{self._texts[0]!r} is not a keyword here, and other words can be "
                    f"searched for only with the {DEFAULT_TEXT_FEATURE} features.",
                    remedy=self._format_spelling_hint(self._texts[0])
                    or "Search for one of your keywords.",
                )
            text_scores = score_texts(self._workspace, self._library_index, self._texts)
            by_text = dict(zip(self._texts, text_scores, strict=True))
        index, n_photos = self._library_index.index, len(self._library_index.paths)
        return [
            by_text.get(term.text)
            or score_keyword_term(index, self._find_columns(term.text), n_photos)
            for term in terms
        ]

    def _format_spelling_hint(self, text: str) -> str:
        """Propose a spelling for the first word of `text` that is not a keyword."""
        return self._lookup.format_spelling_hint(
            next((w for w in text.split() if not self._find_columns(w)), text),
            _MIN_HINT_SIMILARITY,
        )

    def _build_hits(self, rows: NDArray[np.intp], scores: Scores) -> tuple[SearchHit, ...]:
        explained = [self._explain_term(text, term, rows) for text, term in self._included]
        weakest = np.max([matches for matches, _ in explained], axis=0).tolist()
        explanations = map(
            "; ".join, zip(*(explanations for _, explanations in explained), strict=True)
        )
        paths = map(self._library_index.paths.__getitem__, rows.tolist())
        return tuple(
            map(
                SearchHit,
                paths,
                scores.tolist(),
                map(_MATCH_KINDS.__getitem__, weakest),
                explanations,
                strict=True,
            )
        )

    def _explain_term(
        self, text: str, term: TermScores, rows: NDArray[np.intp]
    ) -> tuple[list[int], list[str]]:
        """Return each row's index in `_MATCH_KINDS` for one term, and its explanation."""

        @cache  # Thousands of hits share a few dozen distinct arguments.
        def explain_match(status: int, related_column: int, percent: int) -> tuple[int, str]:
            match, why = self._explain_match(text, status, related_column, percent)
            return _MATCH_KINDS.index(match), why

        percents = np.rint(100 * term.probabilities[rows]).astype(int)
        arrays = term.statuses[rows], term.related_columns[rows], percents
        reasons = list(map(explain_match, *(array.tolist() for array in arrays), strict=True))
        return [match for match, _ in reasons], [why for _, why in reasons]

    def _explain_match(
        self, text: str, status: int, related_column: int, percent: int
    ) -> tuple[str, str]:
        if self._example is not None:
            return "similar", f"like {self._example.name}"
        if text in self._texts:
            return "text", f'looks like "{text}"'
        if status == TagStatus.TAGGED:
            return "tagged", f"tagged {text}"
        if status == TagStatus.UNCONFIRMED:
            return "tagged", f"tagged {text}, unconfirmed"
        if related_column >= 0:
            other = get_leaf(self._library_index.keywords[related_column])
            return "related", f"tagged {other}, which is related to {text}"
        word = "probably" if percent >= 50 else "possibly"
        return "likely", f"{word} {text} ({percent or 'under 1'}%)"

    def _find_related_keywords(self, best: NDArray[np.intp], by_keywords: bool) -> tuple[str, ...]:
        """Return the neighbors of the query's keywords, else the keywords of the `best` rows."""
        index = self._library_index.index
        votes: Counter[int] = Counter()
        if by_keywords:
            for column in (c for text, _ in self._included for c in self._find_columns(text)):
                rank_weights = 1 / (1 + np.arange(index.related.shape[1]))
                votes.update(dict(zip(index.related[column].tolist(), rank_weights, strict=True)))
            del votes[-1]
        if not votes:
            entries = np.flatnonzero(np.isin(index.rows, best) & (index.statuses > 0))
            votes.update((np.searchsorted(index.starts, entries, side="right") - 1).tolist())
        columns = [column for column, _ in votes.most_common() if column not in self._query_columns]
        return tuple(
            self._library_index.keywords[column] for column in columns[:_RELATED_KEYWORD_COUNT]
        )
