"""Print the model card's tables: `python -m recipes.card [TABLE ...] [--model M | --peer] [--part dev]`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import voxatom
from recipes.card.bench import Bench, System, Trials
from recipes.card.channels import (
    ARTEFACTS,
    BLIND,
    SHARED,
    SURROUNDINGS,
    TELEPHONE,
    UNFITTED,
    Channel,
    augmented,
)
from voxatom.arrays import Floats, Mask
from voxatom.metrics.costs import Cost
from voxatom.systems.values import ScorerInputs, concatenate

THRESHOLD = Cost((0.01,)).threshold
TWO_SECONDS, SIX_SECONDS = augmented(seconds=2), augmented(seconds=6)
_FIGURES = "Impostors accepted %", "Missed %", "EER %", "minDCF", "actDCF", "Cllr"

Table = Iterator[tuple[str, ...]]


def accuracy(bench: Bench) -> Table:
    yield "Trials", *_FIGURES
    alone, known = bench.protocol("open"), bench.protocol("known", known_targets=True)
    yield _row(bench, "`open`", alone, bench.heard(), bench.heard())
    for who, gender in (("women", "f"), ("men", "m")):
        kept = np.array([utterance.gender == gender for utterance in bench.utterances])[alone.pairs.tests]
        yield _row(bench, f"`open`, {who}", alone.only(kept), bench.heard(), bench.heard())
    yield _row(bench, "`known`", known, bench.heard(), bench.heard())
    yield _row(bench, "Tests of 2 s", alone, bench.heard(), bench.heard(TWO_SECONDS))
    yield _row(bench, "One 6 s clip a side", alone.of_first_recordings(), *[bench.heard(SIX_SECONDS)] * 2)
    yield _row(bench, "Telephone tests", alone, bench.heard(), bench.heard(TELEPHONE))
    yield _row(bench, "Telephone on both sides", alone, *[bench.heard(TELEPHONE)] * 2)


def surroundings(bench: Bench) -> Table:
    yield (
        "Both sides have",
        *_FIGURES[:4],
        *(f"{how}: accepted % / missed %" for how in ("Minutes", "Gallery")),
    )
    alone, known = bench.protocol("open"), bench.protocol("known", known_targets=True)
    minutes = replace(known, pairs=replace(known.pairs, known_targets=False))
    for name, channel in SURROUNDINGS.items():
        heard = bench.heard(channel)
        cases = (minutes, heard), _one_in_eight(known, bench.heard(), heard, len(bench.utterances))
        long = [
            " / ".join(_errors(bench.system.score(t, enrolled, heard), t.targets)) for t, enrolled in cases
        ]
        yield *_row(bench, name[0].upper() + name[1:], alone, heard, heard)[:5], *long


def artefacts(bench: Bench, channels: dict[str, Channel] = ARTEFACTS) -> Table:
    yield (
        "Both sides have",
        "Accepted %: 2 s",
        "15 s",
        "45 s enrolled",
        "Gallery",
        "Missed %: 15 s",
        "EER %: 15 s",
    )
    pairs, long, clean = bench.clip_trials(), bench.clip_trials(per_session=True), bench.clips()
    gallery = bench.clip_trials(per_session=True, known_targets=True)
    for name, channel in {"Nothing added": lambda samples, _: samples, **channels}.items():
        short, heard = bench.clips(TWO_SECONDS, channel), bench.clips(channel)
        some = _one_in_eight(gallery, clean, heard, len(pairs.enrolled))
        cases = (
            (pairs, short, short),
            (pairs, heard, heard),
            (long, heard, heard),
            (gallery, heard, heard),
            (*some, heard),
        )
        rows = [_row(bench, name, *case) for case in cases]
        yield name, *(row[1] for row in rows[:3]), max(rows[3][1], rows[4][1], key=float), *rows[1][2:4]


def unfitted(bench: Bench) -> Table:
    return artefacts(bench, UNFITTED)


def blind(bench: Bench) -> Table:
    return artefacts(bench, BLIND)


def acted(bench: Bench) -> Table:
    return _protocols(
        Bench(bench.folder.with_name(f"acted-{bench.folder.name}"), bench.system), "same-words", "same-mood"
    )


def home(bench: Bench) -> Table:
    return _protocols(Bench(bench.folder.with_name("home-eval"), bench.system), "open", "same-words")


def _protocols(bench: Bench, *names: str) -> Table:
    yield "Trials", *_FIGURES
    for name in names:
        yield _row(
            bench, f"{bench.folder.name}, `{name}`", bench.protocol(name), bench.heard(), bench.heard()
        )


def _one_in_eight(
    trials: Trials, clean: ScorerInputs, heard: ScorerInputs, size: int
) -> tuple[Trials, ScorerInputs]:
    """The claims on the one model in eight that is enrolled through the channel, which its rivals lack."""
    enrolled = trials.enrolled + size * (trials.owners % 8 == 0)
    return replace(trials, enrolled=enrolled).only(trials.pairs.models % 8 == 0), concatenate([clean, heard])


def _row(
    bench: Bench, title: str, trials: Trials, enrolled: ScorerInputs, tests: ScorerInputs
) -> tuple[str, ...]:
    llrs = bench.system.score(trials, enrolled, tests)
    found = voxatom.evaluate(llrs, key=trials.targets)
    costs = (f"{cost:.3f}" for cost in (found.min_dcf, found.act_dcf, found.cllr))
    return title, *_errors(llrs, trials.targets), f"{100 * found.eer:.1f}", *costs


def _errors(llrs: Floats, targets: Mask) -> tuple[str, str]:
    accepted = llrs >= THRESHOLD
    return f"{100 * accepted[~targets].mean():.2f}", f"{100 * (~accepted[targets]).mean():.0f}"


TABLES = {
    table.__name__: table for table in (accuracy, surroundings, artefacts, unfitted, acted, blind, home)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    parser.add_argument("--part", default="eval")
    parser.add_argument("--model")
    parser.add_argument("--clips", type=int, default=3, help="of 15 s from each session, for the artefacts")
    parser.add_argument(
        "--peer", action="store_true", help="run Resemblyzer, of which only EER and minDCF count"
    )
    arguments = parser.parse_args()
    if arguments.peer:
        from recipes.card.peer import Resemblyzer
    system = Resemblyzer() if arguments.peer else System(voxatom.load(arguments.model))
    bench = Bench(SHARED / "speech" / arguments.part, system, arguments.clips)
    for name in arguments.tables:
        for place, row in enumerate(TABLES[name](bench)):
            print("|", " | ".join(row), "|" + ("" if place else "\n" + "|---" * len(row) + "|"), flush=True)
        print()


if __name__ == "__main__":
    main()
