import numpy as np
import pytest
from scipy import sparse

from tagkin import CoherentAnnotator
from tagkin.annotate.coherent import CoherentModel
from tagkin.annotate.unlabeled.periods import estimate_logit_offset
from tagkin.arrays.context import PhotoContext
from tests.annotate.synthetic_data import (
    PhotoGenerator,
    generate_trips,
    measure_selection,
    select_matrix,
)

GENERATOR = PhotoGenerator()
X, Y, _ = GENERATOR.generate_photos(1440, 1, noise=1.5, shoot_effect=0)
# Keyword 0 is made rarer: it is removed from two thirds of its photos, with its vector.
IS_REMOVED = Y[:, 0] & (np.arange(1440) % 3 > 0) & Y[:, 1:].any(axis=1)
X[IS_REMOVED] -= GENERATOR.name_vectors[0]
Y[IS_REMOVED, 0] = False
TRIPS, TIMES, _ = generate_trips(60)


def fit_first_half(labels, **options):
    annotator = CoherentAnnotator()
    annotator.fit(X[::2], labels, name_vectors=GENERATOR.name_vectors, **options)
    annotator.model_ = CoherentModel.from_arrays(annotator.model_.to_arrays())
    return annotator


@pytest.mark.parametrize("on_tagged_photos", [True, False])
def test_keyword_introduced_by_twelve_acceptances(on_tagged_photos):
    labels, rows = Y[::2].copy(), np.flatnonzero(Y[::2, 0])[:12]
    accepted = np.zeros_like(labels)
    accepted[rows, 0] = True
    labels[:, 0] = accepted[:, 0]
    if on_tagged_photos:
        annotator = fit_first_half(labels, acceptances=accepted)
    else:
        labels[rows] = accepted[rows]
        annotator = fit_first_half(labels, partial=accepted[:, 0])
    precision, recall = measure_selection(select_matrix(annotator, X[1::2])[:, 0], Y[1::2, 0])
    assert precision > 0.77 and recall > 0.3


def test_keywords_are_unknown_before_their_period_and_not_suggested_after_it():
    labels, trips = Y[::2].copy(), TRIPS[::2]
    labels[trips < 48, 0] = labels[trips >= 15, 1] = False
    annotator = fit_first_half(labels, times=TIMES[::2])
    context = PhotoContext.from_arrays(720, times=TIMES[1::2])
    selected, truth = select_matrix(annotator, X[1::2], context=context), Y[1::2]
    precision, recall = measure_selection(selected[trips < 48, 0], truth[trips < 48, 0])
    assert precision > 0.77 and recall > 0.3
    assert selected[trips < 15, 1].any() and not selected[trips >= 20, 1].any()


def test_logit_offset_is_lower_for_an_owner_who_gives_keywords_inconsistently():
    random = np.random.default_rng(0)
    is_shown, names = random.random((800, 20)) < 0.05, random.standard_normal((20, 64), np.float32)
    vectors = (is_shown @ names + random.normal(size=(800, 64))).astype(np.float32)
    consistent, inconsistent, too_few = (
        estimate_logit_offset(
            vectors,
            sparse.csr_array(is_shown & (random.random(is_shown.shape) < rate), dtype=np.float32),
            np.arange(800),
            names,
        )
        for rate in (1, 0.5, 0.1)
    )
    assert inconsistent < -1 and consistent == too_few == 0
