import math
from statistics import NormalDist

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import voxatom
from voxatom.gallery import corpora
from voxatom.gallery.admission import JOINING_LLR, Evidence
from voxatom.gallery.errors import ConflictError, NotEnrolledError, RefusedError
from voxatom.systems.stage import Node


@pytest.fixture
def scripted(dozen, monkeypatch):
    """Set the LLRs that admission meets: of each trial alone, call by call, and among the other speakers."""

    def script(*alone, among_others=-20.0):
        calls = list(alone)

        def evidence(scorer, voiceprints, tests, pairs):
            llrs = among_others if pairs.known_targets else calls.pop(0) if len(calls) > 1 else calls[0]
            return Evidence(np.full(len(pairs), llrs, float), [""] * len(pairs))

        monkeypatch.setattr(Evidence, "of", evidence)

    return script


def causes(call, *arguments):
    with pytest.raises(RefusedError, match="force=True") as refusal:
        call(*arguments)
    return [objection.cause for objection in refusal.value.objections]


@pytest.mark.parametrize(
    ("name", "files", "cause"),
    [
        ("john", ["cori-1"], 'not the voice of "john"'),
        ("jack", ["john-2"], 'a voice already enrolled as "john"'),
        ("jack", ["john-1"], 'is already enrolled as "john"'),
        ("cori", ["cori-1", "cori-2", "john-2"], "not the voice of"),
    ],
)
def test_a_wrong_voice_is_refused_unless_forced(pair, examples, name, files, cause):
    before, audio = pair.speakers(), [examples / f"{file}.opus" for file in files]
    with pytest.raises(RefusedError, match=cause):
        pair.enroll(name, audio)
    assert pair.speakers() == before
    assert pair.identify(examples / "john-2.opus").gallery_size == 2
    assert pair.enroll(name, audio, force=True).added == len(files)


@pytest.mark.parametrize("part", [slice(None), slice(70_000, None)], ids=["copy", "other speech"])
def test_a_voice_forced_under_two_names_verifies_as_both(pair, examples, part):
    samples, rate = soundfile.read(examples / "cori-1.opus")
    pair.enroll("cori", (samples[: part.start], rate))
    pair.enroll("twin", (samples[part], rate), force=True)
    assert pair.verify("cori", examples / "cori-2.opus") and pair.verify("twin", examples / "cori-2.opus")
    assert pair.enroll("twin", examples / "cori-2.opus").added == 1


def test_a_corpus_is_enrolled_whole_or_not_at_all(tmp_path, examples):
    gallery = voxatom.Gallery(tmp_path / "g")
    corpus = {name: [examples / f"{name}-1.opus"] for name in ("john", "lj")}
    with pytest.raises(ConflictError, match='"jack"'):
        gallery.enroll_corpus(corpus | {"jack": [examples / "john-1.opus"]})
    with pytest.raises(voxatom.AudioError, match=r"lost\.wav"):
        gallery.enroll_corpus(corpus | {"lost": [tmp_path / "lost.wav"]})
    with pytest.raises(voxatom.VoxatomError, match="has no speaker"):
        gallery.enroll_corpus({"unlabelled": examples / "john-2.opus"})
    assert len(gallery) == 0
    enrolled = gallery.enroll_corpus(corpus | {"lost": [tmp_path / "lost.wav"]}, skip_bad=True)
    assert [speaker.name for speaker in enrolled] == ["john", "lj"]


@given(st.floats(0.01, 100))
def test_no_calibrated_normal_llr_lets_two_per_cent_of_strangers_join(separation):
    assert 1 - NormalDist(-separation, math.sqrt(2 * separation)).cdf(JOINING_LLR) < 0.02


def test_a_recording_joins_only_on_evidence(dozen, clips, scripted):
    scripted(JOINING_LLR - 0.01)
    with pytest.raises(RefusedError, match=r"lj95-2-0.* may not be .*lj95.*LLR 2.3") as refusal:
        dozen.enroll("lj95", clips["lj95"][3])
    (objection,) = refusal.value.objections
    assert (objection.llr, objection.threshold) == (JOINING_LLR - 0.01, JOINING_LLR)
    scripted(JOINING_LLR)
    assert dozen.enroll("lj95", clips["lj95"][3]).added == 1


def test_a_weak_recording_gets_a_second_trial_only_in_good_company(dozen, clips, scripted):
    scripted([3, 1, 1], 9)
    assert causes(dozen.enroll, "lj95", clips["lj95"][3:]) == ["unproven"] * 2
    scripted([9, 9, 1], 1)
    assert causes(dozen.enroll, "lj95", clips["lj95"][3:]) == ["unproven"]
    scripted([9, 9, 1], 3)
    assert dozen.enroll("lj95", clips["lj95"][3:]).added == 3


def test_audio_that_the_model_cannot_judge_is_no_evidence(pair, examples, monkeypatch):
    monkeypatch.setattr(Node, "out_of_domain", lambda *trials: {"Too odd.": np.ones(len(trials[-1]), bool)})
    with pytest.raises(RefusedError, match=r"cannot be checked.* Too odd"):
        pair.enroll("john", examples / "john-2.opus")


