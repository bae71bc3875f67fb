"""Measure diarization and the check for a second voice: `python -m recipes.diarization.measure [WHAT...]`.

talks      DER on talks that are simulated from `eval`
meetings   DER on the AMI excerpts
mixtures   how many simulated recordings of two speakers are caught
singles    how many recordings of one speaker are flagged
music      the seconds of turns that are found in music
cost       the CPU time that the check adds to `compare`
long       the CPU time and the memory of three hours with 20 speakers

With no word, it measures all. `--model` and `--senko` add rows to the first two.
"""

import argparse
import resource
import tempfile
import time
from collections import Counter, defaultdict
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile

import voxatom
from benchmarks.harness import VOXATOM, footprint
from recipes.diarization.channels import CONDITIONS, RATE, SHARED, UNSEEN_MUSIC, channel
from recipes.diarization.talks import (
    LIVELY,
    MEETING,
    ORDERLY,
    Speaker,
    alike,
    anyone,
    mixture,
    reference,
    sessions,
    speakers,
    talk,
)
from voxatom.data.rttm import read_rttm
from voxatom.metrics.diarization import DiarizationErrors, diarization_errors
from voxatom.tasks.segmentation import built_in_network
from voxatom.tasks.voices import extract_checked

COLLAR = 0.25


@cache
def everyone(part):
    return speakers(part, 100)


def ours(samples, model=None):
    return [(t.start, t.end, str(t.voice)) for t in voxatom.diarize(samples, rate=RATE, model=model).turns]


def senko():
    """With its defaults for a CPU, on one thread."""
    import torch
    from senko import Diarizer

    diarizer = Diarizer(device="cpu", warmup=False)

    def find(samples):
        torch.set_num_threads(1)
        found = diarizer.diarize_samples(samples.clip(-1, 1), RATE) or {"merged_segments": []}
        return [(turn["start"], turn["end"], turn["speaker"]) for turn in found["merged_segments"]]

    diarizer.logical_cores = 1
    return find


def report(title, recordings, options):
    recordings = list(recordings)
    for system, find in options.systems.items():
        errors, right, spent = DiarizationErrors(), 0, 0.0
        for samples, turns in recordings:
            started = time.process_time()
            found = find(samples)
            spent += time.process_time() - started
            errors += diarization_errors(found, turns, collar=COLLAR)
            right += len({turn[2] for turn in found}) == len({turn[2] for turn in turns})
        parts = (
            f"{n} {errors.share(getattr(errors, n)):.1%}" for n in ("missed", "false_alarm", "confusion")
        )
        print(
            f"{title}, {system}: DER {errors.der:.1%} ({', '.join(parts)}),",
            f"count right in {right} of {len(recordings)},",
            f"{sum(len(samples) for samples, _ in recordings) / RATE / spent:.0f} times real time",
            flush=True,
        )


def talks(rng, options):
    def recordings(condition, style, rng):
        for place in range(options.talks):
            samples, heard = talk(anyone(everyone("eval"), 1 + place % 4, rng), 120, style, rng)
            yield channel(condition, rng, held_out=True).apply(samples, RATE, rng), reference(heard)

    scenes = {
        "Clean": ("clean", ORDERLY),
        "Room, noise and line": ("all", LIVELY),
        "Like meetings": ("room", MEETING),
    }
    for (title, scene), own in zip(scenes.items(), rng.spawn(len(scenes)), strict=True):
        report(title, recordings(*scene, own), options)


def meetings(_, options):
    files = sorted((SHARED / "speech/meetings").glob("*.opus"))
    recordings = (
        (soundfile.read(p, dtype="float32")[0], read_rttm(p.with_suffix(".rttm"))[p.stem]) for p in files
    )
    report("Meetings", recordings, options)


def is_flagged(samples, condition, rng):
    source = voxatom.as_source(channel(condition, rng, held_out=True).apply(samples, RATE, rng), rate=RATE)
    return extract_checked(built_in_network(), [source])[1] is not None


def mixtures(rng, _):
    def brief(first, second, rng):
        return np.insert(first.stretch(17, rng), 8 * RATE, second.stretch(3, rng))

    kinds = (
        ("readers", "eval", mixture, 100),
        ("actors", "acted-eval", mixture, 25),
        ("3 s", "eval", brief, 25),
    )
    for title, part, make, count in kinds:
        caught = {
            condition: sum(
                is_flagged(make(*alike(everyone(part), 2, rng), rng), condition, rng) for _ in range(count)
            )
            for condition in CONDITIONS
        }
        print(f"Two voices, {title}, caught of {count}: {caught}", flush=True)


