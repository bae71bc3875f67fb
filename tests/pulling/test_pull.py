import io
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

import voxatom
from tests.server.conftest import serving
from tests.stages.test_neural import SHERPA_3D_SPEAKER, tiny_network
from voxatom.data.corpus import Corpus
from voxatom.pretrained.offers import NETWORKS, SPEECH
from voxatom.pulling import speech
from voxatom.pulling.speech import Clips, read_speech

NETWORK = tiny_network("x", **SHERPA_3D_SPEAKER).SerializeToString()
QUICK = ["--jobs=1", "--set=calibrate.rounds=20", "--set=ubm.gaussians=16", "--set=nap.rank=2"]


@pytest.fixture(scope="module")
def archive(tiny_corpus, tiny_dev, tmp_path_factory):
    """27 simulated speakers, packed as OpenSLR packs LibriSpeech."""
    root = tmp_path_factory.mktemp("openslr") / "LibriSpeech"
    utterances = [u for folder in (tiny_corpus, tiny_dev) for u in voxatom.read_corpus(folder)]
    numbers = {speaker: 100 + n for n, speaker in enumerate(sorted({u.speaker for u in utterances}))}
    for n, u in enumerate(utterances):
        (folder := root / f"dev-clean/{numbers[u.speaker]}/{u.session}").mkdir(parents=True, exist_ok=True)
        soundfile.write(
            folder / f"{numbers[u.speaker]}-{u.session}-{n:04}.flac", *soundfile.read(u.audio.origin)
        )
    rows = {f"{numbers[u.speaker]} | {u.gender.upper()} | dev-clean | 8.0 | A" for u in utterances}
    (root / "SPEAKERS.TXT").write_text("\n".join([";ID |SEX| SUBSET |MINUTES| NAME", *rows]))
    with tarfile.open(root.with_name("dev-clean.tar.gz"), "w:gz", compresslevel=0) as file:
        file.add(root, root.name)
    return root.with_name("dev-clean.tar.gz")


@pytest.fixture(autouse=True)
def offers(mirror, archive, monkeypatch):
    monkeypatch.setitem(NETWORKS, "campplus", mirror.publish(NETWORKS["campplus"], NETWORK))
    monkeypatch.setattr("voxatom.pulling.pull.SPEECH", mirror.publish(SPEECH, archive.read_bytes()))
    for name, clips in ("_CALIBRATION_CLIPS", 60), ("_TEST_CLIPS", 54), ("_AVERAGED_CLIPS", 3):
        monkeypatch.setattr(speech, name, clips)


def test_from_a_pull_to_an_answer_a_gallery_and_the_service(run, mirror, examples, monkeypatch):
    assert "campplus  not pulled" in run("models").out
    pulled = run("pull", *QUICK)
    assert all(word in pulled.err for word in ("CAM++", "Apache 2.0", "LibriSpeech", "CC BY 4.0", " MB"))
    assert "--model campplus" in pulled.out and "Simulated calls" in pulled.out
    assert [path for path, _ in mirror.requests] == [NETWORKS["campplus"].path, SPEECH.path]
    assert "--force" in run("pull", exits=2).err

    model = voxatom.load("campplus")
    assert model.is_calibrated and len(model.provenance.credits) == 2
    assert [fault.measure for fault in model.output.model.qmfs.faults] == ["bandwidth"]
    assert model.output.model.domain.artefacts["tone"] > 20  # One copy drew a tone that the guard can see.
    john, again, lj = (examples / f"{name}.opus" for name in ("john-1", "john-2", "lj-2"))
    same, other = (voxatom.compare(john, test, model="campplus").llr for test in (again, lj))
    assert same > other
    aliased = [(np.repeat(soundfile.read(path)[0][::3], 3), 16_000) for path in (john, again)]
    assert voxatom.compare(*aliased, model="campplus").decision == "inconclusive"

    run("enroll", "john", john, "--gallery", "voices.db", "--keep-audio")
    assert (
        "now uses campplus" in run("speakers", "rebuild", "--gallery", "voices.db", "--model", "campplus").out
    )
    assert voxatom.Gallery("voices.db", model="campplus").verify("john", again).llr == pytest.approx(
        same, abs=0.1
    )
    with serving("voices.db", model="campplus") as client:
        served = client.post("/verify", data={"name": "john"}, files={"audio": again.read_bytes()})
    assert served.json()["llr"] == pytest.approx(same, abs=0.1)

    monkeypatch.setenv("VOXATOM_MODEL", "campplus")
    listed = {
        entry["name"]: (bool(entry["path"]), entry["default"]) for entry in run("models", "--json").json
    }
    assert listed == {"built-in": (True, False), "campplus": (True, True), "resnet34": (False, False)}
    run("cache", "--clear")
    assert not list(Path("VOXATOM_CACHE").iterdir()) and "CAM++" in run("info").out
    assert len(mirror.requests) == 2


