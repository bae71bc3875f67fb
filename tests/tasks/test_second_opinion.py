"""A model without a network must not accept whoever shares a channel, a kind of voice or a phrase."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import voxatom
from recipes.card.channels import ARTEFACTS, augmented, six_bits
from voxatom.audio.decode import read
from voxatom.gallery import recordings
from voxatom.gallery.admission import JOINING_LLR, joining_evidence
from voxatom.gallery.errors import RefusedError
from voxatom.stages.calibration.calibrate import Calibrate
from voxatom.systems.recordings import DevelopmentCopy
from voxatom.systems.rows import Rows
from voxatom.systems.values import take
from voxatom.tasks.second_opinion import doubts, hear, needs_second_opinion
from voxatom.tasks.voices import block_of

GOLDEN = Path(__file__).parents[1] / "golden"
COMPRESSED = ARTEFACTS["Heavy dynamic compression"]
THRESHOLD = np.log(99)
CLEAN = {"seconds": 15.0, "snr": 40.0, "bandwidth": 8000.0, "clarity": 8.0, "ripple": 0.2}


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
    assert "enrol another" in gallery.verify("lj", through(examples / "lj-2.opus", COMPRESSED)).reason


@pytest.mark.usefixtures("credulous")
def test_a_name_is_joined_and_a_voice_is_taken_only_if_the_network_agrees(small_model, examples, tmp_path):
    gallery = voxatom.Gallery(tmp_path / "g", model=small_model)
    gallery.enroll("lj", examples / "lj-1.opus")
    with pytest.raises(RefusedError, match="does not confirm"):
        gallery.enroll("lj", examples / "cori-1.opus")
    with pytest.raises(RefusedError, match="does not confirm"):
        gallery.enroll("new", [examples / "john-1.opus", examples / "cori-1.opus"])
    with pytest.raises(RefusedError, match='already enrolled as "lj"'):
        gallery.enroll("new", examples / "lj-2.opus")
    assert gallery.enroll("lj", examples / "lj-2.opus").added
    assert gallery.enroll("cori", examples / "cori-1.opus").added
    with pytest.raises(RefusedError, match="does not confirm"):
        gallery.merge("cori", "lj")


@pytest.mark.usefixtures("credulous")
def test_one_forced_recording_lets_an_old_gallery_judge_again(examples, tmp_path):
    gallery = voxatom.Gallery(shutil.copy(GOLDEN / "format-1.db", tmp_path))
    first, second = (through(examples / f"john-{take}.opus", COMPRESSED) for take in (1, 2))
    with pytest.raises(RefusedError, match="compressed"):
        gallery.enroll("john", first)
    assert not gallery.verify("john", second)
    gallery.enroll("john", first, force=True)
    assert gallery.verify("john", second)
    assert not gallery.verify("john", through(examples / "lj-2.opus", COMPRESSED))


def test_score_says_that_it_takes_none(small_model, tiny_dev, caplog):
    first, second, *_ = (utterance.id for utterance in voxatom.read_corpus(tiny_dev))
    for model, warned in ((None, False), (small_model, True)):
        voxatom.score(tiny_dev, [(first, second)], model=model, jobs=1)
        assert ("No second opinion" in caplog.text) == warned


@pytest.mark.usefixtures("credulous")
@pytest.mark.parametrize(
    ("channel", "reason"),
    [
        (augmented(), None),
        (COMPRESSED, "compressed"),
        *((augmented(speed=speed), "deeper") for speed in (0.75, 1.3)),
        (six_bits, "hiss"),
    ],
)
def test_an_old_gallery_goes_by_what_the_test_shows(channel, reason, examples, tmp_path):
    gallery = voxatom.Gallery(shutil.copy(GOLDEN / "format-1.db", tmp_path))
    verdict = gallery.verify("john", through(examples / "john-2.opus", channel))
    assert reason in verdict.reason if reason else verdict


@pytest.fixture(scope="module")
def is_doubted(examples):
    heard = hear(block_of([voxatom.as_source(examples / "john-1.opus")], None))
    along = heard.voices / np.linalg.norm(heard.voices)
    across = np.linalg.svd(along)[2][1:2]

    def ask(scorer, cosine, measures, threshold=THRESHOLD):
        voice = 0 * along if cosine is None else cosine * along + np.sqrt(1 - cosine**2) * across
        ours, theirs = (Rows.of(**CLEAN | side) for side in measures)
        reasons = sum(
            holds.item() for holds in doubts(scorer, ours, voice, theirs, heard, threshold).values()
        )
        assert reasons <= 1
        return reasons == 1

    return ask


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
        (0.7, {"ripple": 1.2}, THRESHOLD, True),
        (0.7, {"ripple": 0.5, "clarity": 6.0}, THRESHOLD, True),
        (0.7, {"ripple": 0.5}, THRESHOLD, False),
        (0.78, {"ripple": 1.2}, THRESHOLD, False),
    ],
)
def test_a_sign_of_something_shared_asks_more_of_the_network(
    cosine, measures, threshold, doubted, is_doubted, small_model
):
    assert is_doubted(voxatom.load(small_model).output, cosine, [measures] * 2, threshold) == doubted


@pytest.mark.parametrize(
    ("measures", "excusable"),
    [
        ({"bandwidth": 3400.0}, True),
        ({"ripple": 1.2}, True),
        ({"clarity": 4.0, "snr": 20.0}, False),
        ({"seconds": 3.0}, False),
    ],
)
def test_without_a_vector_a_shared_channel_is_judged_only_if_the_calibration_met_it(
    measures, excusable, is_doubted, small_model
):
    output = voxatom.load(small_model).output
    plain, versed = (
        replace(
            output,
            stage=Calibrate(copies=(DevelopmentCopy(room=room),)),
            model=replace(output.model, domain=replace(output.model.domain, bandwidth=hertz)),
        )
        for room, hertz in (((), 7000), ("distant", 3000))
    )
    assert is_doubted(plain, None, [measures] * 2)
    assert not is_doubted(plain, None, [{}, measures])
    assert is_doubted(versed, None, [measures] * 2) != excusable


@pytest.mark.usefixtures("credulous")
@pytest.mark.parametrize(("others", "joined"), [(1, 2), (3, 1)])
def test_one_lucky_recording_does_not_bring_in_many_that_the_network_doubts(
    others, joined, small_model, examples
):
    model = voxatom.load(small_model)
    chosen = np.zeros(2 + others, int)
    sources = [voxatom.as_source(examples / "john-1.opus")]
    recordings, heard = take((model.extract(sources), hear(block_of(sources, None))), chosen)
    own, other = np.linalg.svd(heard.voices[:1])[2][:2]
    heard.voices[:] = [own, own + other, *[own / 2 + other] * others]
    evidence = joining_evidence(model.output, recordings, np.array([0]), np.arange(1, len(chosen)), heard)
    assert evidence.reaches(JOINING_LLR).sum() == joined
