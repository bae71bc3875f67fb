"""Models that earlier releases wrote still give the scores that they gave then.

Each folder is one release's output of `write_models.py`. Add folders, and never change one.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import voxatom
from tests.golden.recordings import scores_of, write_audio

MODELS = sorted(Path(__file__).parent.glob("*/*.voxatom"))


@pytest.fixture(scope="module")
def recordings(examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    write_audio(examples, folder)
    return folder


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_scores_as_it_did(model, recordings):
    if model.stem == "neural":
        pytest.importorskip("onnxruntime")
    pinned = json.loads(model.with_name("scores.json").read_text())[model.stem]
    np.testing.assert_allclose(scores_of(model, recordings), pinned, atol=2e-3 * np.std(pinned))


def test_the_first_release_is_covered_in_all_of_its_34_stages():
    models = [voxatom.load(path) for path in MODELS if path.parent.name == "0.1.0"]
    assert len({stage["stage"] for model in models for stage in model.info()["stages"]}) == 34
