"""Validation and completion of the keywords that a user types."""

import re
import unicodedata
from functools import lru_cache
from itertools import takewhile

from tagkin.errors import InputError
from tagkin.keywords import MAX_KEYWORD_LENGTH, fold_keyword, get_leaf, normalize_keyword
from tagkin.review.snapshot import Snapshot
from tagkin.review.state import ReviewState


def validate_keyword(snapshot: Snapshot, keyword: str) -> str:
    """Return `keyword` normalized, in the library's letter case if the library has it.

    Raise `InputError` if a new keyword cannot be stored in XMP.
    """
    keyword = snapshot.photos.thesaurus.normalize(keyword)
    spelling = snapshot.get_canonical_spelling(keyword)
    is_known = snapshot.photos.vocabulary.index(keyword) is not None
    if is_known and fold_keyword(spelling) == fold_keyword(keyword):
        return spelling
    if len(keyword) > MAX_KEYWORD_LENGTH:
        raise InputError(f"A keyword can have at most {MAX_KEYWORD_LENGTH:,} characters.")
    keyword = normalize_keyword(keyword)
    if not keyword:
        raise InputError("A keyword cannot be empty.")
    if any(
        unicodedata.category(character) in ("Cc", "Cs") or character in "\ufffe\uffff"
        for character in keyword
    ):
        raise InputError(f"{keyword!r} contains a line break or another control character.")
    return keyword


def complete_keyword(state: ReviewState, text: str, max_count: int) -> list[str]:
    """Return keywords that contain `text`, ignoring accents: exact, prefix, then by frequency."""
    with state.lock_overlay() as overlay:
        snapshot = overlay.snapshot
        # The snapshot lacks the new keywords that were accepted since the last refit.
        log = overlay.store.log
        steps = takewhile(lambda step: step > snapshot.photos.revision, log.iter_steps_in_effect())
        recent_keywords = [
            entry.keyword
            for step in steps
            for entry in log.get_step(step)
            if entry.accepted and overlay.has_file(entry.file)
        ]
        get_current_name = overlay.follow_renames(snapshot.photos.revision)
    photo_counts = dict.fromkeys([*recent_keywords, *snapshot.photos.vocabulary.left_out], 0)
    photo_counts.update(zip(snapshot.keywords, snapshot.photo_counts, strict=True))
    query = _fold_accents(text)
    ranked_matches = sorted(
        (_rank_match(key, query), -photo_count, keyword)
        for keyword, photo_count in photo_counts.items()
        if query in (key := _fold_accents(keyword)) and get_current_name(keyword) == keyword
    )
    return [keyword for *_, keyword in ranked_matches[:max_count]]


def _rank_match(key: str, query: str) -> tuple[bool, ...]:
    """Return a sort key: equal first, then a prefix of the last level, then of any word."""
    leaf = get_leaf(key)
    is_word_prefix = re.search(rf"\b{re.escape(query)}", key) is not None
    return query not in (key, leaf), not leaf.startswith(query), not is_word_prefix


@lru_cache(maxsize=100_000)
def _fold_accents(text: str) -> str:
    characters = unicodedata.normalize("NFD", fold_keyword(text))
    return "".join(character for character in characters if not unicodedata.combining(character))
