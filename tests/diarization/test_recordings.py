from dataclasses import replace

import numpy as np
import pytest

import voxatom
from voxatom import as_source
from voxatom.audio.decode import read
from voxatom.data.corpus import Utterance
from voxatom.data.rttm import read_rttm
from voxatom.gallery.errors import RefusedError
from voxatom.metrics.diarization import diarization_errors
from voxatom.tasks import voices
from voxatom.tasks.conversation import joined, numbered

RATE = 16000


@pytest.fixture(scope="module")
def speech(examples):
    return {path.stem: read(as_source(path), RATE) for path in examples.glob("*.opus")}


@pytest.fixture
def gallery(examples, tmp_path):
    gallery = voxatom.Gallery(tmp_path / "voices.db")
    gallery.enroll("john", examples / "john-1.opus")
    return gallery


def confusion(found, reference):
    errors = diarization_errors([(t.start, t.end, str(t.voice)) for t in found.turns], reference, collar=0.25)
    return errors.share(errors.confusion + errors.false_alarm), errors.share(errors.missed)


def test_turns_are_on_the_file_s_clock_and_numbered_by_first_speech(conversation):
    reference = [(1, 5, "lj"), (5, 9, "john"), (9, 13, "lj"), (13, 17, "john")]
    found = voxatom.diarize(conversation)
    assert [voice.number for voice in found.voices] == [1, 2] and found.turns[0].voice == 1
    assert found == voxatom.diarize(conversation) and found.turns[0].start >= 0.97
    wrong, missed = confusion(found, reference)
    assert wrong < 0.05 and missed < 0.2
    assert confusion(voxatom.diarize(as_source(conversation, start=5)), reference[1:])[0] < 0.05


def test_a_recording_of_several_pieces_keeps_its_voices_and_reports_progress(speech, tmp_path):
    samples = np.concatenate([np.resize(speech[name], 60 * RATE) for name in ("lj-1", "john-1")])
    steps = []
    found = voxatom.diarize(samples, rate=RATE, progress=lambda *step: steps.append(step))
    assert confusion(found, [(0, 60, "lj"), (60, 120, "john")])[0] < 0.02 and len(steps) == 2
    # Each piece has one voice, which the screen cannot tell from the next piece's.
    assert "2 voices" in voxatom.compare((samples, RATE), (speech["lj-2"], RATE)).reason
    with pytest.raises(RefusedError, match="2 voices"):
        voxatom.Gallery(tmp_path / "voices.db").enroll("both", samples, rate=RATE)


@pytest.mark.parametrize("name", ["lj-1", "john-1"])
def test_a_looped_clip_is_not_refused_as_two_voices(speech, name):
    assert voices.several_voices(Utterance("", as_source(np.tile(speech[name], 6), rate=RATE))) is None


@pytest.mark.parametrize("seconds", [0.001, 5])
def test_silence_and_tones_have_no_turns(seconds):
    times = np.arange(int(seconds * RATE)) / RATE
    for samples in (0 * times, 0.2 * np.sin(2 * np.pi * 440 * times)):
        assert voxatom.diarize(samples, rate=RATE, speakers=2).turns == ()


def test_a_given_count_is_kept_and_its_voices_can_be_chosen(conversation):
    assert len(voxatom.diarize(conversation, max_speakers=1).voices) == 1
    assert voxatom.diarize(conversation, speakers=2) == voxatom.diarize(conversation)
    found = voxatom.diarize(conversation, min_speakers=3)
    assert [voice.choice for voice in found.voices] == ["1/3", "2/3", "3/3"]
    third = voices.chosen(as_source(conversation, voice="3/3"))
    assert third == voices.of_voice(as_source(conversation), found, found.voices[2])


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"speakers": 0}, "from 1 to"),
        ({"speakers": 2, "max_speakers": 3}, "either"),
        ({"min_speakers": 3, "max_speakers": 2}, "Swap"),
        ({"speakers": 50}, "too little speech"),
    ],
)
def test_impossible_counts_are_refused(conversation, counts, message):
    with pytest.raises(voxatom.VoxatomError, match=message):
        voxatom.diarize(conversation, **counts)


