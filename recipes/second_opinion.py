"""Measure the second opinion: `python -m recipes.second_opinion MODEL ... [--part dev]`.

With `--fit`, first fit its test of unusual voices again, as is needed whenever the built-in network changes.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

import voxatom
from recipes.card.__main__ import THRESHOLD, TWO_SECONDS
from recipes.card.bench import Bench, Trials
from recipes.card.channels import ARTEFACTS, RATE, SHARED, SURROUNDINGS, Channel, augmented, six_bits
from voxatom.arrays import Floats, Mask, group_sums, unit
from voxatom.audio.decode import read
from voxatom.systems.values import ScorerInputs, take
from voxatom.tasks.second_opinion import SPEEDS_FILE, Heard, doubts, hear
from voxatom.tasks.voices import block_of

CHANNELS: dict[str, Channel] = {
    **{name: ARTEFACTS[name] for name in ARTEFACTS if not name.startswith(("AAC", "Bluetooth", "A 2 s"))},
    "Voices a fifth deeper": augmented(speed=0.8),
    "Samples of 6 bits": six_bits,
    "A telephone": SURROUNDINGS["a telephone"],
    "A living room": SURROUNDINGS["a living room"],
}


class Panel:
    """Several models and the network, which all hear the same recordings."""

    def __init__(self, models: Sequence[voxatom.Model]) -> None:
        self.models = models

    def extract(self, recordings: Sequence[Floats]) -> tuple[Heard, tuple[ScorerInputs, ...]]:
        audio = [(samples, RATE) for samples in recordings]
        return _heard(recordings), tuple(model.extract(audio) for model in self.models)

    def cells(self, trials: Trials, enrolments: tuple, tests: tuple) -> list[str]:
        """For each model: by its LLR, by its verdict, and by its verdict without the enrolment's vector."""
        voices = group_sums(enrolments[0].voices[trials.enrolled], trials.owners)[trials.pairs.models]
        heard, cells = take(tests[0], trials.pairs.tests), []
        for model, enrolled, tested in zip(self.models, enrolments[1], tests[1], strict=True):
            voiceprints = model.output.enrol(take(enrolled, trials.enrolled), trials.owners)
            passed = model.output.score(voiceprints, tested, trials.pairs) >= THRESHOLD
            ours, theirs = (
                voiceprints.rows[trials.pairs.models],
                model.output.rows(tested)[trials.pairs.tests],
            )
            doubted = (
                doubts(ours, known, theirs, heard, THRESHOLD).values() for known in (voices, 0 * voices)
            )
            outcomes = [passed, *(passed & ~np.any(list(reasons), axis=0) for reasons in doubted)]
            cells += [_errors(accepted, trials.targets) for accepted in outcomes]
        return cells


def fit_speeds() -> None:
    """Tell one recording of each training speaker from itself at two other speeds."""
    utterances = {one.speaker: one for one in voxatom.read_corpus(SHARED / "speech/train")}.values()
    clips, rng = [read(one.audio, RATE)[: 6 * RATE] for one in utterances], np.random.default_rng(0)
    channels = [augmented(speed=speed) for speed in (1, 0.8, 1.25)]
    voices = np.vstack([_heard([channel(clip, rng) for clip in clips]).voices for channel in channels])
    kinds = np.repeat(range(len(channels)), len(clips))
    fit = LogisticRegression(max_iter=500).fit(unit(voices), kinds, np.full(len(kinds), 10))
    np.save(SPEEDS_FILE, np.column_stack([fit.coef_, fit.intercept_]).astype(np.float32))


def report(panel: Panel, part: str, clips_each: int) -> None:
    def row(title: str, trials: Trials, enrolments: tuple, tests: tuple | None = None) -> None:
        print(
            "|", " | ".join([title, *panel.cells(trials, enrolments, tests or enrolments)]), "|", flush=True
        )

    bench, acted = (Bench(SHARED / "speech" / name, panel, clips_each) for name in (part, f"acted-{part}"))
    pairs, long = bench.clip_trials(), bench.clip_trials(per_session=True)
    clean, short = bench.clips(), bench.clips(augmented(seconds=4))
    row("Nothing added", pairs, clean)
    row("Nothing added, tests of 2 s", long, clean, bench.clips(TWO_SECONDS))
    row("Nothing added, 4 s a side", pairs, short)
    row("The same sentence and mood", acted.protocol("same-words"), acted.heard())
    for name, channel in CHANNELS.items():
        row(name, pairs, heard := bench.clips(channel))
        row(f"{name}, in a gallery", replace(long, pairs=replace(long.pairs, known_targets=True)), heard)


def _heard(recordings: Sequence[Floats]) -> Heard:
    return hear(block_of([voxatom.as_source((samples, RATE)) for samples in recordings], None))


def _errors(accepted: Mask, targets: Mask) -> str:
    return f"{100 * accepted[~targets].mean():.2f} / {100 * (~accepted[targets]).mean():.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--part", default="eval")
    parser.add_argument("--clips", type=int, default=2, help="of 15 s from each session")
    arguments = parser.parse_args()
    if arguments.fit:
        fit_speeds()
    if arguments.models:
        print(
            "Impostors accepted % / missed %. For each model: LLRs, verdicts, and verdicts in an old gallery."
        )
        report(Panel([voxatom.load(name) for name in arguments.models]), arguments.part, arguments.clips)


if __name__ == "__main__":
    main()