def test_files_need_no_connection(run, mirror, archive):
    Path("My net.onnx").write_bytes(tiny_network("feats").SerializeToString())
    few = ["--set=calibrate.copies=[{}]", "--set=audio.copies=[{}, {gate = 9}, {clip = 9}, {speed = 1.2}]"]
    pulled = run("pull", "--network", "My net.onnx", "--speech", archive, "--json", *QUICK, *few).json
    assert Path(pulled["path"]).name == "my-net.voxatom" and pulled["errors"]["As recorded"]["eer"] < 0.4
    assert not voxatom.load("my-net").provenance.credits and not mirror.requests


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["camplus"], 'Did you mean "campplus"'),
        (["--network", "models/campplus"], 'no file or folder "models/campplus"'),
        (["--network", "notes.txt"], "not valid ONNX"),
        (["built-in", "--network", "notes.txt"], "cannot name a pulled model"),
        (["--speech", "lost"], "lost"),
        (["--speech", "notes.tar.gz"], "not a whole .tar.gz"),
        (["--out", "notes.txt"], "would be lost"),
        (["--set", "neural.model=mine.onnx"], "with --network"),
        (["--set", "neural.enuogh=5"], "neural.enough"),
    ],
)
def test_a_slip_is_found_before_anything_is_downloaded(arguments, message, run, mirror):
    for name in ("notes.txt", "notes.tar.gz"):
        Path(name).write_text("Mine")
    assert message in run("pull", *arguments, exits=2).err
    assert not mirror.requests and Path("notes.txt").read_text() == "Mine"


def test_too_few_speakers_are_refused(run, tiny_dev):
    assert "has 12 such speakers" in run("pull", "--speech", tiny_dev, exits=2).err


def test_a_damaged_model_or_variable_does_not_hide_the_list(run, monkeypatch):
    Path("VOXATOM_HOME").mkdir()
    Path("VOXATOM_HOME/mine.voxatom").write_text("damaged")
    monkeypatch.setenv("VOXATOM_MODEL", "mien")
    listed = run("models")
    assert "VOXATOM_MODEL is mien" in listed.err and "is damaged" in listed.out and "resnet34" in listed.out


def test_the_archive_and_its_folder_give_the_same_labels(archive):
    packed, unpacked = (
        {(u.id, u.speaker, u.session, u.gender) for u in read_speech(path)}
        for path in (archive, archive.parent / "LibriSpeech/dev-clean")
    )
    assert packed == unpacked and {labels[3] for labels in packed} == {"f", "m"}


def test_a_truncated_or_foreign_archive_is_named(archive, tmp_path):
    (tmp_path / "cut.tar.gz").write_bytes(archive.read_bytes()[:200_000])
    with tarfile.open(tmp_path / "other.tar.gz", "w:gz") as file:
        file.addfile(tarfile.TarInfo("../a.wav"), io.BytesIO())
    for name, message in ("cut", "truncated|not a whole"), ("other", "not a part of LibriSpeech"):
        with pytest.raises(voxatom.VoxatomError, match=message):
            read_speech(tmp_path / f"{name}.tar.gz")


def test_clips_are_spread_over_speakers_and_sessions_and_held_out_of_the_test(archive):
    clips = Clips.of(read_speech(archive), skip_bad=False)
    sessions = Counter((clip.speaker, clip.session) for clip in clips.calibration)
    assert len(sessions) == 54 and max(sessions.values()) == 2
    assert not {clip.id for clip in clips.calibration} & {clip.id for clip in clips.test}


def test_voices_are_averaged_by_gender_and_missing_genders_are_reported(archive, monkeypatch, caplog):
    monkeypatch.setattr(speech, "_AVERAGED_CLIPS", 27)
    corpus = read_speech(archive)
    genders, everyone = {u.id: u.gender for u in corpus}, Clips.of(corpus, skip_bad=False).everyone()
    assert len({(u.speaker, genders[u.id]) for u in everyone}) == len({u.speaker for u in everyone}) == 2
    assert not caplog.text

    lacking = Corpus(tuple(replace(u, gender="") if u.speaker == "100" else u for u in corpus), "mine")
    assert len({u.speaker for u in Clips.of(lacking, skip_bad=False).everyone()}) == 1
    assert 'no gender for 1 of its speakers, such as "100"' in caplog.text
