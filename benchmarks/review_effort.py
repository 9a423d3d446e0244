"""Counts the clicks and keystrokes with which a simulated user keywords a new shoot.

TABLE lists fully keyworded photos, with one directory for each shoot. Each shoot in turn loses its
keywords, and the user restores 90% of them, once under By photo and once under Shoots. The user
knows the true keywords, never leaves a wrong one, and types as few characters as completion allows.
Scrolling and looking cost nothing.
"""

import argparse
import math
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from tagkin import Library
from tagkin.filesystem.home import get_cache_directory
from tagkin.keywords import fold_keyword
from tagkin.review import Review
from tagkin.review.results import Tile
from tagkin.tables.csv_escaping import write_csv

_TARGET_RECALL = 0.9


class SimulatedUser:
    """Acts on `review`, and counts each click and key in `action_count`."""

    def __init__(self, review: Review, truth: dict[str, set[str]]) -> None:
        self.review = review
        self.truth = truth
        self.missing = {photo: set(keywords) for photo, keywords in truth.items()}
        self.action_count = 0
        total = sum(map(len, truth.values()))
        self._allowed_missing_count = total - math.ceil(_TARGET_RECALL * total)

    @property
    def is_done(self) -> bool:
        return sum(map(len, self.missing.values())) <= self._allowed_missing_count

    def count_typing(self, keyword: str) -> int:
        """Return the fewest keys that enter `keyword`: characters, arrow keys and Enter."""
        best_count = len(keyword) + 1
        for length in range(1, min(len(keyword), 5)):
            completions = list(map(fold_keyword, self.review.complete(keyword[:length])))
            if keyword in completions:
                best_count = min(best_count, length + completions.index(keyword) + 2)
        return best_count

    def accept_keyword(self, photos: list[str], keyword: str) -> None:
        self.review.decide((photo, keyword, True) for photo in photos)
        for photo in photos:
            self.missing[photo].discard(keyword)

    def keyword_photo(self, photo: str, *, complete: bool = False) -> None:
        """In the viewer: a digit for each verdict that Enter would not give, then type the rest."""
        detail = self.review.photo(photo)
        suggestions = {fold_keyword(item.keyword): item.sure for item in detail.suggestions}
        offered = [*suggestions, *map(fold_keyword, detail.related)]
        wrong = [
            name for name, sure in suggestions.items() if sure and name not in self.truth[photo]
        ]
        self.review.reject(photo, *wrong)
        typed = sorted(self.missing[photo].difference(offered))
        picked = [
            name for name in offered if name in self.missing[photo] and not suggestions.get(name)
        ]
        self.action_count += len(wrong) + len(picked) + sum(map(self.count_typing, typed))
        self.action_count += 2 * bool(typed) + 1  # K and Escape around the typing, then Enter.
        self.review.decide_rest(photo, sorted(self.missing[photo]), complete=complete)
        self.missing[photo].clear()

    def count_selection(self, tiles: list[Tile], keyword: str) -> int:
        """Return the clicks that select the photos with `keyword`: one or two for each run."""
        pattern = "".join("x" if keyword in self.missing[tile.photo] else " " for tile in tiles)
        by_runs = sum(min(len(run), 2) for run in pattern.split())
        wrong_count = sum(keyword not in self.truth[tile.photo] for tile in tiles)
        return min(by_runs, 1 + wrong_count)

    def give_to_selection(self, tiles: list[Tile], keywords: list[str]) -> None:
        """Select the photos that lack `keywords[0]`, and type each of `keywords`."""
        photos = [tile.photo for tile in tiles if keywords[0] in self.missing[tile.photo]]
        # K, then Escape to leave the field and Escape to clear the selection.
        self.action_count += self.count_selection(tiles, keywords[0]) + 3
        for keyword in keywords:
            self.action_count += self.count_typing(keyword)
            self.accept_keyword(photos, keyword)

    def group_missing_keywords(self) -> list[list[str]]:
        """Return the keywords grouped by the set of photos that lack them."""
        groups: dict[frozenset[str], list[str]] = {}
        for keyword in sorted(set().union(*self.missing.values())):
            photos = frozenset(photo for photo, names in self.missing.items() if keyword in names)
            groups.setdefault(photos, []).append(keyword)
        return [groups[photos] for photos in sorted(groups, key=len, reverse=True)]

    def review_grid(self, shoot: str, keyword: str) -> None:
        """Strike out the wrong suggestions and accept the rest, then pick the right others."""
        page = self.review.by_keyword(keyword, shoot=shoot, stacked=False)
        tiles, key = self.review.page(page.listing, 0, page.size).tiles, fold_keyword(keyword)
        is_right = [key in self.missing[tile.photo] for tile in tiles]
        wrong = [tile.photo for tile in tiles[: page.n_sure] if key not in self.truth[tile.photo]]
        other_count = sum(is_right[page.n_sure :])
        self.action_count += len(wrong) + other_count + bool(other_count) + 1
        self.review.decide((photo, keyword, False) for photo in wrong)
        self.accept_keyword([tile.photo for tile in tiles if key in self.missing[tile.photo]], key)


