"""Derive tagkin's noun table from WordNet 3.0 (Debian's `wordnet-base`).

python scripts/build_nouns.py [--wordnet /usr/share/wordnet]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from graphlib import TopologicalSorter
from itertools import chain
from pathlib import Path

import numpy as np

LEXICON_DIRECTORY = Path(__file__).resolve().parents[1] / "src" / "tagkin" / "lexicon"
HYPERNYM_POINTERS = {"@", "@i"}


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="ascii").splitlines()


def read_synsets(lines: list[str]) -> tuple[dict[str, list[int]], dict[str, int], list[list[int]]]:
    """Return the senses by lemma, the sense by sense key, and each sense's parents; see wndb(5)."""
    records = [line.split() for line in lines if not line.startswith(" ")]
    rows = {record[0]: row for row, record in enumerate(records)}
    senses, keys, parents = defaultdict(list), {}, []
    for row, (_, lexicographer_file, _, n_words, *rest) in enumerate(records):
        end = 2 * int(n_words, 16)
        for word, number in zip(rest[:end:2], rest[1:end:2], strict=True):
            lemma = word.lower()
            keys[f"{lemma}%1:{lexicographer_file}:{int(number, 16):02}::"] = row
            if row not in senses[lemma]:
                senses[lemma].append(row)
        pointers = range(end + 1, end + 1 + 4 * int(rest[end]), 4)
        parents.append(
            [rows[rest[index + 1]] for index in pointers if rest[index] in HYPERNYM_POINTERS]
        )
    return senses, keys, parents


def compute_smoothed_counts(
    count_lines: list[str], keys: dict[str, int], parents: list[list[int]]
) -> list[int]:
    """Return SemCor's add-one smoothed count of each sense, accumulated over its hyponyms.

    As in WordNet::Similarity, a sense with two parents adds its total to both.
    """
    counts = [1] * len(parents)
    for key, _, count in map(str.split, count_lines):
        if key in keys:
            counts[keys[key]] += int(count)
    top_down = list(TopologicalSorter(dict(enumerate(parents))).static_order())
    for sense in reversed(top_down):
        for parent in parents[sense]:
            counts[parent] += counts[sense]
    return counts


def encode_lines(lines: Iterable[str]) -> np.ndarray:
    return np.frombuffer("\n".join(lines).encode("ascii"), dtype=np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    wordnet = parser.parse_args().wordnet

    lines = read_lines(wordnet / "data.noun")
    senses, keys, parents = read_synsets(lines)
    lemmas = sorted(senses)
    counts = compute_smoothed_counts(read_lines(wordnet / "cntlist.rev"), keys, parents)
    np.savez_compressed(
        LEXICON_DIRECTORY / "nouns.npz",
        lemmas=encode_lines(lemmas),
        n_senses=np.array([len(senses[lemma]) for lemma in lemmas], np.uint8),
        senses=np.fromiter(chain.from_iterable(senses[lemma] for lemma in lemmas), np.int32),
        n_parents=np.array([len(sense_parents) for sense_parents in parents], np.uint8),
        parents=np.fromiter(chain.from_iterable(parents), np.int32),
        counts=np.array(counts, np.int32),
        irregular_plurals=encode_lines(read_lines(wordnet / "noun.exc")),
    )
    # The license is the header of the data file, on indented and numbered lines.
    notice = [line.strip().partition(" ")[2] for line in lines if line.startswith(" ")]
    (LEXICON_DIRECTORY / "WORDNET-LICENSE.txt").write_text(
        "\n".join(notice) + "\n", encoding="ascii"
    )
    print(f"{len(lemmas)} lemmas, {len(parents)} senses, {max(counts)} occurrences")


if __name__ == "__main__":
    main()
