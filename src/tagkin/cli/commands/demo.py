"""`tagkin demo`."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path

from tagkin.cli.commands.suggest import print_suggestions, print_summary
from tagkin.cli.options import open_library
from tagkin.cli.output import print_note

_FEATURES = "fast"
_PRECISION = 0.9
_PREVIEW_PHOTO_COUNT = 12


def run_command() -> None:
    """Suggest keywords for a small synthetic library."""
    import subprocess

    from tagkin.demo import paint_library
    from tagkin.filesystem.home import DEMO_DIRECTORY_NAME, get_cache_directory

    library_directory = get_cache_directory() / DEMO_DIRECTORY_NAME
    print_note(f"Generating a synthetic library in {library_directory}, with 75% of it tagged.")
    ground_truth = paint_library(library_directory)
    with open_library(str(library_directory), features=_FEATURES) as library:
        suggestions = library.suggest(precision=_PRECISION)

    preview = [
        replace(s, photo=str(Path(s.photo).relative_to(library_directory)))
        for s in suggestions[:_PREVIEW_PHOTO_COUNT]
    ]
    print_suggestions(replace(suggestions, photos=tuple(preview)))
    print_summary(suggestions)
    expected_keywords = [ground_truth.get(Path(suggestion.photo), []) for suggestion in suggestions]
    is_correct = [
        word.keyword in keywords
        for suggestion, keywords in zip(suggestions, expected_keywords, strict=True)
        for word in suggestion.keywords
    ]
    print(
        f"\nAsked for a precision of {_PRECISION:.0%} on these synthetic scenes, tagkin got "
        f"{sum(is_correct)} of {len(is_correct)} right, "
        f"out of {sum(map(len, expected_keywords))} true keywords."
    )
    # Windows shells do not support the single quotes that `shlex.join` puts around backslashes.
    join_arguments = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    review_command = [
        sys.executable,
        "-m",
        "tagkin",
        "review",
        str(library_directory),
        "--features",
        _FEATURES,
    ]
    print(f"See them with: {join_arguments(review_command)}")
