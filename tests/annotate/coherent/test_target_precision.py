import numpy as np
import pytest
from numpy.linalg import pinv

from tagkin import CoherentAnnotator
from tagkin.annotate.selection import predicted_blocks, selector_for
from tests.annotate.synthetic_data import PhotoGenerator, measure_selection, select_matrix

GENERATOR = PhotoGenerator()
LIBRARY = GENERATOR.generate_photos(30, 50)
TRAIN, SAME_SHOOTS = LIBRARY[::2], LIBRARY[1::2]
NEW_SHOOTS = GENERATOR.generate_photos(150, 6, first_directory=100)


def select_keywords(annotator, X, precision, groups=None):
    selector = selector_for(annotator, (len(X), len(annotator.withheld_)))
    return selector.candidates(predicted_blocks(annotator, X, groups=groups)).at(precision)


def assert_precision_and_recall(annotator, photos, min_recall, groups=None):
    for precision in 0.8, 0.9:
        selection = select_keywords(annotator, photos.X, precision, groups)
        is_correct = photos.Y[selection.photos, selection.keywords]
        assert is_correct.mean() >= precision - 0.03
        assert is_correct.sum() >= min_recall * photos.Y.sum()


@pytest.fixture(scope="module")
def annotator():
    return CoherentAnnotator().fit(TRAIN.X, TRAIN.Y, groups=TRAIN.directories)


def test_precision_on_seen_shoots(annotator):
    assert_precision_and_recall(annotator, SAME_SHOOTS, 0.5, SAME_SHOOTS.directories)


@pytest.mark.parametrize(
    "groups", [NEW_SHOOTS.directories, None], ids=["with groups", "without groups"]
)
def test_precision_on_new_shoots(annotator, groups):
    assert_precision_and_recall(annotator, NEW_SHOOTS, 0.2, groups)


def test_precision_with_single_photo_batches(annotator):
    is_correct = []
    for row in range(0, len(NEW_SHOOTS.X), 6):
        is_correct += list(
            NEW_SHOOTS.Y[row, select_keywords(annotator, NEW_SHOOTS.X[[row]], 0.9).keywords]
        )
    assert len(is_correct) > 50 and np.mean(is_correct) >= 0.87


def test_precision_with_near_duplicates():
    subset = TRAIN[::3]
    X = np.repeat(subset.X, 4, axis=0) + np.random.default_rng(0).normal(size=(1000, 64))
    assert_precision_and_recall(
        CoherentAnnotator().fit(X, np.repeat(subset.Y, 4, axis=0)), SAME_SHOOTS, 0.2
    )


def test_precision_with_nystrom_landmarks(annotator):
    large = CoherentAnnotator(max_exact=0, n_landmarks=300)
    large.fit(TRAIN.X, TRAIN.Y, groups=TRAIN.directories)
    assert_precision_and_recall(large, SAME_SHOOTS, 0.5)
    X, Y, _ = SAME_SHOOTS
    assert large.score(X, Y) > annotator.score(X, Y) - 0.02


def test_outliers_get_no_suggestions(annotator):
    outliers = (
        np.random.default_rng(0).normal(scale=8, size=(100, 64)) + 3 * GENERATOR.name_vectors[0]
    )
    assert len(select_keywords(annotator, outliers, 0.5)) == 0


def test_random_keywords_are_not_suggested():
    Y = np.random.default_rng(0).random((300, 12)) < 0.25
    assert len(select_keywords(CoherentAnnotator().fit(TRAIN.X[:300], Y), SAME_SHOOTS.X, 0.8)) == 0


def test_keyword_determined_by_the_shoot_stays_in_its_directories():
    photos = PhotoGenerator(1, n_features=200).generate_photos(40, 30)
    Y = np.column_stack([photos.Y, photos.directories % 3 == 0])
    train, test = photos[::2], photos[1::2]
    annotator = CoherentAnnotator().fit(train.X, Y[::2], groups=train.directories)
    selected = select_keywords(annotator, test.X, 0.8, test.directories).to_matrix().toarray()
    assert (selected[:, 12] == Y[1::2, 12]).mean() > 0.97
    assert 12 not in select_keywords(annotator, test.X, 0.5, test.directories + 100).keywords


def test_unpredictable_keyword_is_withheld():
    Y = np.column_stack([TRAIN.Y, np.random.default_rng(0).random(len(TRAIN.X)) < 0.3])
    annotator = CoherentAnnotator().fit(TRAIN.X, Y, groups=TRAIN.directories)
    assert np.flatnonzero(annotator.withheld_).tolist() == [12]


def test_shoot_specific_labeling_suppresses_suggestions_on_new_shoots():
    photos = PhotoGenerator(3).generate_photos(80, 10, noise=1)
    in_use = np.random.default_rng(0).random((80, 12)) < 0.6
    Y = np.column_stack([photos.Y * in_use[photos.directories], np.eye(80)[photos.directories]])
    annotator = CoherentAnnotator().fit(photos.X[:600], Y[:600], groups=photos.directories[:600])
    assert len(select_keywords(annotator, photos.X[600:], 0.9, photos.directories[600:])) == 0
    assert len(select_keywords(annotator, photos.X[:600], 0.9, photos.directories[:600])) > 600


@pytest.mark.parametrize("is_visual", [True, False])
def test_few_shoots_withhold_keywords_from_new_shoots_only_if_they_are_not_visual(is_visual):
    rng, names = np.random.default_rng(0), GENERATOR.name_vectors[:3]
    Y, directories = np.eye(3, dtype=bool)[np.arange(360) % 3], np.arange(360) // 60
    X = Y @ names + rng.normal(size=(360, 64))
    names = names if is_visual else GENERATOR.name_vectors[3:6] @ (np.eye(64) - pinv(names) @ names)
    annotator = CoherentAnnotator()
    annotator.fit(X[:240], Y[:240], groups=directories[:240], name_vectors=names)
    selected = select_matrix(annotator, X[240:], groups=directories[240:])
    assert min(measure_selection(selected, Y[240:])) > 0.8 if is_visual else not selected.any()


def test_two_directories_are_shoots():
    photos = PhotoGenerator(4).generate_photos(2, 100)
    annotator = CoherentAnnotator().fit(
        photos.X[::2], photos.Y[::2], groups=photos.directories[::2]
    )
    X, directories = photos.X[1::2], photos.directories[1::2]
    assert len(select_keywords(annotator, X, 0.9, directories)) > 50
    assert len(select_keywords(annotator, X, 0.9, directories + 100)) == 0


def test_four_examples_give_no_suggestions_and_sixty_reach_the_target():
    easy = PhotoGenerator(2).generate_photos(300, 1, noise=0.5, shoot_effect=0)
    test = easy[100:]
    assert len(select_keywords(CoherentAnnotator().fit(easy.X[:4], easy.Y[:4]), test.X, 0.8)) == 0
    assert_precision_and_recall(CoherentAnnotator().fit(easy.X[:60], easy.Y[:60]), test, 0.7)
