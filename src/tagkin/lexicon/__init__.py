"""Semantic distances between words and between sets of words, from WordNet 3.0's nouns."""

from tagkin.lexicon.jcn import compute_jcn_similarities, map_similarity_to_distance, word_distances
from tagkin.lexicon.scale import on_jcn_scale
from tagkin.lexicon.senses import find_missing_words
from tagkin.lexicon.sets import compute_paired_set_distances, compute_set_distances

__all__ = [
    "compute_jcn_similarities",
    "compute_paired_set_distances",
    "compute_set_distances",
    "find_missing_words",
    "map_similarity_to_distance",
    "on_jcn_scale",
    "word_distances",
]
