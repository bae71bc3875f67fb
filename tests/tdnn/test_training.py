import subprocess
import sys

import numpy as np
import pytest

import voxatom
from voxatom.audio.augment import Augmentation
from voxatom.stages.embeddings import tdnn
from voxatom.tdnn.crops import Crops

SMALL = {
    "tdnn.channels": 24,
    "tdnn.blocks": 1,
    "tdnn.dimensions": 16,
    "tdnn.speeds": [1],
    "tdnn.augmentations": [{}],
    "calibrate.rounds": 12,
}


def test_training_from_a_checkpoint_goes_on_as_if_never_stopped(torch, rng):
    from voxatom.tdnn.training import Schedule, Trainer

    crops = Crops(rng.standard_normal((900, 160)), np.full(3, 300), np.arange(3), (0.9, 1))
    rooms = [Augmentation(room="simulated").apply]
    schedule = Schedule(4, 0.01, 0.1, margin=0.2, channel_penalty=3, floor=35, augmentations=rooms, seed=0)
    whole, first, second = (Trainer(crops, schedule, channels=8, blocks=1, dimensions=4) for _ in range(3))
    expected, _ = whole.advance(whole.checkpoint(), 4)
    found, _ = second.advance(first.advance(first.checkpoint(), 2)[0], 500)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-6)


def test_the_preset_learns_voices_and_its_model_runs_without_pytorch(
    torch, tiny_corpus, tiny_dev, examples, tmp_path, monkeypatch
):
    monkeypatch.setattr(tdnn, "_CHECKPOINT_STEPS", 20)
    out, settings = tmp_path / "model", SMALL | {"tdnn.epochs": 30}
    model = voxatom.train(tiny_corpus, "tdnn", dev=tiny_dev, out=out, settings=settings, jobs=1)
    losses = model.provenance.traces["tdnn"]
    assert losses[-1] < 0.7 * losses[0]
    scores = voxatom.score(
        tiny_dev, tiny_dev / "trials.tsv", enroll=tiny_dev / "enroll.tsv", model=out, jobs=1
    )
    assert (
        voxatom.evaluate(scores, key=tiny_dev / "trials.tsv").eer < 0.15
    )  # telling only 3 voices gives 0.21

    script = "import sys, voxatom; voxatom.compare(*sys.argv[2:], model=sys.argv[1])"
    script += "; print('torch' in sys.modules)"
    command = [sys.executable, "-c", script, out, examples / "lj-1.opus", examples / "lj-2.opus"]
    assert subprocess.check_output(command, text=True) == "False\n"


def test_without_pytorch_training_says_what_to_install(tiny_corpus, monkeypatch):
    monkeypatch.setattr(tdnn, "find_spec", lambda name: None)
    with pytest.raises(voxatom.VoxatomError, match=r"pip install .*\[train\]"):
        voxatom.train(tiny_corpus, "tdnn", jobs=1)


def test_an_augmentation_that_resizes_crops_is_refused(tiny_corpus):
    with pytest.raises(voxatom.VoxatomError, match="no speed, seconds or announcement"):
        voxatom.train(tiny_corpus, "tdnn", settings={"tdnn.augmentations": [{"speed": 0.9}]})
