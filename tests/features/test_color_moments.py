import numpy as np
from PIL import Image
from scipy.stats import moment
from skimage.color import rgb2lab

from tagkin.features.color_moments import ColorMoments


def test_moments_agree_with_scikit_image_and_scipy():
    pixels = (255 * np.random.default_rng(0).random((125, 125, 3)) ** 3).astype(np.uint8)
    lab = rgb2lab(pixels) / 100
    offsets = range(0, 125, 25)
    blocks = [lab[y : y + 25, x : x + 25].reshape(-1, 3) for y in offsets for x in offsets]
    expected = [
        [block.mean(axis=0), block.std(axis=0), np.cbrt(moment(block, 3))] for block in blocks
    ]
    vector = ColorMoments().extract_features([Image.fromarray(pixels)])[0]
    np.testing.assert_allclose(vector, np.ravel(expected), atol=2e-3)


def test_any_image_size_gives_225_dimensions():
    vectors = ColorMoments().extract_features(
        [Image.new("RGB", size, "white") for size in [(1, 1), (9, 400)]]
    )
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, np.tile([1, 0, 0, 0, 0, 0, 0, 0, 0], (2, 25)), atol=1e-6)
