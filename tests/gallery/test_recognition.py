import math

import numpy as np
import pytest
import soundfile

import voxatom
from voxatom.gallery.identification import LARGEST_MEASURED, naming_threshold
from voxatom.gallery.roster import Roster
from voxatom.gallery.sketches import sketch
from voxatom.systems.rows import Rows
from voxatom.systems.values import Batch, size_of


def test_verify_accepts_the_voice_and_no_other(pair, examples):
    assert pair.verify("john", examples / "john-2.opus").decision == "accept"
    assert pair.verify("john", examples / "lj-2.opus").decision == "reject"
    unknown = pair.verify("cori", examples / "cori-2.opus")
    assert (unknown.decision, unknown.llr, bool(unknown)) == ("not_enrolled", None, False)


def test_identify_names_the_enrolled_and_not_a_stranger(pair, examples):
    found = pair.identify(examples / "lj-2.opus")
    assert found.speaker == "lj" and [c.name for c in found.candidates] == ["lj", "john"]
    assert found.candidates[0].llr == pytest.approx(pair.verify("lj", examples / "lj-2.opus").llr, abs=1e-3)
    stranger = pair.identify(examples / "cori-2.opus", top=1)
    assert stranger.speaker is None and not stranger and len(stranger.candidates) == 1


@pytest.mark.parametrize("samples", [0, 7, 400, 32000])
def test_silence_is_no_one(pair, samples):
    silence = np.zeros(samples, np.float32), 16000
    assert pair.verify("john", silence).decision == "insufficient_speech"
    found = pair.identify(silence)
    assert (found.speaker, found.decision, found.candidates) == (None, "insufficient_speech", ())


def test_a_gallery_that_is_not_made_yet_is_empty(tmp_path, examples):
    gallery = voxatom.Gallery(tmp_path / "new.db")
    assert len(gallery) == 0 and gallery.speakers() == []
    assert gallery.identify(examples / "lj-2.opus").decision == "not_enrolled"
    assert not list(tmp_path.iterdir())
    with pytest.raises(voxatom.VoxatomError, match="no such gallery"):
        voxatom.Gallery(gallery.path, must_exist=True)


def test_one_speaker_scores_as_compare_does(tmp_path, examples):
    gallery, (first, second) = voxatom.Gallery(tmp_path / "g"), sorted(examples.glob("lj-*"))
    gallery.enroll("lj", first)
    assert gallery.verify("lj", second).llr == pytest.approx(voxatom.compare(first, second).llr, abs=1e-3)


@pytest.mark.parametrize(
    "stages", [None, "[gmm-llr]\ninput = 'mfcc'\nuses = 'ubm'\n"], ids=["built-in", "frames"]
)
def test_verify_agrees_with_scoring_known_targets(stages, train_tiny, clips, tiny_dev, tmp_path):
    model = train_tiny(stages) if stages else voxatom.load()
    gallery = voxatom.Gallery(tmp_path / "g", model=model)
    gallery.enroll_corpus({name: files[:3] for name, files in clips.items()}, force=True)
    trials = [(name, test) for name in list(clips)[::4] for test in (clips[name][3], clips["john95"][4])]
    expected = voxatom.score(
        tiny_dev,
        [(name, test.stem) for name, test in trials],
        enroll=tiny_dev / "enroll.tsv",
        model=model,
        known_targets=True,
    )
    verdicts = [voxatom.Gallery(gallery.path).verify(*trial) for trial in trials]
    np.testing.assert_allclose([v.raw_score if stages else v.llr for v in verdicts], expected, atol=2e-3)


def test_a_model_that_is_not_calibrated_ranks_but_names_nobody(train_tiny, clips, tmp_path):
    gallery = voxatom.Gallery(tmp_path / "g", model=train_tiny("[supervector]\n[cosine]\n"))
    gallery.enroll_corpus({name: clips[name][:3] for name in ("john95", "lj95")})
    found = gallery.identify(clips["lj95"][0])
    assert (found.speaker, found.decision) == (None, "inconclusive")
    assert (found.candidates[0].name, found.candidates[0].llr) == ("lj95", None)


@pytest.fixture(scope="module")
def plain(tiny_dev):
    return voxatom.recalibrate(None, tiny_dev).output


def test_only_a_fusion_with_steady_inputs_is_spared_the_caution(plain):
    assert naming_threshold(0, 3, voxatom.load().output) == pytest.approx(math.log(3))
    assert naming_threshold(0, 3, plain) == pytest.approx(math.log(15))


def test_strangers_are_named_no_more_often_as_a_gallery_grows(plain, rng):
    llrs = rng.normal(-6, 12**0.5, (4000, 1000))  # simulated, and calibrated: the variance is twice the mean
    for size in (1, 10, 100, 1000):
        assert (llrs[:, :size].max(axis=1) >= naming_threshold(math.log(99), size, plain)).mean() < 0.002
    assert (llrs.max(axis=1) >= math.log(99)).mean() > 0.5


