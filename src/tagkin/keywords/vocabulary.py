"""The learnable keywords of a collection, each with one canonical spelling."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword, get_leaf
from tagkin.keywords.exclusion import ExclusionFilter
from tagkin.keywords.filters import (
    get_branch_depth,
    get_user_override,
    is_date,
    is_internal_keyword,
    is_unlearned,
)
from tagkin.keywords.thesaurus import OUTSIDE_REASON, Thesaurus, get_thesaurus
from tagkin.photo import Photo, ReadingOptions

# A keyword on this fraction of the tagged photos is treated as an import preset. The minimum count
# excludes small collections, whose photos may share a keyword by chance.
_PRESET_SHARE = 0.95
_PRESET_MIN_PHOTOS = 10

UNLEARNED_REASON = "excluded from learning in the review app"


@dataclass(frozen=True)
class Vocabulary:
    """The sorted keywords to learn, and the excluded keywords."""

    keywords: list[str]
    n_photos: Counter[str]
    """The number of photos with each keyword, learned or not."""
    n_tagged: int
    """The number of photos with a keyword that is learned."""
    left_out: dict[str, str]
    """The reason for each keyword that is not learned."""
    unmatched: list[str]
    """The `exclude` and `include` entries that match no keyword, which are probably typos."""
    _indices: dict[str, int | None] = field(repr=False, compare=False)

    @property
    def counts(self) -> list[int]:
        """The number of photos with each of `keywords`."""
        return [self.n_photos[keyword] for keyword in self.keywords]

    def index(self, keyword: str) -> int | None:
        """Return the index in `keywords` of any spelling of `keyword`, or None if not learned."""
        if keyword not in self._indices:
            self._indices[keyword] = self._indices.get(fold_keyword(keyword))
        return self._indices[keyword]


def build_vocabulary(photos: Sequence[Photo], options: ReadingOptions | None = None) -> Vocabulary:
    """Merge spellings, map flat keywords to their unique path, and apply the filters."""
    options = options or ReadingOptions()
    keyword_sets = Counter(photo.confirmed for photo in photos)
    keyword_sets.pop((), None)
    spellings: Counter[str] = Counter()
    for keywords, n_photos in keyword_sets.items():
        for keyword in keywords:
            spellings[keyword] += n_photos

    thesaurus = get_thesaurus(options)
    folded = {spelling: fold_keyword(thesaurus.normalize(spelling)) for spelling in spellings}
    display_names: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling)):
        display_names.setdefault(folded[spelling], thesaurus.normalize(spelling))
    path_by_leaf = _find_unique_paths(display_names)
    key_by_spelling = {spelling: path_by_leaf.get(key, key) for spelling, key in folded.items()}
    counts: Counter[str] = Counter()
    for keywords, n_photos in keyword_sets.items():
        for key in {key_by_spelling[keyword] for keyword in keywords}:
            counts[key] += n_photos

    people = set(map(fold_keyword, {name for photo in photos for name in photo.people}))
    exclusion_filter = ExclusionFilter(photos, options)
    # A sole keyword is compared with all photos, so it is not a preset if many are untagged.
    n_compared = keyword_sets.total() if len(counts) > 1 else len(photos)
    preset_count = max(_PRESET_SHARE * n_compared, _PRESET_MIN_PHOTOS)
    reasons = {
        key: exclusion_filter.get_reason(display_names[key])
        or _get_exclusion_reason(
            display_names[key],
            options,
            thesaurus,
            get_leaf(key) in people,
            counts[key] >= preset_count,
        )
        for key in sorted(counts)
    }
    learned = [key for key, reason in reasons.items() if not reason]
    indices: dict[str, int | None] = {key: index for index, key in enumerate(learned)}
    indices.update({leaf: indices.get(path) for leaf, path in path_by_leaf.items()})
    for term in map(display_names.__getitem__, learned) if thesaurus else ():
        labels = map(fold_keyword, thesaurus.list_labels(term))
        indices.update(dict.fromkeys(labels, indices[fold_keyword(term)]))
    learnable = {spelling for spelling, key in key_by_spelling.items() if not reasons[key]}
    return Vocabulary(
        keywords=[display_names[key] for key in learned],
        n_photos=Counter({display_names[key]: counts[key] for key in reasons}),
        n_tagged=sum(n for words, n in keyword_sets.items() if not learnable.isdisjoint(words)),
        left_out={display_names[key]: reason for key, reason in reasons.items() if reason},
        unmatched=[
            branch
            for branch in (*options.exclude, *options.include)
            if not any(get_branch_depth(key, branch) for key in counts)
        ],
        _indices=indices,
    )


def _find_unique_paths(display_names: dict[str, str]) -> dict[str, str]:
    """Map each leaf that ends exactly one non-internal path to that path."""
    paths = defaultdict(list)
    for key, spelling in display_names.items():
        if LEVEL_SEPARATOR in key and not is_internal_keyword(spelling):
            paths[get_leaf(key)].append(key)
    return {leaf: keys[0] for leaf, keys in paths.items() if len(keys) == 1}


def _get_exclusion_reason(
    keyword: str, options: ReadingOptions, thesaurus: Thesaurus, is_person: bool, is_preset: bool
) -> str | None:
    if is_unlearned(keyword, options.unlearned):
        return UNLEARNED_REASON
    if get_user_override(keyword, options):
        return None
    if is_internal_keyword(keyword):
        return "another program's bookkeeping"
    if thesaurus and thesaurus.find_term(keyword) is None:
        return OUTSIDE_REASON
    if is_date(keyword):
        return "a date"
    if is_person:
        return "a person's name"
    return "on nearly every photo" if is_preset else None
