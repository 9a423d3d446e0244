from dataclasses import replace

import numpy as np
import pytest

from tagkin import Library
from tagkin.annotate.coherent import CoherentModel
from tagkin.errors import InputError
from tagkin.learning import training_set
from tagkin.learning.fitted_model import FittedModel, get_model
from tagkin.learning.prediction import Prediction

VALUES = {"times": 7, "coordinates": 7, "directory_codes": 7, "camera_codes": 0}


@pytest.fixture
def workspace(sample_library):
    return Library.open(sample_library.directory, features="color-moments")._workspace


def replace_context_field(monkeypatch, owner, field):
    build_context = owner.build_context

    def build_modified_context(*arguments):
        context = build_context(*arguments)
        return replace(
            context,
            camera_names=("A",),
            **{field: np.full_like(getattr(context, field), VALUES[field])},
        )

    monkeypatch.setattr(owner, "build_context", build_modified_context)


@pytest.mark.parametrize("field", VALUES)
def test_each_context_field_invalidates_both_caches(workspace, monkeypatch, field):
    model, photos = get_model(workspace), workspace.get_photo_set()
    predict_blocks, contexts = CoherentModel.predict_blocks, []

    def record_context(self, X, context, **options):
        contexts.append(context)
        return predict_blocks(self, X, context, **options)

    def predict_untagged_photos():
        Prediction(workspace, model, photos, np.flatnonzero(~photos.is_tagged)).select_top(1)

    monkeypatch.setattr(CoherentModel, "predict_blocks", record_context)
    predict_untagged_photos()
    predict_untagged_photos()
    assert len(contexts) == 1
    replace_context_field(monkeypatch, FittedModel, field)
    predict_untagged_photos()
    assert len(contexts) == 2 and (getattr(contexts[1], field) == VALUES[field]).all()

    assert get_model(workspace).key == model.key
    replace_context_field(monkeypatch, training_set, field)
    assert get_model(workspace).key != model.key


def test_saved_model_has_the_keywords_but_no_training_set(workspace, tmp_path):
    model, path = get_model(workspace), tmp_path / "model.safetensors"
    model.save(path)
    saved = get_model(Library.open(path)._workspace)
    assert saved.keyword_index.keywords == model.keyword_index.keywords
    with pytest.raises(InputError, match="no training photos"):
        saved.predict_held_out()
