"""A model without a network must not accept whoever shares a channel, a kind of voice or a phrase."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import voxatom
from recipes.card.channels import ARTEFACTS, augmented
from voxatom.audio.decode import read
from voxatom.gallery import recordings
from voxatom.stages.calibration.calibrate import Calibrate
from voxatom.systems.rows import Rows
from voxatom.tasks.second_opinion import doubts, hear, needs_second_opinion
from voxatom.tasks.voices import block_of

GOLDEN = Path(__file__).parents[1] / "golden"
COMPRESSED = ARTEFACTS["Heavy dynamic compression"]
THRESHOLD = np.log(99)


@pytest.fixture
def credulous(monkeypatch):
    """Every calibration is as sure of every trial as shared artefacts can make it."""
    monkeypatch.setattr(Calibrate, "score", lambda *trials: np.full(len(trials[-1]), 20.0))


def through(path, channel):
    return channel(read(voxatom.as_source(path), 16000), np.random.default_rng(0)), 16000


def test_only_guarded_models_without_a_network_get_one(small_model):
    output = voxatom.load(small_model).output
    assert needs_second_opinion(output)
    assert not needs_second_opinion(replace(output, stage=Calibrate(guard=False)))
    assert not needs_second_opinion(voxatom.load().output)
    assert not needs_second_opinion(voxatom.load(GOLDEN / "0.1.0/stored-vectors.voxatom").output)


@pytest.mark.usefixtures("credulous")
def test_a_comparison_is_accepted_only_if_the_network_agrees_and_keeps_its_llr(small_model, examples):
    same, other = (
        voxatom.compare(examples / "lj-1.opus", examples / f"{name}-2.opus", model=small_model)
        for name in ("lj", "cori")
    )
    assert same and (other.decision, other.llr, other.strength) == ("inconclusive", 20, None)
    assert "does not confirm" in other.reason


def test_a_gallery_keeps_what_the_network_heard(small_model, examples, tmp_path, request, monkeypatch):
    gallery = voxatom.Gallery(tmp_path / "g", model=small_model)
    gallery.enroll("lj", examples / "lj-1.opus")
    request.getfixturevalue("credulous")
    assert gallery.verify("lj", examples / "lj-2.opus") and gallery.identify(examples / "lj-2.opus")
    stranger = examples / "cori-2.opus"
    for answer in (gallery.verify("lj", stranger), gallery.identify(stranger)):
        assert not answer and "does not confirm" in answer.reason
    monkeypatch.setattr(recordings, "_network_name", lambda: "another")
    assert "Enrol another" in gallery.verify("lj", through(examples / "lj-2.opus", COMPRESSED)).reason


@pytest.mark.usefixtures("credulous")
@pytest.mark.parametrize(
    ("channel", "reason"),
    [(augmented(), None), (COMPRESSED, "compressed"), *((augmented(speed=s), "deeper") for s in (0.75, 1.3))],
)
def test_an_old_gallery_goes_by_what_the_test_shows(channel, reason, examples, tmp_path):
    gallery = voxatom.Gallery(shutil.copy(GOLDEN / "format-1.db", tmp_path))
    verdict = gallery.verify("john", through(examples / "john-2.opus", channel))
    assert reason in verdict.reason if reason else verdict


@pytest.mark.parametrize(
    ("cosine", "measures", "threshold", "doubted"),
    [
        (0.61, {}, THRESHOLD, False),
        (0.5, {}, THRESHOLD, True),
        (0.5, {}, 0, False),
        (0.61, {}, 12, False),
        (0.61, {"seconds": 3.0}, THRESHOLD, True),
        (0.61, {"snr": 15.0}, THRESHOLD, True),
        (0.61, {"bandwidth": 3400.0}, THRESHOLD, True),
        (0.7, {"bandwidth": 3400.0}, THRESHOLD, False),
        (None, {"seconds": 3.0}, THRESHOLD, True),
        (None, {"bandwidth": 3400.0}, THRESHOLD, False),
    ],
)
def test_a_sign_of_something_shared_asks_more_of_the_network(cosine, measures, threshold, doubted, examples):
    heard = hear(block_of([voxatom.as_source(examples / "john-1.opus")], None))
    along = heard.voices / np.linalg.norm(heard.voices)
    across = np.linalg.svd(along)[2][1:2]
    voice = 0 * along if cosine is None else cosine * along + np.sqrt(1 - cosine**2) * across
    rows = Rows.of(**{"seconds": 15.0, "snr": 40.0, "bandwidth": 7000.0} | measures)
    assert np.any(list(doubts(rows, voice, rows, heard, threshold).values())) == doubted