def test_the_threshold_rises_faster_past_the_measured_size(plain):
    steps = np.diff([naming_threshold(0, size * LARGEST_MEASURED // 10, plain) for size in (1, 10, 100)])
    np.testing.assert_allclose(steps, [math.log(10), math.log(100)], rtol=0.01)


def test_a_shortlist_finds_the_speaker_and_keeps_the_claimed(dozen, clips):
    whole = {name: dozen.identify(files[0], top=12) for name, files in clips.items()}
    dozen.shortlist = 3
    for name, files in clips.items():
        found = dozen.identify(files[0], top=12)
        assert len(found.candidates) == 3 and found.candidates[0].name == whole[name].candidates[0].name
        assert found.threshold == whole[name].threshold
    farthest = whole["john95"].candidates[-1].name
    assert dozen.verify(farthest, clips["john95"][0]).decision == "reject"


def test_as_many_candidates_are_ranked_as_are_asked_for(dozen, clips, monkeypatch):
    monkeypatch.setattr("voxatom.gallery.gallery.SHORTLIST", 3)
    assert len(dozen.identify(clips["lj95"][0], top=9).candidates) == 9


def test_kept_voiceprints_stay_within_their_room(dozen):
    with dozen._store.reading() as tables:
        whole = Roster(dozen.model.output).voiceprints(tables, np.arange(1, 13))
        roster = Roster(dozen.model.output, room=size_of(whole) // 2)
        for first in [*range(9), 0]:
            voiceprints = roster.voiceprints(tables, np.arange(first, first + 4) + 1)
            np.testing.assert_array_equal(voiceprints.rows.seconds, whole.rows.seconds[first : first + 4])
            assert 4 <= len(roster._kept) <= 6


def test_a_small_gallery_keeps_everyone_joined_until_it_changes(dozen, clips):
    def everyone():
        with dozen._store.reading() as tables:
            return dozen._store.current(tables)[1].voiceprints(tables, np.arange(1, 13))

    before = everyone()
    assert everyone() is before
    voxatom.Gallery(dozen.path).enroll("lj95", clips["lj95"][4], force=True)
    assert everyone().rows.count.sum() == before.rows.count.sum() + 1


def test_calls_take_an_open_file_a_channel_and_a_span(dozen, clips):
    ours, theirs = (soundfile.read(clips[name][4], frames=40_000)[0] for name in ("lj95", "john95"))
    with clips["lj95"][4].open("rb") as file:
        assert dozen.verify("lj95", file) == dozen.verify("lj95", clips["lj95"][4])
    call, chosen = (np.column_stack([theirs, ours]), 16000), {"channel": 1, "start": 0.25, "end": 2.25}
    part = ours[4000:36_000], 16000
    assert dozen.verify("lj95", call, **chosen) == dozen.verify("lj95", part)
    assert dozen.identify(call, **chosen) == dozen.identify(part)
    dozen.enroll("lj95", call, force=True, **chosen)
    assert dozen.enroll("lj95", part).repeated == 1


def sketched(*vectors):
    return sketch({str(leaf): Batch(Rows.of(), vector[None]) for leaf, vector in enumerate(vectors)})


@pytest.mark.parametrize("size", [300, 2000, 25_000])
def test_differing_bits_measure_the_angle(size, rng):
    one, other = np.linalg.qr(rng.normal(size=(size, 2)))[0].T
    for angle in (0.3, 1.0, 1.5):
        turned = sketched(np.cos(angle) * one + np.sin(angle) * other).bits
        differing = np.bitwise_count(sketched(one).bits ^ turned).mean() / 64
        assert differing == pytest.approx(angle / np.pi, abs=0.03)


def test_the_nearest_sketches_differ_in_the_fewest_bits(rng):
    test = sketched(rng.normal(size=900))
    others = rng.integers(0, 2**64, (300, len(test.bits)), np.uint64)
    differing = np.bitwise_count(others ^ test.bits).sum(axis=1)
    assert (
        sorted(differing[test.nearest([others[:7].tobytes(), others[7:].tobytes()], 300, 40)])
        == sorted(differing)[:40]
    )


def test_one_telling_vector_is_enough_for_the_shortlist(rng):
    voices = rng.normal(size=(1500, 2, 200))
    others = np.stack([sketched(*voice).bits for voice in voices])
    test = sketched(rng.normal(size=200), voices[1234, 1] + rng.normal(size=200))
    assert test.nearest([others.tobytes()], 1500, 1).tolist() == [1234]


def test_sketches_are_made_as_format_1_stores_them():
    vector = np.sin(np.arange(100.0) ** 2)
    assert (
        sketched(vector).bits.tobytes().hex()
        == "18c05a6260cb047c27cce9247ff3482719a491e3db60cc998fff24f1918784c7"
    )
