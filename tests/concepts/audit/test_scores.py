import numpy as np
import pytest
from scipy import sparse

from tagkin.concepts.audit.label_noise import LabelNoiseDetector
from tagkin.concepts.audit.name_relations import NameComparator, NameRelation
from tagkin.concepts.audit.substitution import compute_mmd_z_score
from tagkin.concepts.audit.synonyms import find_synonyms
from tagkin.concepts.exemplars import Exemplars


@pytest.mark.parametrize("exponent", [0, 1])
def test_detects_label_noise_for_either_exponent(exponent):
    rng = np.random.default_rng(0)
    frequency = 1 / np.arange(2, 32)
    truth = rng.random((2000, 30)) < frequency
    truth[~truth.any(axis=1), 0] = True
    errors = (
        rng.random(truth.shape) < 0.15 * frequency**exponent / (frequency**exponent).sum()
    ) & ~truth
    log_odds = np.log(frequency) + np.where(truth, 3, -3) + 1.5 * rng.normal(size=truth.shape)
    detector = LabelNoiseDetector(sparse.csr_array(truth | errors))
    shuffled = np.array_split(rng.permutation(2000), 3)
    list(detector.record_blocks((rows, 1 / (1 + np.exp(-log_odds[rows]))) for rows in shuffled))

    assert np.allclose(
        detector.probabilities, 1 / (1 + np.exp(-log_odds[detector.photos, detector.keywords]))
    )
    assert detector.estimate_noise_exponent() == pytest.approx(exponent, abs=0.25)
    top_pairs = np.argsort(-detector.score_pairs(np.zeros(2000, int)))[: errors.sum()]
    assert errors[detector.photos[top_pairs], detector.keywords[top_pairs]].mean() > 0.8


def test_mmd_z_score_is_standardized_under_random_splits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 12)) + 2
    splits = [
        compute_mmd_z_score(X[order] @ X[order].T, 9) for order in map(rng.permutation, [30] * 1500)
    ]
    assert (np.mean(splits), np.std(splits)) == pytest.approx((0, 1), abs=0.1)
    X[:9] += 1.5
    assert compute_mmd_z_score(X @ X.T, 9) > 5


@pytest.mark.parametrize(
    ("a", "b", "relation"),
    [
        ("Café", "cafe", NameRelation.SAME_LETTERS),
        ("sun-set", "sunset", NameRelation.SAME_LETTERS),
        ("sunste", "sunset", NameRelation.TYPO),
        ("dog", "dogs", NameRelation.TYPO),
        ("sea", "ocean", NameRelation.SAME_SENSE),
        ("horse", "house", NameRelation.DIFFERENT_SENSE),
        ("red car", "blue car", NameRelation.DIFFERENT_SENSE),
        ("zimmer 12", "zimmer 13", NameRelation.DIFFERENT_SENSE),
        ("Hund", "dog", NameRelation.ONE_UNKNOWN),
        ("Hund", "Katze", NameRelation.BOTH_UNKNOWN),
        ("Animals", "animals|dog", NameRelation.NESTED),
    ],
)
def test_name_relation_is_correct_and_symmetric(a, b, relation):
    assert (
        NameComparator([a, b]).classify_pair(0, 1)
        is NameComparator([b, a]).classify_pair(0, 1)
        is relation
    )


def find_likely_synonyms(scenes, encode_name=None):
    """Return the likely pairs. Each (scene, keywords, count) generates `count` photos."""
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(12, 48))
    keywords = sorted({word for _, words, _ in scenes for word in words})
    X = np.vstack([centers[scene] + rng.normal(size=(n, 48)) for scene, _, n in scenes])
    Y = np.array([np.isin(keywords, words) for _, words, n in scenes for _ in range(n)])
    vectors = (
        None
        if encode_name is None
        else np.array([encode_name(word) for word in keywords], np.float32)
    )
    synonyms = find_synonyms(Exemplars(X.astype(np.float32), Y), Y, keywords, vectors)
    return {(keywords[s.keyword], keywords[s.other]): s.reason for s in synonyms if s.score > 0.25}


def test_distinguishes_synonyms_from_cooccurring_keywords():
    scenes = [
        *((0, ["tiger"], 30), (0, ["qwzx"], 20)),
        *((1, ["cars", "tracks"], 30), (1, ["cars"], 4), (1, ["tracks"], 3)),
        *((2, ["sunset"], 30), (2, ["sunste"], 1)),
        *((3, ["sea", "ocean"], 10), (3, ["sea"], 20)),
        *((4, ["horse"], 20), (5, ["house"], 20)),
        *((6, ["Birds"], 20), (6, ["Birds|gull"], 20)),
        *((7, ["Animals|jaguar"], 20), (8, ["Cars|jaguar"], 20)),
    ]
    assert find_likely_synonyms(scenes) == {
        ("qwzx", "tiger"): "use",
        ("sunste", "sunset"): "spelling",
        ("ocean", "sea"): "meaning",
    }


def test_detects_cooccurring_translation_by_name_vector():
    meanings = {"dog": 1, "Hund": 1, "cars": 2, "tracks": 3, "tree": 4}

    def encode_name(word):
        vector = np.zeros(48)
        vector[[0, meanings[word], 10 + list(meanings).index(word)]] = np.sqrt([0.85, 0.09, 0.06])
        return vector

    scenes = [(0, ["dog", "Hund"], 20), (1, ["cars", "tracks"], 20), (2, ["tree"], 20)]
    assert find_likely_synonyms(scenes, encode_name) == {("Hund", "dog"): "meaning"}
    assert find_likely_synonyms(scenes) == {}
