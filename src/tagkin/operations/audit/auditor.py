"""Computes the findings of an audit from one held-out pass over the tagged photos."""

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from tagkin.annotate.hierarchy import build_ancestry_matrix
from tagkin.annotate.keyword_model import Block
from tagkin.annotate.selection import Candidates, selector_for
from tagkin.arrays.validation import IndexArray
from tagkin.concepts.audit.label_noise import LabelNoiseDetector
from tagkin.concepts.audit.misclassification import find_misclassifications
from tagkin.concepts.audit.synonyms import Synonym, find_synonyms
from tagkin.concepts.exemplars import Exemplars
from tagkin.learning.fitted_model import get_model
from tagkin.learning.training_set import TrainingSet, require_keywords
from tagkin.operations.audit.results import (
    MIN_DEFAULT_SCORE,
    Audit,
    PhotoFinding,
    RelabelFinding,
    SynonymFinding,
)
from tagkin.workspace.class_labels import NO_CLASS
from tagkin.workspace.workspace import Workspace

_EXAMPLE_COUNT = 3
_MIN_SYNONYM_SCORE = 0.01
_LIKELY_SYNONYM_SCORE = 0.5
_REASONS = {
    "use": "their photos cannot be told apart, yet they are seldom on the same one",
    "spelling": "they are spelt nearly alike, on photos that are alike",
    "meaning": "their names mean much the same, on photos that are alike",
}


