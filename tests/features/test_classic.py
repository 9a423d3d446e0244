import pickle

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchmarks import reference_features as plain
from tagkin.errors import InputError
from tagkin.features.bovw import BagOfVisualWords, learn_codebook
from tagkin.features.gist import Gist
from tagkin.features.glcm import Glcm
from tagkin.features.hsv import HsvHistogram


def create_smooth_noise(seed, shape=(128, 192)):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(*shape, 3)), (2, 1 + seed, 0))
    return Image.fromarray(np.clip(128 + 60 * noise / noise.std(), 0, 255).astype(np.uint8))


IMAGES = [
    create_smooth_noise(0),
    create_smooth_noise(1, (300, 130)),
    create_smooth_noise(2),
    Image.new("RGB", (1, 1), (200, 30, 30)),
]


@pytest.fixture(scope="module")
def codebook():
    return learn_codebook(IMAGES, 32)


@pytest.fixture(params=["hsv", "gist", "glcm", "bovw"])
def extractor_and_oracle(request, codebook):
    return {
        "hsv": (HsvHistogram(), plain.extract_hsv),
        "gist": (Gist(), plain.extract_gist),
        "glcm": (Glcm(), plain.extract_glcm),
        "bovw": (BagOfVisualWords(codebook), lambda image: plain.extract_bovw(image, codebook)),
    }[request.param]


def test_features_match_the_reference_implementations(extractor_and_oracle):
    extractor, oracle = extractor_and_oracle
    vectors = extractor.extract_features(IMAGES)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [oracle(image) for image in IMAGES], atol=1e-5)


def test_a_vector_depends_on_neither_its_batch_nor_its_process(extractor_and_oracle):
    extractor, _ = extractor_and_oracle
    copy = pickle.loads(pickle.dumps(extractor))
    assert copy.version == extractor.version
    np.testing.assert_array_equal(
        copy.extract_features(IMAGES[1:2])[0], extractor.extract_features(IMAGES)[1]
    )


def test_codebook_is_reproducible_and_determines_the_version(codebook):
    version = BagOfVisualWords(codebook).version
    assert BagOfVisualWords(learn_codebook(IMAGES, 32)).version == version
    assert BagOfVisualWords(learn_codebook(IMAGES[:2], 32)).version != version


def test_blank_photos_give_a_codebook_of_one_word():
    blank = [Image.new("RGB", (64, 64))]
    assert BagOfVisualWords(learn_codebook(blank)).extract_features(blank).tolist() == [[1.0]]


def test_invalid_codebooks_are_rejected():
    with pytest.raises(InputError, match="shape"):
        BagOfVisualWords(np.zeros((4, 5)))
    with pytest.raises(InputError, match="No photo"):
        learn_codebook([])
