import io
import shutil
import tracemalloc
import unicodedata
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import voxatom
from tests.gallery.inside import stored
from voxatom.arrays import unit
from voxatom.gallery.errors import ConflictError, NotEnrolledError
from voxatom.gallery.names import normalised
from voxatom.gallery.recordings import Recording, decode, encode
from voxatom.systems.graph import ancestry
from voxatom.systems.recordings import Recordings
from voxatom.systems.rows import Rows
from voxatom.systems.runtime.compute import compute
from voxatom.systems.values import Batch, pack, take


def test_enrolment_says_how_much_speech_it_has_and_wants(pair, examples):
    before = pair.speaker("john")
    after = pair.enroll("john", examples / "john-2.opus")
    assert 5 < before.speech_seconds < after.speech_seconds and after.wanted_seconds < before.wanted_seconds
    assert before.speech_seconds + before.wanted_seconds == pytest.approx(20, abs=0.02)
    assert [recording.label for recording in after.recordings] == ["john-1.opus", "john-2.opus"]


def test_the_same_recording_counts_once_in_any_container(dozen, clips, tmp_path):
    (first, *_, test), copy = clips["lj95"], tmp_path / "copy.flac"
    samples, rate = soundfile.read(first, dtype="int16")
    soundfile.write(copy, samples, rate)
    llr = dozen.verify("lj95", test).llr
    again = dozen.enroll("lj95", [first, copy, (samples, rate)])
    assert (again.added, again.repeated, len(again.recordings)) == (0, 3, 3)
    assert dozen.verify("lj95", test).llr == pytest.approx(llr, abs=1e-4)


def test_removing_a_recording_undoes_adding_it(dozen, clips):
    *_, extra, test = clips["lj95"]
    llr = dozen.verify("lj95", test).llr
    added = dozen.enroll("lj95", extra, force=True).recordings[-1]
    assert dozen.verify("lj95", test).llr != pytest.approx(llr, abs=0.01)
    dozen.remove_recordings("lj95", added.id)
    assert dozen.verify("lj95", test).llr == pytest.approx(llr, abs=1e-4)
    with pytest.raises(NotEnrolledError, match=added.id):
        dozen.remove_recordings("lj95", added.id)
    dozen.remove_recordings("lj95", *(recording.id for recording in dozen.speaker("lj95").recordings))
    assert "lj95" not in dozen


