import numpy as np
import pytest

from tagkin import CoherentAnnotator, LogisticAnnotator
from tagkin.annotate.keyword_model import KeywordModel, to_keyword_model
from tagkin.arrays.context import PhotoContext
from tagkin.errors import InputError, ModelError
from tests.annotate.synthetic_data import PhotoGenerator

X, Y, DIRECTORIES = PhotoGenerator(n_keywords=5).generate_photos(10, 10, noise=1)
TIMES = np.arange(100) * 10.0
CONTEXT = PhotoContext.from_arrays(100, groups=DIRECTORIES, times=TIMES)


def test_fit_with_context_equals_fit_with_groups_and_times():
    expected = CoherentAnnotator().fit(X, Y, groups=DIRECTORIES, times=TIMES).model_.to_arrays()
    actual = CoherentAnnotator().fit(X, Y, context=CONTEXT).model_.to_arrays()
    np.testing.assert_equal(actual, expected)
    with pytest.raises(InputError, match="not both"):
        CoherentAnnotator().fit(X, Y, groups=DIRECTORIES, context=CONTEXT)


def test_context_of_another_length_raises():
    with pytest.raises(InputError, match="100 rows"):
        CoherentAnnotator().fit(X, Y, context=CONTEXT[:5])
    model = to_keyword_model(CoherentAnnotator().fit(X, Y))
    with pytest.raises(InputError, match="context has 5 photos"):
        list(model.predict_blocks(X, CONTEXT[:5]))


def test_baseline_adapter_predicts_but_has_no_evidence_or_arrays():
    annotator = LogisticAnnotator().fit(X, Y)
    model = to_keyword_model(annotator)
    assert isinstance(model, KeywordModel) and to_keyword_model(model) is model
    [(rows, probabilities)] = model.predict_blocks(X, CONTEXT)
    np.testing.assert_array_equal(probabilities, annotator.predict_proba(X)[rows])
    assert model.find_evidence(X, [0], [1], count=2).tolist() == [[-1, -1]]
    with pytest.raises(ModelError, match="LogisticAnnotator"):
        model.to_arrays()
