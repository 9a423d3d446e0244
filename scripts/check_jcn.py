"""Check tagkin's JCN against NLTK's and against the counts of WordNet::Similarity, and time both.

python scripts/check_jcn.py [--data ../shared/data] [--wordnet /usr/share/wordnet]
"""

import argparse
import csv
import gc
import shutil
import sys
import tempfile
import time
import warnings
from itertools import combinations
from pathlib import Path

import nltk
import numpy as np
from nltk.corpus.reader.wordnet import WordNetCorpusReader, WordNetICCorpusReader

from tagkin.lexicon import compute_jcn_similarities
from tagkin.lexicon.nouns import load_nouns

COUNTS_FILENAME = "ic-semcor-add1.dat"
N_LEXICOGRAPHER_FILES = 45


class OfflineWordNetReader(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """Skip the mapping to NLTK's own copy of WordNet, which would have to be downloaded."""


def open_nltk(wordnet: Path, counts: Path, directory: Path) -> tuple[OfflineWordNetReader, dict]:
    """Open NLTK's readers on copies of the files, with a placeholder `lexnames`.

    Debian omits that file, and JCN does not use it.
    """
    for file in [*wordnet.glob("data.*"), *wordnet.glob("index.*"), *wordnet.glob("*.exc"), counts]:
        shutil.copy(file, directory)
    names = (f"{number:02} file{number} 0\n" for number in range(N_LEXICOGRAPHER_FILES))
    (directory / "lexnames").write_text("".join(names), encoding="ascii")
    nltk.data.path.append(str(directory))
    with warnings.catch_warnings(action="ignore"):
        return OfflineWordNetReader(str(directory), None), WordNetICCorpusReader(
            str(directory), [COUNTS_FILENAME]
        ).ic(COUNTS_FILENAME)


def read_vocabulary(data: Path) -> list[str]:
    """Return the distinct keywords of Corel5k, followed by those of Flickr."""
    words: dict[str, None] = {}
    for table in ("corel5k/all.csv", "flickr/train.csv"):
        with (data / table).open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                words |= dict.fromkeys(filter(None, row["keywords"].split(";")))
    return list(words)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--words", type=int, default=400)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        counts_file = arguments.data / "wordnet" / COUNTS_FILENAME
        reader, counts = open_nltk(arguments.wordnet, counts_file, Path(directory))
        words = [word for word in read_vocabulary(arguments.data) if reader.synsets(word, "n")]
        words = words[: arguments.words]
        # Exclude NLTK's index from garbage collection, which would bias the first timing.
        gc.freeze()

        start_time = time.process_time()
        actual = compute_jcn_similarities(
            words
        )  # This loads the table too; NLTK is already loaded.
        tagkin_seconds = time.process_time() - start_time

        start_time = time.process_time()
        senses = [reader.synsets(word, "n") for word in words]
        expected = [
            max(a.jcn_similarity(b, counts) for a in first for b in second)
            for first, second in combinations(senses, 2)
        ]
        nltk_seconds = time.process_time() - start_time

    # Senses are stored in the order of their offsets. NLTK keeps the total under offset 0.
    reference = [count for offset, count in sorted(counts["n"].items()) if offset]
    n_mismatches = np.count_nonzero(load_nouns().counts != reference)
    error = np.abs(1 / actual[np.triu_indices(len(words), 1)] - 1 / np.array(expected)).max()
    print(f"Counts that differ: {n_mismatches} of {len(reference)}")
    print(
        f"Largest difference in 1 / JCN over {len(expected)} pairs of {len(words)} words: "
        f"{error:.1e}"
    )
    print(f"CPU seconds: tagkin {tagkin_seconds:.3f}, NLTK {nltk_seconds:.1f}")
    print(f"tagkin is {nltk_seconds / tagkin_seconds:.0f} times as fast")
    return int(n_mismatches > 0 or error > 1e-9)


if __name__ == "__main__":
    sys.exit(main())
