"""A model that never met an artefact must not take it for a shared voice."""

from dataclasses import replace

import numpy as np
import pytest
import soxr

import voxatom
from voxatom.audio.augment import Augmentation
from voxatom.audio.decode import read
from voxatom.stages.calibration.guard import Domain
from voxatom.systems.rows import Rows
from voxatom.systems.stage import Pairs


@pytest.fixture(scope="module")
def john(examples):
    return [read(voxatom.as_source(examples / f"john-{take}.opus"), 16000) for take in (1, 2)]


@pytest.mark.parametrize(
    ("artefact", "reason"),
    [
        ({"codec": "mp3-low"}, "low-rate codec"),
        ({"noise": "coloured", "snr": 25, "denoiser": "subtraction"}, "denoiser"),
        ({"gate": 10}, "noise gate"),
        ({"clip": 15}, "clipping"),
        ({"noise": "tone", "snr": 20}, "steady tone"),
        ({"announcement": "examples/lj-1.opus"}, "announcement"),
    ],
)
def test_an_artefact_on_both_sides_is_named_unless_the_voices_differ(artefact, reason, john, small_model):
    model, rng = voxatom.load(small_model), np.random.default_rng(1)
    channel = Augmentation(**artefact).draw(rng)
    recordings = [john[0], *(channel.apply(take, 16000, rng) for take in john)]
    rows = model.output.rows(model.extract([(samples, 16000) for samples in recordings]))
    pairs = Pairs(np.array([1, 1, 0]), np.array([2, 2, 2]))
    found = Domain(1000, 0, -99, -99, -99).exceeded(rows, rows, pairs, np.array([9, -9, 9]))
    assert [holds.tolist() for why, holds in found.items() if reason in why] == [[True, False, False]]


def test_a_hardened_calibration_judges_what_it_met_but_not_noise_that_silent_pauses_hide(
    small_system, small_model, tiny_corpus, tiny_dev, john
):
    hardened = voxatom.train(tiny_corpus, small_system, dev=tiny_dev, settings={"hardened": True}, jobs=1)
    clipped = Rows.of(seconds=9.0, clipping=0.05)
    for model, judged in ((voxatom.load(small_model), False), (hardened, True)):
        found = model.output.model.domain.exceeded(clipped, clipped, Pairs.every(1, 1), np.array([9]))
        assert np.any(list(found.values())) != judged
        assert bool(model.output.model.qmfs.faults) == judged
    coarse = [(np.rint(take * (31 / np.abs(take).max())) / 32, 16000) for take in john]
    rows, pair = hardened.output.rows(hardened.extract(coarse)), Pairs(np.array([0]), np.array([1]))
    found = hardened.output.model.domain.exceeded(rows, rows, pair, np.array([9]))
    assert any("noise gate" in why for why, holds in found.items() if holds)


def test_an_enrolment_stored_without_the_measures_may_share_what_the_test_shows():
    stored = Rows.of(seconds=9.0)
    domain, pair, llr = Domain(1000, 0, 0, 0), Pairs.every(1, 1), np.array([9])
    for holes, outside in ((0.002, False), (0.08, True)):
        found = domain.exceeded(stored, replace(stored, holes=np.array([holes])), pair, llr)
        assert np.any(list(found.values())) == outside


@pytest.mark.parametrize("built_in", [True, False])
def test_a_recalibration_on_telephone_audio_leaves_wide_band_llrs_alone(
    built_in, small_model, tiny_dev, examples, john, tmp_path
):
    calls = voxatom.augment(tiny_dev, tmp_path / "calls", {"band": (300, 3400)}, jobs=1)
    before = None if built_in else small_model
    model = voxatom.load(voxatom.recalibrate(before, calls, jobs=1).to_bytes())
    wide = [(take, 16000) for take in john]
    narrow = [
        (Augmentation(band=(300, 3400)).apply(take, 16000, np.random.default_rng(0)), 16000) for take in john
    ]
    assert voxatom.compare(*wide, model=model).llr == pytest.approx(voxatom.compare(*wide, model=before).llr)
    assert voxatom.compare(*narrow, model=model).llr != pytest.approx(
        voxatom.compare(*narrow, model=before).llr
    )


def test_crude_resampling_on_both_sides_is_not_taken_for_a_voice(examples, john):
    other = read(voxatom.as_source(examples / "lj-1.opus"), 16000)
    first, second, third = ((np.repeat(take[::3], 3), 16000) for take in (*john, other))
    assert "frequency range is missing" in voxatom.compare(first, second).reason
    assert not voxatom.compare(first, third)


def test_a_call_that_was_crudely_resampled_is_judged_as_the_call_that_it_is(john):
    calls = [soxr.resample(take, 16000, 8000) for take in john]
    honest = voxatom.compare(*((call, 8000) for call in calls))
    crude = voxatom.compare(*((np.repeat(call, 2), 16000) for call in calls))
    assert crude.decision == honest.decision and crude.llr == pytest.approx(honest.llr, abs=1)
    assert all(3500 < side.bandwidth_hz <= 4000 for side in crude.quality)


@pytest.mark.parametrize("channel", [{"band": (300, 3400)}, {"noise": "coloured", "snr": 15}])
def test_rivals_who_lack_a_shared_channel_cannot_raise_an_llr(channel, examples, john):
    line, rng = Augmentation(**channel).draw(np.random.default_rng(0)), np.random.default_rng(0)
    takes = [(line.apply(take, 16000, rng), 16000) for take in john]
    model = voxatom.load()
    enrolled = model.extract([takes[0], examples / "lj-1.opus", examples / "cori-1.opus"])
    voiceprints, test = model.output.enrol(enrolled, np.arange(3)), model.extract(takes[1:])
    alone, among_others = (
        model.output.score(voiceprints, test, Pairs.every(1, 1, known_targets=known))[0]
        for known in (False, True)
    )
    assert 0 < among_others <= alone + 1e-4


@pytest.mark.parametrize(("settings", "doubted"), [({}, True), ({"ripple": 10}, False)])
def test_the_ripple_that_both_sides_may_have_is_a_setting(settings, doubted):
    clean = Rows.of(4, seconds=9.0, ripple=0.3, variety=0.8)
    rippled = replace(clean, ripple=np.full(4, 4.0))
    domain = Domain.of(clean, common_audio=0, **settings)
    reasons = domain.exceeded(rippled, rippled, Pairs.every(1, 1), np.array([9]))
    assert ["ripple" in why for why, holds in reasons.items() if holds[0]] == [True] * doubted