def test_import_and_merge_need_the_same_evidence_in_any_batch(dozen, clips, scripted, tmp_path):
    other = voxatom.Gallery(tmp_path / "other", model=dozen.model)
    other.enroll_corpus({name.replace("cori", "kim"): files[3:] for name, files in clips.items()}, force=True)
    scripted(JOINING_LLR - 0.01)
    assert causes(dozen.import_from, other.path) == ["unproven"] * 24  # the new names raise none
    assert causes(dozen.merge, "lj84", "lj95") == ["unproven"] * 3
    restored = voxatom.Gallery(tmp_path / "restored")
    assert [len(one.objections) for one in restored.import_from(other.path)] == [2] * 12


def test_a_corpus_is_believed_unless_clearly_wrong(dozen, clips, scripted, caplog):
    corpus = {"lj95": clips["lj95"][3:], "new": clips["cori84"][3:]}
    scripted([20, 20, -15], -15, 9)
    assert causes(dozen.enroll_corpus, corpus) == ["unproven"]
    scripted([9, 9, -1], -1, 9)
    listed = [objection.recording for one in dozen.enroll_corpus(corpus) for objection in one.objections]
    assert listed == ["lj95-2-2.wav"] and "lj95-2-2.wav" in caplog.text
    assert len(dozen.speaker("lj95").recordings) == 6


def test_what_verify_accepts_as_one_name_is_refused_under_a_new_one(dozen, clips):
    accepted = 0
    for name, files in clips.items():
        if verdict := dozen.verify(name, files[4]):
            with pytest.raises(RefusedError) as refusal:
                dozen.enroll("new", files[4])
            llrs = {objection.other_name: objection.llr for objection in refusal.value.objections}
            assert llrs[name] == pytest.approx(verdict.llr, abs=0.01)
            accepted += 1
    assert accepted


def test_a_refused_first_enrolment_makes_no_gallery(dozen, clips, tmp_path):
    with pytest.raises(voxatom.AudioError, match="needs at least"):
        voxatom.Gallery(tmp_path / "g").enroll("brief", clips["john95"][4], start=0.5, end=1.4)
    with pytest.raises(voxatom.VoxatomError, match="no such gallery"):
        voxatom.Gallery(tmp_path / "g", must_exist=True)
    assert len(voxatom.Gallery(tmp_path / "g").import_from(dozen.path, force=True)) == 12


def test_a_clip_too_short_to_check_is_refused(dozen, clips):
    clip = voxatom.as_source(clips["john95"][4], start=0.5, end=1.4)
    assert causes(dozen.enroll, "lj95", clip) == ["too_short"]
    assert causes(dozen.enroll, "new", [clip, clips["lj95"][4]])[0] == "too_short"
    assert dozen.enroll("lj95", clip, force=True).added == 1


def test_a_corpus_whose_audio_is_kept_is_held_a_recording_at_a_time(dozen, clips, monkeypatch):
    sizes, extract = [], corpora.extract_recordings

    def counting(scorer, block, **options):
        sizes.append(len(block.utterances))
        return extract(scorer, block, **options)

    monkeypatch.setattr(corpora, "extract_recordings", counting)
    (new,) = dozen.enroll_corpus({"new": clips["lj95"][3:]}, keep_audio=True, force=True, jobs=1)
    assert sizes == [1, 1, 1] and [one.has_audio for one in new.recordings] == [True] * 3


def test_a_speaker_with_too_little_speech_can_be_skipped(dozen, clips):
    corpus = {"brief": [voxatom.as_source(clips["john95"][4], start=0.5, end=1.4)], "new": clips["lj95"][3:]}
    with pytest.raises(voxatom.AudioError, match=r'(?s)"brief".*skip_bad'):
        dozen.enroll_corpus(corpus, force=True)
    assert [one.name for one in dozen.enroll_corpus(corpus, force=True, skip_bad=True)] == ["new"]


@pytest.mark.parametrize("name", ["\u200b", "\u3164 \ufe0f", "\u2800", "\0", "\U000e0041\u202e"])
def test_a_name_must_be_visible(dozen, clips, name):
    for call in (
        lambda: dozen.enroll(name, clips["lj95"][4], force=True),
        lambda: dozen.rename("lj95", name),
    ):
        with pytest.raises(voxatom.VoxatomError, match="invisible"):
            call()


@pytest.mark.parametrize("name", ["omar ali", "Omar  Ali", "Om\u200bar Ali", "\uff2fmar\xa0Ali"])
def test_a_name_that_is_almost_anothers_is_told_so(dozen, clips, scripted, name):
    dozen.rename("john95", "OMAR ALI")
    dozen.rename("OMAR ALI", "Omar Ali")
    scripted(9)
    assert '"Omar Ali" exists' in dozen.verify(name, clips["john95"][4]).reason
    with pytest.raises(NotEnrolledError, match='"Omar Ali" exists'):
        dozen.remove(name)
    assert (
        causes(dozen.enroll, name, clips["lj95"][4]) == causes(dozen.rename, "lj95", name) == ["similar_name"]
    )
    dozen.rename("lj95", name, force=True)
    assert dozen.enroll(name, clips["lj95"][4]).added == 1
