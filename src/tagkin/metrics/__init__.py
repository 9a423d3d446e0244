"""Metrics for annotations and concept distances, on plain arrays."""

from tagkin.metrics.agreement import ccj, compute_pair_ranks, compute_rating_agreement
from tagkin.metrics.annotation import (
    AnnotationScores,
    KeywordScores,
    score_annotations,
    top_keywords,
)
from tagkin.metrics.ranking import (
    compute_average_precisions,
    compute_mean_average_precision,
    compute_recall_at_precision,
)
from tagkin.metrics.rcc import RelevanceComparison, compare_relevance

__all__ = [
    "AnnotationScores",
    "KeywordScores",
    "RelevanceComparison",
    "ccj",
    "compare_relevance",
    "compute_average_precisions",
    "compute_mean_average_precision",
    "compute_pair_ranks",
    "compute_rating_agreement",
    "compute_recall_at_precision",
    "score_annotations",
    "top_keywords",
]
