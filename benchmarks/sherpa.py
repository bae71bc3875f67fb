"""A pulled model beside sherpa-onnx with the same network: `python -m benchmarks.sherpa NETWORK MODEL`.

Each speaker is enrolled with 30 s of one session. WAV files from the other sessions are then verified and
identified by turns, with both toolkits loaded already.
"""

import argparse
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import sherpa_onnx
import soundfile

import voxatom
from benchmarks.harness import SHARED, seconds
from voxatom.arrays import unit
from voxatom.audio.decode import read
from voxatom.systems.stage import Pairs

RATE, ENROLMENT, LENGTHS = 16000, 30, (5, 15, 30, 60)


class Clip(NamedTuple):
    path: Path
    speaker: str
    gender: str
    seconds: int


class Sherpa:
    def __init__(self, network: str) -> None:
        settings = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=network, num_threads=1)
        self.extractor = sherpa_onnx.SpeakerEmbeddingExtractor(settings)
        self.speakers = sherpa_onnx.SpeakerEmbeddingManager(self.extractor.dim)
        self.heard: dict[Path, list[float]] = {}

    def embed(self, path: Path) -> list[float]:
        stream = self.extractor.create_stream()
        stream.accept_waveform(RATE, soundfile.read(path, dtype="float32")[0])
        stream.input_finished()
        self.heard[path] = self.extractor.compute(stream)
        return self.heard[path]

    def verify(self, name: str, path: Path) -> bool:
        return self.speakers.verify(name, self.embed(path), 0.5)

    def identify(self, path: Path) -> str:
        return self.speakers.search(self.embed(path), 0.5)


def write_clips(corpus: Path, folder: Path) -> tuple[list[Clip], list[Clip]]:
    """Enrolments and tests. A session gives one test of each length, as far as it lasts."""
    enrolments: dict[str, Clip] = {}
    tests: list[Clip] = []
    for (speaker, session, gender), group in groupby(
        voxatom.read_corpus(corpus), lambda u: (u.speaker, u.session, u.gender)
    ):
        utterances, samples = iter(group), np.empty(0, np.float32)
        for length in LENGTHS if speaker in enrolments else [ENROLMENT]:
            while len(samples) < length * RATE and (utterance := next(utterances, None)):
                samples = np.concatenate([samples, read(utterance.audio, RATE)])
            if len(samples) >= length * RATE:
                clip = Clip(folder / f"{speaker}-{session}-{length}.wav", speaker, gender, length)
                soundfile.write(clip.path, samples[: length * RATE], RATE)
                samples = samples[length * RATE :]
                if enrolments.setdefault(speaker, clip) is not clip:
                    tests.append(clip)
    return list(enrolments.values()), tests


def print_times(gallery: voxatom.Gallery, sherpa: Sherpa, tests: list[Clip]) -> None:
    spent = []
    for place, clip in enumerate([tests[0], *tests]):
        verifying = place // len(LENGTHS) % 2
        calls = (
            partial(side.verify, clip.speaker) if verifying else side.identify for side in (gallery, sherpa)
        )
        spent.append([seconds(partial(call, clip.path), repeats=1) for call in calls])
    times, lengths = 1000 * np.array(spent[1:]), np.array([clip.seconds for clip in tests])
    print("| Audio | Calls | voxatom (ms) | sherpa-onnx (ms) | Ratio |\n|---|---|---|---|---|")
    for name, chosen in {**{f"{n} s": lengths == n for n in LENGTHS}, "All": lengths > 0}.items():
        ours, theirs = times[chosen].mean(axis=0)
        print(f"| {name} | {chosen.sum()} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.2f} |", flush=True)


def print_errors(model: voxatom.Model, sherpa: Sherpa, enrolments: list[Clip], tests: list[Clip]) -> None:
    """Every test against every speaker of its gender, with each trial scored alone."""
    pairs = Pairs.every(len(enrolments), len(tests))
    pairs = pairs[np.array([one.gender == test.gender for one in enrolments for test in tests])]
    key = [enrolments[m].speaker == tests[t].speaker for m, t in zip(pairs.models, pairs.tests, strict=True)]
    sides = [[clip.path for clip in clips] for clips in (enrolments, tests)]
    voiceprints = model.output.enrol(model.extract(sides[0]), np.arange(len(enrolments)))
    enrolled, tested = (unit(np.array([sherpa.heard[path] for path in paths])) for paths in sides)
    for name, scores in {
        "voxatom": model.output.score(voiceprints, model.extract(sides[1]), pairs),
        "sherpa-onnx": np.vecdot(enrolled[pairs.models], tested[pairs.tests]),
    }.items():
        found = voxatom.evaluate(scores, key=np.array(key))
        print(f"{name}: EER {found.eer:.1%}, minDCF {found.min_dcf:.3f}, {sum(key)} of {len(key):,} true")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", help="an ONNX file with sherpa-onnx's metadata")
    parser.add_argument("model", help="the name or file of the model that was pulled from it")
    parser.add_argument("--corpus", type=Path, default=SHARED / "speech/eval")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        enrolments, tests = write_clips(arguments.corpus, Path(folder))
        gallery, sherpa = (
            voxatom.Gallery(Path(folder, "voices.db"), model=arguments.model),
            Sherpa(arguments.network),
        )
        for clip in enrolments:
            gallery.enroll(clip.speaker, clip.path, force=True)
            sherpa.speakers.add(clip.speaker, sherpa.embed(clip.path))
        print_times(gallery, sherpa, tests)
        print_errors(gallery.model, sherpa, enrolments, tests)


if __name__ == "__main__":
    main()