@pytest.mark.parametrize("bleed", [0, 0.25])
def test_each_side_of_a_call_has_its_own_voice(speech, bleed):
    lj, john = (
        np.pad(speech[n][: 7 * RATE], ends)
        for n, ends in [("lj-2", (7 * RATE, 0)), ("john-2", (0, 7 * RATE))]
    )
    call = np.column_stack([lj + bleed * john, john + bleed * lj]), RATE
    found = voxatom.diarize(call)
    assert [voice.channel for voice in found.voices] == [1, 0] and found == voxatom.diarize(call, speakers=2)
    assert voxatom.compare(as_source(call, voice=2), (speech["lj-1"], RATE))
    with pytest.raises(voxatom.AudioError, match="different channels"):
        voices.chosen(as_source(call, voice="1+2/2"))


def test_two_voices_are_never_accepted_until_one_is_chosen(conversation, examples, gallery):
    john = examples / "john-1.opus"
    answers = (
        voxatom.compare(conversation, john),
        voxatom.compare(john, conversation),
        gallery.verify("john", conversation),
    )
    for answer in (*answers, gallery.identify(conversation)):
        assert (
            answer.decision == "inconclusive" and "2 voices" in answer.reason and "`voice=1`" in answer.reason
        )
    assert all(answer.llr is None for answer in answers) and not gallery.identify(conversation).candidates
    assert gallery.verify("john", conversation, voice=2) and not gallery.verify("john", conversation, voice=1)
    assert gallery.identify(conversation, voice=2).speaker == "john"
    assert gallery.verify("john", conversation, voice="all").llr is not None
    with pytest.raises(voxatom.AudioError, match="no voice 3, as only 2"):
        gallery.verify("john", conversation, voice=3)


def test_a_model_without_the_network_is_guarded_too(conversation, examples, small_model):
    assert "2 voices" in voxatom.compare(conversation, examples / "lj-1.opus", model=small_model).reason


def test_the_check_decodes_nothing_again_with_any_model(conversation, examples, small_model, monkeypatch):
    monkeypatch.delattr(voices, "read_pieces")
    assert "2 voices" in voxatom.compare(conversation, examples / "lj-1.opus").reason
    assert voxatom.compare(examples / "lj-1.opus", examples / "lj-2.opus", model=small_model).quality
    assert voxatom.compare(examples / "lj-1.opus", examples / "lj-2.opus")


def test_a_corpus_is_enrolled_without_its_conversations(conversation, examples, tmp_path, caplog):
    corpus = {"lj": [conversation, examples / "lj-1.opus"], "both": [conversation]}
    gallery = voxatom.Gallery(tmp_path / "g")
    lj, both = gallery.enroll_corpus(corpus, jobs=1)
    assert (both.name, both.recordings, len(both.left_out)) == ("both", (), 1) and "both" not in gallery
    assert [recording.label for recording in lj.recordings] == ["lj-1.opus"]
    assert [(one.cause, one.recording) for one in lj.left_out] == [("several_voices", "talk.wav")]
    assert caplog.text.count("talk.wav: it holds 2 voices") == 2
    _, again = gallery.enroll_corpus({"lj": [conversation], "john": [examples / "john-1.opus"]}, jobs=1)
    assert (again.recordings, again.added, again.left_out) == (lj.recordings, 0, lj.left_out)


def test_a_voice_is_enrolled_alone_and_then_named(conversation, speech, examples, gallery, tmp_path):
    with pytest.raises(RefusedError) as refusal:
        gallery.enroll("lj", conversation)
    assert refusal.value.objections[0].cause == "several_voices" and "lj" not in gallery
    assert [voice.name for voice in gallery.diarize(conversation).voices] == [None, "john"]

    (kept,) = gallery.enroll("l j", conversation, voice=1, keep_audio=True).recordings
    assert kept.label == "talk.wav, voice 1"
    assert 6 < len(read(as_source(gallery.audio("l j", kept.id)), RATE)) / RATE < 8.5
    assert gallery.verify("l j", examples / "lj-1.opus")
    later = np.concatenate([speech["john-2"], speech["lj-1"]])
    gallery.diarize(later, rate=RATE, prior=0.5).write_rttm(tmp_path / "later.rttm")
    assert {turn[2] for turn in read_rttm(tmp_path / "later.rttm")["audio"]} == {"l_j", "john"}


