import numpy as np
import pytest
from scipy import sparse

from tagkin.annotate.context.rules import KeywordRules
from tagkin.arrays.context import PhotoContext

OSLO, BERGEN, MUNICH, LISBON = (59.91, 10.75), (60.39, 5.32), (48.14, 11.58), (38.72, -9.14)
READING, UNKNOWN = (51.46, -0.97), (np.nan, np.nan)
NIKON = "NIKON D300S 50.0 mm f/1.4"


def fit_rules(examples, **arrays):
    keywords = sorted({keyword for words in examples for keyword in words})
    Y = sparse.csr_array([[k in words for k in keywords] for words in examples], dtype=np.float32)
    context = PhotoContext.from_arrays(len(examples), **arrays)
    shoots = np.arange(len(examples))
    rules = KeywordRules.fit(keywords, Y, context, shoots, region_coordinates=context.coordinates)

    def apply_rules(probability, **query):
        probabilities = np.full((1, len(keywords)), probability, np.float32)
        rules.apply(probabilities, PhotoContext.from_arrays(1, **query))
        return {k for k, value in zip(keywords, probabilities[0], strict=True) if value >= 0.5}

    return apply_rules


@pytest.mark.parametrize(
    ("coordinates", "expected"),
    [
        (OSLO, {"Places|Norway|Oslo", "Norwegen"}),
        (BERGEN, {"Norwegen"}),
        (MUNICH, {"München"}),
        (LISBON, {"lisbon"}),
        (READING, set()),
        (UNKNOWN, set()),
    ],
)
def test_keywords_that_name_a_location_follow_the_coordinates(coordinates, expected):
    apply_rules = fit_rules(
        [{"Places|Norway|Oslo", "Norwegen", "reading"}, {"München"}, {"lisbon", "📷"}],
        coordinates=[OSLO, MUNICH, UNKNOWN],
    )
    assert apply_rules(0.01, coordinates=[coordinates]) == expected


def test_location_keyword_is_ruled_out_only_by_coordinates_elsewhere():
    apply_rules = fit_rules([{"Oslo", "sky"}], coordinates=[OSLO])
    assert apply_rules(0.9, coordinates=[MUNICH]) == {"sky"}
    assert apply_rules(0.9) == {"Oslo", "sky"}


def test_location_that_the_owner_seldom_names_is_not_suggested():
    apply_rules = fit_rules([{"Oslo"}, *[{"sky"}] * 5], coordinates=[OSLO] * 6)
    assert apply_rules(0.01, coordinates=[OSLO]) == set()


def test_keyword_of_one_region_stays_there():
    others = [(10.0 + trip, 20.0) for trip in range(20)]
    apply_rules = fit_rules(
        [{"cabin", "sky"}] * 3 + [{"sky"}] * 20, coordinates=[OSLO] * 3 + others
    )
    assert apply_rules(0.9, coordinates=[OSLO]) == {"cabin", "sky"}
    assert apply_rules(0.9, coordinates=[MUNICH]) == {"sky"}


@pytest.mark.parametrize(
    ("camera", "expected"),
    [
        ("Google Pixel", {"canon"}),
        ("NIKON D750 50mm", {"canon", "nikon", "50mm"}),
        (None, {"canon", "nikon", "50mm", "Nikon D300s"}),
    ],
)
def test_equipment_keywords_require_that_equipment(camera, expected):
    apply_rules = fit_rules([{"nikon", "50mm", "Nikon D300s", "canon"}], cameras=[NIKON])
    assert apply_rules(0.9, cameras=[camera]) == expected
