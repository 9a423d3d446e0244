"""The pixels are noise here, except for the keywords of `PhotoGenerator`."""

from dataclasses import replace

import numpy as np
import pytest

from tagkin import CoherentAnnotator
from tagkin.annotate.context.features import SOURCES
from tagkin.arrays.context import PhotoContext
from tests.annotate.synthetic_data import (
    PhotoGenerator,
    generate_trips,
    measure_selection,
    select_matrix,
)

TRIPS, TIMES, COORDINATES = generate_trips(24)
N_PHOTOS = len(TRIPS)
PHOTOS = PhotoGenerator().generate_photos(N_PHOTOS, 1, noise=1.5, shoot_effect=0)
# Each of six locations is visited four times. The camera changes every day.
LOCATIONS, CAMERAS = TRIPS % 6, np.arange(N_PHOTOS) // 8 % 2
Y = np.column_stack([PHOTOS.Y, np.eye(24)[TRIPS], np.eye(6)[LOCATIONS], CAMERAS]) > 0
VISUAL, TRIP, LOCATION, CAMERA = slice(12), slice(12, 36), slice(36, 42), slice(42, 43)
CONTEXT = PhotoContext.from_arrays(
    N_PHOTOS,
    times=TIMES,
    coordinates=COORDINATES - np.outer(TRIPS // 6, [0, 1]),
    cameras=np.array(["A", "B"])[CAMERAS],
)
TRAIN, TEST = np.arange(0, N_PHOTOS, 2), np.arange(1, N_PHOTOS, 2)


def fit_rows(rows, context=CONTEXT, labels=Y, **parameters):
    return CoherentAnnotator(**parameters).fit(PHOTOS.X[rows], labels[rows], context=context[rows])


def select_rows(annotator, rows, context=CONTEXT):
    return select_matrix(annotator, PHOTOS.X[rows], context=context[rows])


@pytest.fixture(scope="module")
def annotator():
    return fit_rows(TRAIN)


@pytest.mark.parametrize(
    "parameters", [{}, {"coarse_context": True}, {"max_exact": 0, "n_landmarks": 200}]
)
def test_each_kind_of_keyword_fills_the_gaps_of_tagged_shoots(parameters):
    selected = select_rows(fit_rows(TRAIN, **parameters), TEST)
    for columns in VISUAL, TRIP, LOCATION, CAMERA:
        assert min(measure_selection(selected[:, columns], Y[TEST, columns])) > 0.8


def test_later_shoots_get_their_location_but_no_earlier_trip():
    past, future = np.flatnonzero(TRIPS < 20), np.flatnonzero(TRIPS >= 20)
    selected = select_rows(fit_rows(past), future)
    assert not selected[:, TRIP].any()
    for columns in VISUAL, LOCATION:
        assert min(measure_selection(selected[:, columns], Y[future, columns])) > 0.7


def test_habits_that_change_with_each_shoot_are_not_projected_forward():
    in_use = np.random.default_rng(0).random((24, 43)) < 0.5
    labels = np.column_stack([Y & in_use[TRIPS], np.eye(24)[TRIPS]]) > 0
    past, future = np.flatnonzero(TRIPS < 20), np.flatnonzero(TRIPS >= 20)
    assert not select_rows(fit_rows(past, labels=labels), future).any()


def test_skills_and_evidence_name_the_source_of_each_keyword(annotator):
    model = annotator.model_
    best_sources = np.array(SOURCES)[model.source_skills.argmax(axis=1)]
    assert set(best_sources[VISUAL]) == {"pixels"} and set(best_sources[TRIP]) == {"time"}
    photos, keywords = np.nonzero(Y[TEST])
    evidence = model.explain(PHOTOS.X[TEST], CONTEXT[TEST], photos, keywords)
    kinds, cited = np.array(evidence.kinds), TRAIN[evidence.rows[:, 0]]
    assert Y[cited, keywords].all()
    assert (kinds[keywords < 12] == "pixels").mean() > 0.9
    is_trip = (keywords >= 12) & (keywords < 36)
    assert set(kinds[is_trip]) == {"time"}
    gaps = np.abs(TIMES[cited] - TIMES[TEST[photos]])
    assert (gaps <= evidence.distances)[is_trip].all() and evidence.distances[is_trip].max() <= 3600


def test_photos_without_context_keep_their_visual_keywords(annotator):
    selected = select_rows(annotator, TEST, PhotoContext.from_arrays(N_PHOTOS))
    assert measure_selection(selected, Y[TEST])[0] > 0.8
    assert measure_selection(selected[:, VISUAL], Y[TEST, VISUAL])[1] > 0.8


@pytest.mark.parametrize("order", [np.random.default_rng(0).permutation(N_PHOTOS), TRIPS * 0])
def test_random_or_constant_context_does_no_harm(order):
    wrong = replace(CONTEXT[order], camera_codes=TRIPS * 0)
    selected = select_rows(fit_rows(TRAIN, wrong), TEST, wrong)
    assert measure_selection(selected, Y[TEST])[0] > 0.8
    assert measure_selection(selected[:, VISUAL], Y[TEST, VISUAL])[1] > 0.8


def test_identical_pictures_are_keyworded_by_their_context():
    blank = np.ones((N_PHOTOS, 4))
    annotator = CoherentAnnotator().fit(blank[TRAIN], Y[TRAIN, 12:], context=CONTEXT[TRAIN])
    selected = select_matrix(annotator, blank[TEST], context=CONTEXT[TEST])
    assert min(measure_selection(selected, Y[TEST, 12:])) > 0.8


def test_coarse_model_holds_no_exact_time_or_coordinate():
    arrays = fit_rows(TRAIN, coarse_context=True).model_.to_arrays()
    assert not np.any(arrays["context.times"] % 86_400)
    cells = arrays["context.coordinates"] * 10
    np.testing.assert_allclose(cells, np.round(cells))