def test_too_little_speech_is_refused(dozen, clips):
    samples, rate = soundfile.read(clips["lj95"][4])
    with pytest.raises(voxatom.AudioError, match="no speech"):
        dozen.enroll("new", [(samples, rate), (np.zeros(rate), rate)], force=True)
    with pytest.raises(voxatom.AudioError, match="speech"):
        dozen.enroll("new", samples[: rate * 9 // 10], rate=rate, force=True)
    with pytest.raises(voxatom.VoxatomError, match="no recording"):
        dozen.enroll("new", [])
    assert "new" not in dozen


def test_names_stay_text(dozen, clips):
    names = [
        "007",
        "7",
        "1e3",
        "x'); DROP TABLE speakers;--",
        "../a/b",
        "a\0b",
        "a\nb",
        "محمد",
        "👩‍🔬",
        "%",
        "_",
    ]
    for old, name in zip(clips, names, strict=False):
        dozen.rename(old, name)
    assert {speaker.name for speaker in dozen.speakers()} > set(names)
    assert all(dozen.speaker(name).name == name for name in names) and "a" not in dozen


def test_names_that_look_the_same_are_the_same(dozen, clips):
    dozen.rename("lj95", unicodedata.normalize("NFD", " Zoë\n"))
    assert dozen.enroll("Zoë", clips["lj95"][0]).repeated == 1


@given(st.text(min_size=1).filter(str.strip))
def test_normalising_twice_changes_nothing(name):
    assert normalised(normalised(name)) == normalised(name)


@pytest.mark.parametrize("name", ["", " \t", "\udcff", "x" * 1001, 7])
def test_what_is_no_name_is_refused(name):
    with pytest.raises(voxatom.VoxatomError, match="name"):
        normalised(name)


def test_renaming_never_overwrites(dozen):
    with pytest.raises(ConflictError, match="merge"):
        dozen.rename("lj95", "john95")
    with pytest.raises(NotEnrolledError):
        dozen.remove("lj95", "nobody")
    assert len(dozen) == 12


def test_merging_joins_duplicates_but_not_two_voices(pair, examples):
    pair.enroll("jack", examples / "john-2.opus", force=True)
    for name, into in [("lj", "john"), ("john", "john")]:
        with pytest.raises(ConflictError):
            pair.merge(name, into)
    assert len(pair.merge("jack", "john").recordings) == 2
    assert [speaker.name for speaker in pair.speakers()] == ["john", "lj"]


def test_export_and_import_keep_scores(dozen, clips, tmp_path):
    test = clips["lj95"][4]
    dozen.export(tmp_path / "all")
    dozen.export(tmp_path / "one", ["lj95"])
    assert (tmp_path / "one").stat().st_mode & 0o777 == 0o600
    with pytest.raises(ConflictError, match="exists"):
        dozen.export(tmp_path / "one")
    other = voxatom.Gallery(tmp_path / "other")
    assert [speaker.name for speaker in other.import_from(tmp_path / "one")] == ["lj95"]
    other.import_from(tmp_path / "all", force=True)
    assert other.import_from(other.path)[0].added == 0
    assert other.speakers() == dozen.speakers()
    assert other.verify("lj95", test).llr == pytest.approx(dozen.verify("lj95", test).llr, abs=1e-3)


def test_export_and_import_hold_one_recordings_audio_at_a_time(dozen, tmp_path, rng):
    template = stored(dozen, "lj95")[0]
    large = (replace(template, id=rng.bytes(8).hex(), audio=bytes(500_000)) for _ in range(40))
    dozen._store.admit([("lj95", large)], dozen.model, "everything")
    other = voxatom.Gallery(tmp_path / "other")
    tracemalloc.start()
    try:
        dozen.export(tmp_path / "all")
        other.import_from(tmp_path / "all", force=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8_000_000 and stored(other, "lj95") == stored(dozen, "lj95")


def test_a_gallery_keeps_its_own_model(dozen, clips, tiny_model, tmp_path):
    moved = voxatom.Gallery(shutil.copy(dozen.path, tmp_path / "a ?#%é.db"), model=tiny_model)
    assert moved.model.provenance.system == tiny_model.provenance.system
    assert moved.verify("lj95", clips["lj95"][4]) == dozen.verify("lj95", clips["lj95"][4])
    with pytest.raises(ConflictError, match="model of its own"):
        voxatom.Gallery(dozen.path, model=voxatom.load())


def test_calibration_is_replaced_without_enrolling_again(dozen, clips, tiny_corpus, tiny_dev):
    model, test = voxatom.recalibrate(dozen.model, tiny_corpus, jobs=1), clips["lj95"][4]
    before = dozen.verify("lj95", test).llr
    voxatom.Gallery(dozen.path).rebuild(model)
    (expected,) = voxatom.score(
        tiny_dev, [("lj95", test.stem)], enroll=tiny_dev / "enroll.tsv", model=model, known_targets=True
    )
    assert before != pytest.approx(expected, abs=0.01)
    assert dozen.verify("lj95", test).llr == pytest.approx(expected, abs=2e-3)


def test_a_recalibration_is_dropped_only_on_request(dozen, tiny_model):
    recalibrated = replace(tiny_model, provenance=replace(tiny_model.provenance, recalibrated=True))
    first_release = replace(tiny_model, output=replace(tiny_model.output, name="recalibrate"))
    for model in (recalibrated, first_release):
        dozen.rebuild(model)
        for other in (None, tiny_model):
            with pytest.raises(ConflictError, match="recalibrated"):
                dozen.rebuild(other)
        assert dozen.model.info() == model.info()
    dozen.rebuild(tiny_model, force=True)
    assert dozen.model.info() == tiny_model.info()


def test_a_measure_that_was_not_stored_reads_as_not_measured():
    rows = Rows.of(seconds=5.0, snr=20.0, clarity=7.0)
    leaves = msgspec.msgpack.decode(whole := encode({"leaf": Batch(rows, np.ones((1, 3)))}))
    del leaves["leaf"][0]["clarity"]
    both = decode([Recording("", "", 5, "", values) for values in (msgspec.msgpack.encode(leaves), whole)])
    np.testing.assert_equal(both["leaf"].rows.clarity, [np.nan, 7])
    assert both["leaf"].rows.pooled(np.array([0, 0])).clarity == pytest.approx([7])
    assert both["leaf"].rows.snr.tolist() == [20, 20]


def test_another_model_needs_the_audio(tiny_model, clips, tmp_path):
    old, fresh = voxatom.Gallery(tmp_path / "old", model=tiny_model), voxatom.Gallery(tmp_path / "fresh")
    enrolled, test = clips["lj95"][:2], clips["lj95"][4]
    for gallery in (old, fresh):
        gallery.enroll("lj", enrolled, force=True)
    assert b"fLaC" not in old.path.read_bytes()
    for change in (old.rebuild, lambda: fresh.import_from(old.path)):
        with pytest.raises(ConflictError, match="keep_audio=True"):
            change()
    assert old.enroll("lj", enrolled, keep_audio=True).added == 0
    assert fresh.import_from(old.path)[0].repeated == 2
    old.rebuild()
    assert old.verify("lj", test).llr == pytest.approx(fresh.verify("lj", test).llr, abs=0.01)
    assert all(recording.has_audio for recording in old.speaker("lj").recordings)


def test_frames_statistics_and_vectors_make_a_round_trip(tiny_model, tiny_dev):
    nodes = [n for n in ancestry([tiny_model.output]) if n.kind in ("frames", "statistics", "vectors")]
    extracted = compute(nodes, Recordings(list(voxatom.read_corpus(tiny_dev))[:3]))
    stored = [Recording("", "", 0, "", encode(take(extracted, np.array([row])))) for row in range(3)]
    assert len(extracted) == 3 and b"cori" not in stored[0].values
    for name, batch in decode(stored).items():
        expected = pack(extracted[name]) | extracted[name].rows.anonymous().columns()
        np.testing.assert_equal(pack(batch), expected)


@pytest.mark.parametrize("length", [0, 1e-3, 50])
def test_long_vectors_take_two_bytes_a_number_and_keep_their_cosines(length, rng):
    vector, *others = unit(rng.laplace(size=(50, 6000)).astype(np.float32))
    values = encode({"leaf": Batch(Rows.of(), length * vector[None])})
    (kept,) = decode([Recording("", "", 0, "", values)])["leaf"].value
    assert len(values) < 12_500 and kept.dtype == np.float32
    np.testing.assert_allclose(others @ kept, length * (others @ vector), atol=length * 5e-6)


def test_names_are_searched_in_any_case_and_paged(dozen):
    dozen.rename("lj95", "Große 50%")
    everyone = dozen.speakers()
    assert [one for offset in (0, 5, 10) for one in dozen.speakers(offset=offset, limit=5)] == everyone
    assert [one.name for one in dozen.speakers("JOHN", offset=1, limit=2)] == ["john116", "john84"]
    assert [dozen.count(text) for text in ("", "JOHN", "GROSSE", "%", "_")] == [12, 4, 1, 1, 0]


def test_kept_audio_is_given_back(dozen, clips):
    plain, *_, kept = dozen.enroll("lj95", clips["lj95"][4], force=True, keep_audio=True).recordings
    samples, _ = soundfile.read(io.BytesIO(dozen.audio("lj95", kept.id)))
    np.testing.assert_allclose(samples, soundfile.read(clips["lj95"][4])[0], atol=1e-6)
    for name, recording in [("lj95", plain), ("john95", kept)]:
        with pytest.raises(NotEnrolledError, match="kept audio"):
            dozen.audio(name, recording.id)
