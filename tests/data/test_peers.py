"""Real peers: Kaldi's programs on PATH, and Lhotse in this Python or the one in VOXATOM_LHOTSE_PYTHON."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.audio.encoding import babble, by_sndfile
from voxatom.audio.decode import read
from voxatom.audio.source import Source
from voxatom.data.archives.loading import load
from voxatom.data.archives.writing import write_archive
from voxatom.data.corpus import read_corpus
from voxatom.data.scores import read_scores
from voxatom.data.trials import read_trials


@pytest.fixture
def kaldi(tmp_path, monkeypatch):
    if not shutil.which("copy-feats"):
        pytest.skip("Kaldi's programs are not on PATH")
    monkeypatch.chdir(tmp_path)
    return lambda command: subprocess.run(command.split(), check=True, capture_output=True)


def arrays_of(path):
    return {utterance.id: load(utterance.stored) for utterance in read_corpus(path)}


def written(path, rng, *shapes):
    arrays = {f"u{number}": rng.standard_normal(shape, np.float32) for number, shape in enumerate(shapes)}
    write_archive(path, [({"utterance": name}, array) for name, array in arrays.items()])
    return arrays


def assert_alike(found, expected, tolerance=1e-5):
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=tolerance, strict=True)


@pytest.mark.parametrize(("program", "shape"), [("copy-feats", (40, 5)), ("copy-vector", (7,))])
@pytest.mark.parametrize("mode", ["b", "t"])
def test_kaldi_reads_ours_and_we_read_its(program, shape, mode, kaldi, rng):
    arrays = written("ours.ark", rng, shape, shape)
    for source in ("ark:ours.ark", "scp:ours.scp"):
        kaldi(f"{program} {source} ark,scp,{mode}:its.ark,its.scp")
        assert_alike(arrays_of("its.ark"), arrays)
        assert_alike(arrays_of("its.scp"), arrays)


@pytest.mark.parametrize("method", [1, 2, 3, 5])
def test_compressed_matrices_expand_as_kaldi_expands_them(method, kaldi, rng):
    arrays = written("ours.ark", rng, (200, 13), (3, 13))
    kaldi(
        f"copy-feats --compress=true --compression-method={method} ark:ours.ark ark,scp:small.ark,small.scp"
    )
    kaldi("copy-feats ark:small.ark ark:expanded.ark")
    assert_alike(arrays_of("small.scp"), arrays_of("expanded.ark"))
    assert_alike(arrays_of("small.ark"), arrays, 0.05)


def test_kaldis_doubles(kaldi, rng):
    frames = written("ours.ark", rng, (40, 5))["u0"]
    kaldi("compute-cmvn-stats ark:ours.ark ark:sums.ark")
    np.testing.assert_allclose(arrays_of("sums.ark")["u0"][0], [*frames.sum(0), 40], atol=1e-4)


def test_htk_both_ways(kaldi, rng, tmp_path):
    arrays = written("ours.htk", rng, (40, 5))
    (tmp_path / "list").write_text("u0 ours.htk/u0.htk\n")
    kaldi("copy-feats --htk-in scp:list ark:its.ark")
    assert_alike(arrays_of("its.ark"), arrays)
    (tmp_path / "its.htk").mkdir()
    kaldi("copy-feats-to-htk --output-dir=its.htk --output-ext=htk ark:its.ark")
    assert_alike(arrays_of("its.htk"), arrays)


def test_segments_are_the_samples_that_kaldi_extracts(kaldi, tmp_path):
    (tmp_path / "call.wav").write_bytes(by_sndfile(np.stack([babble(0), babble(1)], 1)))
    (tmp_path / "wav.scp").write_text("r call.wav\n")
    (tmp_path / "segments").write_text("a r 0.25 1.5 0\nb r 1 -1 1\nc r 1.5 2.3 1\n")
    (tmp_path / "out").write_text("a a.wav\nb b.wav\nc c.wav\n")
    kaldi("extract-segments scp:wav.scp segments scp:out")
    for one in read_corpus(tmp_path):
        np.testing.assert_array_equal(read(one.audio, 16000), read(Source(tmp_path / f"{one.id}.wav"), 16000))


def test_kaldis_scores(kaldi, rng, tmp_path):
    vectors = written("v.ark", rng, 7, 7)
    (tmp_path / "trials").write_text("u0 u1\n")
    kaldi("ivector-compute-dot-products trials ark:v.ark ark:v.ark scores")
    scores = read_scores("scores")
    assert scores.trials.pair(0) == read_trials("trials").pair(0)
    assert scores.values[0] == pytest.approx(vectors["u0"] @ vectors["u1"], abs=1e-4)


LHOTSE = """
import numpy, pathlib
from lhotse import Recording, RecordingSet, SupervisionSegment, SupervisionSet
call = Recording.from_file("call.wav")
spoken = SupervisionSegment("u", call.id, start=0.25, duration=1.5, channel=1, speaker="s", gender="F")
for name, recording in ("plain", call), ("fast", call.perturb_speed(1.1, affix_id=False)):
    RecordingSet.from_recordings([recording]).to_file(f"recordings_{name}.jsonl.gz")
    SupervisionSet.from_segments([spoken]).to_file(f"supervisions_{name}.jsonl.gz")
numpy.save("samples", call.load_audio(channels=1, offset=0.25, duration=1.5)[0])
"""


def test_manifests_that_lhotse_writes(tmp_path):
    python = os.environ.get("VOXATOM_LHOTSE_PYTHON") or (pytest.importorskip("lhotse") and sys.executable)
    (tmp_path / "call.wav").write_bytes(by_sndfile(np.stack([babble(0), babble(1)], 1)))
    subprocess.run([python, "-c", LHOTSE], cwd=tmp_path, check=True)
    (one,) = read_corpus(tmp_path / "recordings_plain.jsonl.gz")
    assert (one.id, one.speaker, one.gender) == ("u", "s", "f")
    np.testing.assert_array_equal(read(one.audio, 16000), np.load(tmp_path / "samples.npy"))
    with pytest.raises(ValueError, match="has transforms"):
        read_corpus(tmp_path / "recordings_fast.jsonl.gz")
