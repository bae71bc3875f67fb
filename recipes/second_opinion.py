"""Measure the second opinion: `python -m recipes.second_opinion MODEL ... [--part dev]`.

With `--fit`, first fit its test of unusual voices again, as is needed whenever the built-in network changes.
"""

import argparse
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

import voxatom
from recipes.card.__main__ import THRESHOLD, TWO_SECONDS
from recipes.card.bench import Bench, Trials
from recipes.card.channels import ARTEFACTS, RATE, SHARED, SURROUNDINGS, UNFITTED, Channel, augmented
from voxatom.arrays import Floats, group_sums, unit
from voxatom.audio.decode import read
from voxatom.gallery.admission import JOINING_LLR
from voxatom.systems.values import ScorerInputs, take
from voxatom.tasks.second_opinion import SPEEDS_FILE, Heard, doubts, hear
from voxatom.tasks.voices import block_of

CHANNELS: dict[str, Channel] = {
    **{name: ARTEFACTS[name] for name in ARTEFACTS if not name.startswith(("AAC", "Bluetooth", "A 2 s"))},
    "Voices a fifth deeper": augmented(speed=0.8),
    **{name: UNFITTED[name] for name in UNFITTED if name.startswith(("Samples", "Crackle", "A rattling"))},
    "A telephone": SURROUNDINGS["a telephone"],
    "A living room": SURROUNDINGS["a living room"],
    "A hall": augmented(room=SHARED / "rooms/hall.flac"),
}
WAYS = "LLRs", "verdicts", "verdicts in a gallery of 0.1.0", "joining a name"


class Panel:
    """Several models and the network, which all hear the same recordings."""

    def __init__(self, models: Sequence[voxatom.Model]) -> None:
        self.models = models

    def extract(self, recordings: Sequence[Floats]) -> tuple[Heard, tuple[ScorerInputs, ...]]:
        audio = [(samples, RATE) for samples in recordings]
        return _heard(recordings), tuple(model.extract(audio) for model in self.models)

    def errors(self, trials: Trials, enrolments: tuple, tests: tuple) -> Floats:
        """The shares of impostors accepted and of true speakers missed, for each model and each of `WAYS`."""
        voices = group_sums(enrolments[0].voices[trials.enrolled], trials.owners)[trials.pairs.models]
        heard, outcomes = take(tests[0], trials.pairs.tests), []
        for model, enrolled, tested in zip(self.models, enrolments[1], tests[1], strict=True):
            scorer = model.output
            voiceprints = scorer.enrol(take(enrolled, trials.enrolled), trials.owners)
            llrs = scorer.score(voiceprints, tested, trials.pairs)
            ours, theirs = voiceprints.rows[trials.pairs.models], scorer.rows(tested)[trials.pairs.tests]
            confirmed, unsuspected = (
                ~np.any(list(doubts(scorer, ours, known, theirs, heard).values()), axis=0)
                for known in (voices, 0 * voices)
            )
            passed = llrs >= THRESHOLD
            outcomes += [passed, passed & confirmed, passed & unsuspected, (llrs >= JOINING_LLR) & confirmed]
        return np.array([(one[~trials.targets].mean(), 1 - one[trials.targets].mean()) for one in outcomes])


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
    def row(title: str, protocols: Sequence[Trials], enrolments: tuple, tests: tuple | None = None) -> None:
        worst = 100 * np.max(
            [panel.errors(one, enrolments, tests or enrolments) for one in protocols], axis=0
        )
        print("|", " | ".join([title, *(f"{a:.2f} / {m:.0f}" for a, m in worst)]), "|", flush=True)

    bench, acted = (Bench(SHARED / "speech" / name, panel, clips_each) for name in (part, f"acted-{part}"))
    alone_and_in_a_gallery = bench.clip_trials(), bench.clip_trials(per_session=True, known_targets=True)
    row("Nothing added", alone_and_in_a_gallery, clean := bench.clips())
    row("Nothing added, tests of 2 s", [bench.clip_trials(per_session=True)], clean, bench.clips(TWO_SECONDS))
    row("The same sentence and mood", [acted.protocol("same-words")], acted.heard())
    if part == "eval":
        home = Bench(SHARED / "speech/home-eval", panel)
        row("Home microphones", [home.protocol("open")], home.heard())
    for name, channel in CHANNELS.items():
        row(name, alone_and_in_a_gallery, bench.clips(channel))


def _heard(recordings: Sequence[Floats]) -> Heard:
    return hear(block_of([voxatom.as_source((samples, RATE)) for samples in recordings], None))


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
        print(f"Impostors accepted % / missed %. For each model: {'; '.join(WAYS)}.")
        report(Panel([voxatom.load(name) for name in arguments.models]), arguments.part, arguments.clips)


if __name__ == "__main__":
    main()
