from collections import Counter

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import voxatom
from recipes.card.channels import SURROUNDINGS
from recipes.non_speech import KINDS, RATE
from voxatom.audio.augment import filters
from voxatom.models.names import BUILT_IN
from voxatom.stages.calibration import guard
from voxatom.systems.stage import Node

TIME = np.arange(6 * RATE) / RATE


@pytest.fixture(scope="module")
def clips(examples):
    return {path.stem: soundfile.read(path, dtype="float32")[0] for path in examples.glob("*.opus")}


def against_itself(sound):
    sound = (0.3 * sound / (np.abs(sound).max() + 1e-9)).astype(np.float32)
    return voxatom.compare(sound, sound, rate=RATE)


def test_it_is_small_credited_and_names_no_place():
    model = voxatom.load()
    assert BUILT_IN.stat().st_size < 25e6 and model.is_calibrated
    assert any("LibriSpeech" in credit for credit in model.provenance.credits)
    assert "'/" not in str(model.info())


@given(st.sampled_from(KINDS), st.integers(0, 2**32))
def test_noise_tones_and_music_are_not_accepted_even_against_themselves(kind, seed):
    assert not against_itself(kind(len(TIME), np.random.default_rng(seed)))


@given(st.integers(0, 2**32))
def test_nor_is_a_buzz_with_the_pitch_and_rhythm_of_speech(seed):
    rng = np.random.default_rng(seed)
    pitch = rng.uniform(90, 300) * (1 + rng.uniform(0.02, 0.08) * np.sin(rng.uniform(3, 40) * TIME))
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    buzz = sum(np.sin(order * phase) / order for order in range(1, rng.integers(6, 18)))
    syllables = np.maximum(np.sin(rng.uniform(10, 30) * TIME), 0)
    verdict = against_itself(buzz * syllables + 1e-3 * rng.standard_normal(len(TIME)))
    assert verdict.decision in ("insufficient_speech", "inconclusive") and verdict.reason


@pytest.mark.parametrize("sound", ["baby-cry", "person-sneeze", "dog-bark"])
def test_nor_are_cries_and_sneezes(shared, sound):
    path = shared / f"noise/more/{sound}.opus"
    verdict = voxatom.compare(path, path)
    assert verdict.decision == "inconclusive" and "clearly speech" in verdict.reason


@pytest.mark.parametrize("other", ["lj-2", "cori-2"])
def test_gain_offset_silence_and_hiss_hardly_move_the_llr(other, clips, rng):
    test = clips[other]
    hiss = 0.1 * test.std() * rng.standard_normal(10 * RATE, np.float32)
    altered = test / 20, test + 0.1, np.pad(test, (48_037, 0)), np.concatenate([hiss, test])
    plain, *moved = (voxatom.compare(clips["lj-1"], audio, rate=RATE).llr for audio in (test, *altered))
    assert moved == pytest.approx([plain] * 4, abs=0.5)


def test_telephone_audio_at_a_high_rate_is_measured_as_such(clips, rng):
    lj, cori = (SURROUNDINGS["a narrow telephone"](clips[name], rng) for name in ("lj-1", "cori-1"))
    verdict = voxatom.compare(lj, cori, rate=RATE)
    assert not verdict
    assert all(side.low_edge_hz > 250 and side.bandwidth_hz < 4000 for side in verdict.quality)


@pytest.mark.parametrize("band", [(0, 8000), (300, 3400)])
def test_a_pair_meets_only_its_own_route_and_scores_as_with_all(band, clips, monkeypatch):
    pair = [filters.apply(clips[name], RATE, band=band, rng=None) for name in ("lj-1", "lj-2")]
    applied, apply = [], Node.apply
    monkeypatch.setattr(Node, "apply", lambda node, batch: applied.append(node.name) or apply(node, batch))
    routed, lazily = voxatom.compare(*pair, rate=RATE), applied.copy()
    applied.clear()
    monkeypatch.setattr("voxatom.systems.runtime.compute._HELD", 1)  # as for long recordings
    whole = voxatom.compare(*pair, rate=RATE)
    assert Counter(lazily) < Counter(applied)
    assert (routed.llr, routed.quality) == (pytest.approx(whole.llr, abs=1e-4), whole.quality)


def test_a_band_too_narrow_to_judge_is_inconclusive_with_the_reason(clips):

    muffled = filters.apply(clips["john-1"], RATE, band=(0, 1800), rng=None)
    verdict = voxatom.compare(muffled, muffled, rate=RATE)
    assert verdict.decision == "inconclusive" and "frequency range" in verdict.reason
    assert abs(verdict.llr) < 2


def test_recalibrating_keeps_what_it_knows_of_channels(tiny_dev, clips, monkeypatch):
    monkeypatch.delenv("VOXATOM_SHARED", raising=False)
    refitted = voxatom.load(voxatom.recalibrate(None, tiny_dev).to_bytes())
    again = voxatom.recalibrate(refitted, tiny_dev)
    stages = [
        [stage["name"] for stage in model.info()["stages"]] for model in (voxatom.load(), refitted, again)
    ]
    assert stages[1] == stages[2] == [*stages[0], "recalibrate"]
    same, other = (
        voxatom.compare(clips["john-1"], clips[name], rate=RATE, model=again).llr
        for name in ("john-2", "lj-2")
    )
    assert same > 0 > other


@pytest.mark.parametrize("speaker", ["ls2910", "ls7178", "ls8609"])
def test_a_training_speaker_passes_as_themselves(shared, speaker, monkeypatch):
    monkeypatch.setitem(guard._CRY, "clarity", 0)  # This tests the cohort, and ls8609 is taken for a cry.
    recording = min((shared / "speech/train" / speaker).rglob("*.opus"))
    assert voxatom.compare(recording, recording).llr > 8  # the threshold is 4.6


@pytest.mark.parametrize("artefact", ["low-rate", "announcement", "whine"])
def test_two_women_who_share_an_artefact_are_not_accepted(shared, artefact):
    assert not voxatom.compare(*sorted((shared / "cases/voices").glob(f"{artefact}-*")))


@given(st.permutations(["lj-1", "lj-2", "cori-1", "john-2"]), st.integers(2 * RATE, 8 * RATE), st.booleans())
def test_the_order_of_two_recordings_makes_no_difference(clips, names, length, by_telephone):
    first, second = clips[names[0]], clips[names[1]][:length]
    if by_telephone:
        first = SURROUNDINGS["a telephone"](first, None)
    forth, back = (voxatom.compare(*pair, rate=RATE) for pair in ((first, second), (second, first)))
    assert (forth.decision, forth.llr) == (back.decision, pytest.approx(back.llr, abs=1e-3))


def test_its_vectors_suit_a_vector_database(examples):
    vectors = voxatom.embed({name: examples / f"{name}.opus" for name in ("lj-1", "lj-2", "cori-1")})
    lj, again, cori = vectors.values()
    assert lj.shape == (192,) and np.linalg.norm(lj) == pytest.approx(1)
    assert lj @ again > lj @ cori + 0.15