def test_a_voice_is_named_in_the_long_recording_that_it_was_enrolled_from(shared, tmp_path):
    corpus = voxatom.read_corpus(shared / "speech/dev")
    first, second = (
        np.concatenate([read(u.audio, RATE) for u in [u for u in corpus if u.speaker == speaker][:14]])
        for speaker in ("ls1988", "ls1272")
    )
    ends = RATE * np.cumsum([3, 9, 3, 10, 3, 11, 12, 12, 12])
    turns = zip(np.split(first, ends)[:-1], np.split(second[: 27 * RATE], 9), strict=True)
    talk, gallery = (np.concatenate(sum(turns, ())), RATE), voxatom.Gallery(tmp_path / "voices.db")
    gallery.enroll("ann", talk, voice=1)
    found = gallery.diarize(talk)
    assert found.voices[0].seconds > 60 and [voice.name for voice in found.voices] == ["ann", None]


def test_a_model_joins_spare_voices_and_its_choices_need_no_model(conversation):
    found = voxatom.diarize(conversation, model=voxatom.load())
    assert len(found.voices) == 2 and any("+" in voice.choice for voice in found.voices)
    assert confusion(found, [(1, 5, "lj"), (5, 9, "john"), (9, 13, "lj"), (13, 17, "john")])[0] < 0.05
    for voice in found.voices:
        expected = voices.of_voice(as_source(conversation), found, voice).turns
        assert voices.chosen(as_source(conversation, voice=voice.choice)).turns == expected
    for count in 1, 3:
        assert len(voxatom.diarize(conversation, model=voxatom.load(), speakers=count).voices) == count


def test_a_model_that_is_not_calibrated_cannot_judge(conversation):
    model = voxatom.load()
    with pytest.raises(voxatom.VoxatomError, match="not calibrated"):
        voxatom.diarize(conversation, model=replace(model, output=model.output.inputs[0].inputs[0]))


def test_joined_voices_share_their_turns_and_a_choice():
    spoken = [(0, 1, (0, 5)), (0.5, 2, (1, 5)), (1.2, 2, (0, 6)), (4, 5, (0, 6)), (5, 6, (0, 7))]
    found = joined(numbered("call", spoken), [[3, 1]], 4)
    assert [(voice.choice, voice.seconds) for voice in found.voices] == [
        ("1+3/4", 3),
        ("2/4", 1.5),
        ("4/4", 1),
    ]
    assert [(t.start, t.end, t.voice) for t in found.turns] == [(0, 2, 1), (0.5, 2, 2), (4, 5, 1), (5, 6, 3)]


def test_no_name_goes_to_two_voices(speech, gallery):
    found = gallery.diarize(np.concatenate([speech["john-2"]] * 2), rate=RATE, speakers=2, prior=0.9)
    assert all(voice.llr > found.threshold for voice in found.voices)
    assert [voice.name for voice in sorted(found.voices, key=lambda voice: voice.llr)] == [None, "john"]


def test_check_and_score_report_a_second_voice(conversation, examples, small_model, caplog):
    corpus = {"talk": conversation, "lj": examples / "lj-1.opus"}
    checkup = voxatom.check(corpus, jobs=1)
    assert checkup.ok and [finding.kind for finding in checkup.findings].count("several voices") == 1
    for model in None, small_model, small_model:  # the last from the cache
        assert np.isfinite(voxatom.score(corpus, [("lj", "talk")], model=model, jobs=1)).all()
    assert caplog.text.count('scored whole: 1, such as "talk"') == 3


def test_a_voice_is_never_ignored(conversation):
    with pytest.raises(voxatom.AudioError, match="can choose a voice"):
        voxatom.embed([as_source(conversation, voice=1)], jobs=1)
    with pytest.raises(voxatom.VoxatomError, match="not a voice"):
        as_source(conversation, voice=0)


def test_two_real_women_are_found_and_music_is_nobody(shared, tmp_path):
    two = shared / "cases/voices/two-women.opus"
    assert len(voxatom.diarize(two).voices) == 2
    with pytest.raises(RefusedError):
        voxatom.Gallery(tmp_path / "two.db").enroll("both", two)
    for piece in "strings", "celesta", "jazz":
        assert voxatom.diarize(shared / f"noise/music/{piece}.opus").turns == ()