class Auditor:
    """Rows are those of the training set, and columns are the source's keywords."""

    def __init__(self, workspace: Workspace) -> None:
        require_keywords(workspace)
        self._workspace = workspace
        self._model = get_model(workspace)
        assert self._model.training is not None
        self._training: TrainingSet = self._model.training
        self._photos = self._training.photos
        self._keywords = self._photos.keywords
        self._Y = self._photos.Y[self._training.rows]
        self._exemplars = Exemplars(self._training.X, self._Y)
        self._name_vectors = workspace.encode_keywords(self._keywords)
        self._get_typical_rows = cache(
            lambda keyword: self._exemplars.select_representative_rows(keyword, _EXAMPLE_COUNT + 1)
        )

    def run(self, limit: int) -> Audit:
        """Return up to `limit` findings of each kind."""
        limit = min(limit, sys.maxsize)
        synonyms = find_synonyms(self._exemplars, self._Y, self._keywords, self._name_vectors)
        synonyms = [synonym for synonym in synonyms if synonym.score >= _MIN_SYNONYM_SCORE]
        synonym_findings = tuple(map(self._build_synonym_finding, synonyms[:limit]))
        if (labels := self._photos.class_labels) is not None:
            with self._workspace.reporter.progress("Checking labels"):
                wrong = tuple(self._find_wrong_classes(labels[self._training.rows], limit))
            return Audit(wrong, (), synonym_findings)
        detector = LabelNoiseDetector(self._Y)
        candidates = self._predict_candidates(detector)
        with self._workspace.reporter.progress("Scoring findings"):
            return Audit(
                tuple(islice(self._find_wrong(detector), limit)),
                tuple(islice(self._find_missing(candidates, synonyms), limit)),
                synonym_findings,
            )

    def _find_wrong_classes(self, labels: IndexArray, limit: int) -> Iterator[RelabelFinding]:
        """Yield the best `limit` findings, and any further ones that the default list includes."""
        rows = np.flatnonzero(labels != NO_CLASS)
        X = self._training.X if len(rows) == len(labels) else self._training.X[rows]
        scores, alternatives = find_misclassifications(X, labels[rows])
        count = 0
        for index in np.argsort(-scores, kind="stable").tolist():
            if scores[index] == 0 or (count >= limit and scores[index] < MIN_DEFAULT_SCORE):
                return
            row, alternative = rows[index], alternatives[index]
            if {labels[row], alternative}.isdisjoint(self._get_decided_columns(row)):
                count += 1
                name, other = self._keywords[labels[row]], self._keywords[alternative]
                typical = self._get_typical_rows(alternative)
                yield RelabelFinding(
                    kind="wrong",
                    photo=self._get_path(row),
                    keyword=name,
                    score=float(scores[index]),
                    why=f"relabel {name} to {other}",
                    examples=self._get_example_paths(typical),
                    other=other,
                )

    def _predict_candidates(self, detector: LabelNoiseDetector) -> Candidates:
        training, model = self._training, self._model.keyword_model
        present = (self._photos.photos[row].keywords for row in training.rows.tolist())
        selector = selector_for(
            model,
            training.Y.shape,
            keywords=training.keyword_index.keywords,
            known=training.keyword_index.to_matrix_with_ancestors(present),
            barred=training.rejections,
        )
        held_out = detector.record_blocks(self._report_progress(self._model.predict_held_out()))
        assert model.coherence is not None
        complete = model.coherence.condition_on_known
        return selector.candidates((rows, complete(p, training.Y[rows])) for rows, p in held_out)

    def _report_progress(self, blocks: Iterable[Block]) -> Iterator[Block]:
        total = int(self._training.tagged.sum())
        with self._workspace.reporter.progress("Checking keywords", total) as advance:
            for rows, block in blocks:
                yield rows, block
                advance(len(rows))

    def _find_wrong(self, detector: LabelNoiseDetector) -> Iterator[PhotoFinding]:
        groups = self._training.directory_codes
        scores = detector.score_pairs(groups)
        probabilities, counts = detector.probabilities, self._exemplars.counts
        mean_probabilities = np.bincount(
            detector.keywords, probabilities, len(counts)
        ) / np.maximum(counts, 1)
        ancestors = build_ancestry_matrix(self._keywords, len(self._keywords))
        for pair in np.argsort(-scores, kind="stable"):
            row, keyword = detector.photos[pair], detector.keywords[pair]
            decided = self._get_decided_columns(row)
            # A parent is implied by its child keyword, so only the child is reported.
            implied = ancestors.nnz and keyword in ancestors[self._get_keyword_columns(row)].indices
            if scores[pair] == 0 or keyword in decided or implied:
                continue
            name, typical = self._keywords[keyword], self._get_typical_rows(keyword)
            why = (
                f"fits {name} at {probabilities[pair]:.1%}, "
                f"where its {counts[keyword]:,} photos average {mean_probabilities[keyword]:.0%}"
            )
            examples = self._get_example_paths(typical[typical != row])
            yield PhotoFinding(
                "wrong", self._get_path(row), name, float(scores[pair]), why, examples
            )

    def _find_missing(
        self, candidates: Candidates, synonyms: list[Synonym]
    ) -> Iterator[PhotoFinding]:
        entries = candidates.entries
        synonym_pairs = {(s.keyword, s.other) for s in synonyms if s.score >= _LIKELY_SYNONYM_SCORE}
        synonym_pairs |= {(b, a) for a, b in synonym_pairs}
        # A partially tagged photo lacks most of its keywords, and `suggest` offers those.
        is_checked = (entries.keywords < len(self._keywords)) & ~self._training.partial[
            entries.photos
        ]
        eligible = np.flatnonzero(
            is_checked & (2 * candidates.descendant_probabilities < entries.probabilities)
        )
        for entry in eligible[np.argsort(-entries.probabilities[eligible], kind="stable")]:
            row, keyword = entries.photos[entry], entries.keywords[entry]
            if any((keyword, column) in synonym_pairs for column in self._get_keyword_columns(row)):
                continue
            name, probability = self._keywords[keyword], float(entries.probabilities[entry])
            examples = self._get_example_paths(
                self._exemplars.find_nearest_rows(row, keyword, _EXAMPLE_COUNT)
            )
            why = f"fits {name} at {probability:.0%}, by similar photos and its other keywords"
            yield PhotoFinding("missing", self._get_path(row), name, probability, why, examples)

    def _build_synonym_finding(self, synonym: Synonym) -> SynonymFinding:
        n_photos, n_other = self._exemplars.counts[[synonym.keyword, synonym.other]].tolist()
        counts = f"{n_photos:,} and {n_other:,} photos, {synonym.n_both:,} with both"
        return SynonymFinding(
            kind="synonym",
            keyword=self._keywords[synonym.keyword],
            other=self._keywords[synonym.other],
            score=synonym.score,
            why=f"{_REASONS[synonym.reason]} ({counts})",
            n_photos=n_photos,
            n_other=n_other,
            n_both=synonym.n_both,
            examples=self._get_example_paths(self._get_typical_rows(synonym.keyword)),
            other_examples=self._get_example_paths(self._get_typical_rows(synonym.other)),
        )

    def _get_decided_columns(self, row: int) -> list[int | None]:
        decisions = self._photos.decisions[self._training.rows[row]]
        return [self._photos.vocabulary.index(decision.keyword) for decision in decisions]

    def _get_keyword_columns(self, row: int) -> list[int]:
        columns: list[int] = self._Y.indices[self._Y.indptr[row] : self._Y.indptr[row + 1]].tolist()
        return columns

    def _get_path(self, row: int) -> str:
        return self._photos.paths[int(self._training.rows[row])]

    def _get_example_paths(self, rows: IndexArray) -> tuple[str, ...]:
        return tuple(map(self._get_path, rows[:_EXAMPLE_COUNT].tolist()))
