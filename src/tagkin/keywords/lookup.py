"""Resolution of user input to keywords."""

from collections import defaultdict
from collections.abc import Iterable

from tagkin.keywords import fold_keyword, get_leaf


class KeywordLookup:
    """Matches a keyword by its full path, or else by its leaf, ignoring case."""

    def __init__(self, keywords: Iterable[str]) -> None:
        paths: dict[str, list[str]] = {}
        leaves: defaultdict[str, list[str]] = defaultdict(list)
        for keyword in keywords:
            folded = fold_keyword(keyword)
            paths[folded] = [keyword]
            leaves[get_leaf(folded)].append(keyword)
        self._matches = {**leaves, **paths}

    def find_matches(self, word: str) -> list[str]:
        """Return the keywords that match `word`: several if it is the leaf of several paths."""
        return self._matches.get(fold_keyword(word), [])

    def format_spelling_hint(self, word: str, min_similarity: float = 0.6) -> str:
        """Return a "Did you mean" hint with up to three similar keywords, or an empty string."""
        from difflib import get_close_matches

        close_matches = get_close_matches(fold_keyword(word), self._matches, 3, min_similarity)
        candidates = dict.fromkeys(repr(self._matches[spelling][0]) for spelling in close_matches)
        return f"Did you mean {' or '.join(candidates)}?" if candidates else ""
