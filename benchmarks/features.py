"""MFCC with two deltas, of real speech at 8 kHz."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from benchmarks import kaldi_files as kaldi
from benchmarks import speech
from benchmarks.harness import Timing, beside, check_close, peer_module, row
from voxatom.audio.decode import read
from voxatom.audio.source import Source

RECORDINGS = 200


@row("MFCC with deltas, from WAV", peer="Kaldi", goal=2.5)
def beside_kaldi() -> Timing:
    """Both read the files. Kaldi's time to start its two programs is taken off."""
    options = f"--sample-frequency={speech.RATE}", "--dither=0", "--use-energy=false"
    with TemporaryDirectory() as name:
        paths = [Path(name, f"{number}.wav") for number in range(RECORDINGS)]
        for path, samples in zip(paths, speech.recordings(), strict=False):
            soundfile.write(path, samples.astype(np.int16), speech.RATE)

        def theirs(count: int = RECORDINGS) -> None:
            Path(name, "wav.scp").write_text("".join(f"u {path}\n" for path in paths[:count]))
            kaldi.run("compute-mfcc-feats", *options, f"scp:{name}/wav.scp", f"ark:{name}/mfcc")
            kaldi.run("add-deltas", f"ark:{name}/mfcc", f"ark:{name}/deltas")

        def ours() -> list[np.ndarray]:
            return [speech.mfcc(read(Source(path), speech.RATE)) for path in paths]

        timing = beside(ours, theirs, overhead=lambda: theirs(1))
        on_its_scale = speech.mfcc(read(Source(paths[0]), speech.RATE) * 32768)
        check_close(on_its_scale, kaldi.read_array(Path(name, "deltas").read_bytes(), 4)[0], 1e-4)
    return timing


@row("MFCC with deltas, from memory", peer="librosa", goal=2.5)
def beside_librosa() -> Timing:
    """The two differ in pre-emphasis and scale, so they agree if each cepstrum rises and falls alike."""
    feature, recordings = peer_module("librosa.feature"), speech.recordings()[:RECORDINGS]
    framing = {"n_fft": 256, "win_length": 200, "hop_length": 80, "center": False}
    bands = {"n_mels": speech.BANDS, "fmin": 20, "htk": True}

    def theirs(samples: np.ndarray) -> np.ndarray:
        plain = feature.mfcc(y=samples, sr=speech.RATE, n_mfcc=speech.CEPSTRA, **framing, **bands)
        return np.vstack([plain, *(feature.delta(plain, width=5, order=order) for order in (1, 2))])

    expected = theirs(np.pad(recordings[0], 28))[: speech.CEPSTRA]  # its window is centred in 256 samples
    for one, other in zip(speech.mfcc(recordings[0]).T, expected, strict=False):
        assert np.corrcoef(one, other)[0, 1] > 0.9
    return beside(lambda: list(map(speech.mfcc, recordings)), lambda: list(map(theirs, recordings)))