def keyword_by_photo(user: SimulatedUser) -> None:
    """Go through the photos in order. The model has learned from all but the last few."""
    for index, photo in enumerate(user.truth, 1):
        user.keyword_photo(photo)
        if user.is_done:
            return
        if index % 5 == 0:
            user.review.wait()


def keyword_by_shoot(user: SimulatedUser) -> None:
    """Follow the shoot's three tabs, then select photos for the keywords that are left."""
    review = user.review
    shoot = min(review.list_shoots(), key=lambda item: item.n_tagged).shoot
    page = review.by_shoot(shoot, stacked=False)
    tiles = list(review.page(page.listing, 0, page.size).tiles)
    user.action_count += 5  # Shoots, the shoot, and three changes of tab.
    counts = Counter(keyword for keywords in user.truth.values() for keyword in keywords)
    for keywords in user.group_missing_keywords():
        if 2 * counts[keywords[0]] > len(tiles):
            user.give_to_selection(tiles, keywords)
    review.wait()
    for tile in review.ask_about_shoot(shoot, stacked=False).tiles:
        user.keyword_photo(tile.photo, complete=True)
    review.wait()
    for count in review.overview(shoot=shoot).keywords:
        if count.n_suggested and not user.is_done:
            user.review_grid(shoot, count.keyword)
    for keywords in user.group_missing_keywords():
        if not user.is_done:
            user.give_to_selection(tiles, keywords)


def count_actions(
    keywords_by_path: dict[str, tuple[str, ...]],
    directory: str,
    simulate: Callable[[SimulatedUser], None],
    home: Path,
) -> int:
    """Return the actions that `simulate` needs for the shoot `directory`, from no decisions."""
    shutil.rmtree(home / "data", ignore_errors=True)
    paths = [path for path in keywords_by_path if os.path.dirname(path) == directory]
    with (table := home / "photos.csv").open("w", encoding="utf-8") as file:
        rows = ([p, "" if p in paths else ";".join(k)] for p, k in keywords_by_path.items())
        write_csv(file, ["photo", "keywords"], rows)
    with Library.open(table) as library, library.review() as review:
        review.wait()
        truth = {review.photo_id(p): set(map(fold_keyword, keywords_by_path[p])) for p in paths}
        simulate(user := SimulatedUser(review, truth))
    assert user.is_done
    return user.action_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", metavar="TABLE")
    with Library.open(parser.parse_args().table) as library:
        library.scan()
        keywords_by_path = {photo.path: photo.keywords for photo in library.keywords().photos}
    cache_directory, totals = get_cache_directory(), [0, 0]
    with tempfile.TemporaryDirectory() as home:
        # The decisions go to a temporary catalog, and the feature cache is shared.
        Path(home, "cache").symlink_to(cache_directory)
        os.environ["TAGKIN_HOME"] = home
        print(f"{'Shoot':30}{'By photo':>10}{'Shoots':>10}")
        for directory in dict.fromkeys(map(os.path.dirname, keywords_by_path)):
            counts = [
                count_actions(keywords_by_path, directory, simulate, Path(home))
                for simulate in (keyword_by_photo, keyword_by_shoot)
            ]
            totals = [total + count for total, count in zip(totals, counts, strict=True)]
            print(f"{os.path.basename(directory):30}{counts[0]:10,}{counts[1]:10,}", flush=True)
    print(f"{'All':30}{totals[0]:10,}{totals[1]:10,}   ratio {totals[1] / totals[0]:.2f}")


if __name__ == "__main__":
    main()