def singles(rng, _):
    """Stretches of each speaker's longest session, in every condition, and up to 10 minutes of some."""
    for part, repeats in ("eval", 2), ("home-eval", 1), ("acted-eval", 3):
        flags = defaultdict(Counter)
        for speaker in everyone(part) * repeats:
            for condition in CONDITIONS:
                samples = speaker.stretch(np.exp(rng.uniform(np.log(3), np.log(30))), rng)
                flags[condition][is_flagged(samples, condition, rng)] += 1
        for own in list(sessions(part))[::3]:
            flags["whole sessions"][is_flagged(Speaker.of(own[0], 600).frames.ravel(), "clean", rng)] += 1
        flags["in all"] = sum(flags.values(), Counter())
        print(
            f"One voice, {part}, flagged:",
            ", ".join(f"{n} {c[True]} of {c.total()}" for n, c in flags.items()),
        )


def music(*_):
    for path in sorted((SHARED / "noise/music").glob("*.opus")):
        seconds = sum(voice.seconds for voice in voxatom.diarize(path).voices)
        print(f"Music, {path.stem}{' (unseen)' * (path.stem in UNSEEN_MUSIC)}: {seconds:.1f} s of turns")


def cost(rng, options):
    """The mean over many pairs of clips, so that it counts those that the screen has diarized."""
    clips = [u.audio for u in anyone(list(voxatom.read_corpus(SHARED / "speech/eval")), 120, rng)]
    for name in None, *options.stored:
        compare, spent = partial(voxatom.compare, model=voxatom.load(name)), Counter()
        compare(*[SHARED / "cases/voices/two-women.opus"] * 2)
        for pair in zip(clips[::2], clips[1::2], strict=True):
            for voice in None, "all":
                started = time.process_time()
                compare(*(voxatom.as_source(clip, voice=voice) for clip in pair))
                spent[voice] += (time.process_time() - started) / (len(clips) / 2)
        print(f"compare, {name or 'built-in'}: {spent['all']:.4f} s, {spent[None]:.4f} s with the check")


def long(rng, _):
    cast, turns = everyone("eval")[::2], []
    with tempfile.TemporaryDirectory() as folder:
        with soundfile.SoundFile(path := Path(folder, "long.wav"), "w", RATE, 1) as file:
            for _ in range(18):
                samples, heard = talk(cast, 600, ORDERLY, rng)
                turns += [
                    (file.frames / RATE + a, file.frames / RATE + b, who) for a, b, who in reference(heard)
                ]
                file.write(samples)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        _, megabytes = footprint(*VOXATOM, "diarize", path, "--out", path.with_suffix(".rttm"))
        spent = np.subtract(resource.getrusage(resource.RUSAGE_CHILDREN)[:2], before[:2]).sum()
        found = read_rttm(path.with_suffix(".rttm"))["long"]
    der, count = diarization_errors(found, turns, collar=COLLAR).der, len({turn[2] for turn in found})
    print(f"Three hours: {spent:.0f} s, {megabytes} MB at most, {count} voices, DER {der:.1%}")


def main():
    measures = {one.__name__: one for one in (talks, meetings, mixtures, singles, music, cost, long)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", nargs="*", default=list(measures))
    parser.add_argument("--model", help="also diarize with this model as the judge")
    parser.add_argument(
        "--senko", action="store_true", help="also diarize with senko, which must be installed"
    )
    parser.add_argument("--talks", type=int, default=20, help="how many talks of each kind")
    parser.add_argument("--stored", nargs="+", default=(), help="other models to measure the cost with")
    options = parser.parse_args()
    options.systems = {"built-in": ours}
    if options.model:
        options.systems[options.model] = partial(ours, model=voxatom.load(options.model))
    if options.senko:
        options.systems["senko"] = senko()
    for find in options.systems.values():  # so that no row pays for loading
        find(soundfile.read(SHARED / "cases/voices/two-women.opus", dtype="float32")[0])
    for what in options.what:
        measures[what](np.random.default_rng(0), options)


if __name__ == "__main__":
    main()
