"""The simulated recordings that the criteria are fitted to."""

from dataclasses import dataclass

import numpy as np

from recipes.diarization.channels import CONDITIONS, RATE, channel
from recipes.diarization.talks import (
    LIVELY,
    MEETING,
    ORDERLY,
    Speaker,
    alike,
    anyone,
    mixture,
    sessions,
    talk,
)
from voxatom import as_source
from voxatom.data.corpus import Utterance
from voxatom.diarization.windows import HOP
from voxatom.tasks.segmentation import Segmentation, read_pieces, segment

TWO_DAYS, LONG = "two days", "long "


@dataclass(frozen=True)
class Example:
    """A recording's speech and, for a talk, how many steps each speaker has in each window."""

    group: str
    speech: Segmentation
    shares: np.ndarray

    @property
    def windows(self):
        return self.speech.windows


def development():
    """Recordings of one speaker, mixtures of two, and talks."""
    rng = np.random.default_rng(0)
    days = [
        [Speaker.of(one, 40 if day else 120) for day, one in enumerate(own[:2])] for own in sessions("dev")
    ]
    # Every other actor's sentences are taken one emotion after another.
    actors = [
        Speaker.of(sorted(own[0], key=lambda u: u.id[-3:]) if place % 2 else own[0], 120)
        for place, own in enumerate(sessions("acted-dev"))
    ]
    readers = [own[0] for own in days]
    kinds = _singles(days, actors, rng), _mixtures(readers, actors, rng), talks(readers, actors, rng)
    return [segmented(kind, rng) for kind in kinds]


def segmented(recordings, rng):
    return [example for made in recordings if (example := _example(*made, rng))]


def _singles(days, actors, rng):
    """Every other one is pieced together from all over its session."""
    everyone = [*(("", one) for own in days for one in own * 4), *(("acted ", one) for one in actors * 8)]
    for condition in CONDITIONS:
        for place, (kind, speaker) in enumerate(anyone(everyone, len(everyone), rng)):
            seconds, pieces = np.exp(rng.uniform(np.log(4), np.log(35))), 1 + place % 2 * rng.integers(1, 4)
            samples = np.concatenate([speaker.stretch(seconds / pieces, rng) for _ in range(pieces)])
            yield kind, condition, samples, None
    for place, speaker in enumerate(([own[0] for own in days] + actors) * 3):
        yield LONG, CONDITIONS[place % len(CONDITIONS)], speaker.stretch(rng.uniform(40, 130), rng), None
    for own in (own for own in days if len(own) > 1):
        yield TWO_DAYS, "clean", np.concatenate([one.stretch(10, rng) for one in own]), None


def _mixtures(readers, actors, rng):
    for condition in CONDITIONS:
        for kind, everyone in [("", readers)] * 160 + [("acted ", actors)] * 80:
            seconds = rng.uniform(7, 26)
            turns, least = rng.integers(1, 2 + seconds // 7), max(0.15, 2.5 / seconds)
            yield kind, condition, mixture(*alike(everyone, 2, rng), rng, seconds, turns, least), None
        for everyone in [readers] * 24 + [actors] * 6:
            seconds, turns = rng.uniform(40, 130), rng.choice([1, 1, 2, 4])
            yield LONG, condition, mixture(*alike(everyone, 2, rng), rng, seconds, turns, 0.1), None


def talks(readers, actors, rng):
    scenes = (
        ("orderly ", "clean", ORDERLY, 100),
        ("lively ", "all", LIVELY, 100),
        ("meeting ", "room", MEETING, 80),
    )
    for kind, condition, style, seconds in (
        *scenes,
        *[("short meeting ", c, MEETING, 30) for c in ("room", "clean")],
    ):
        for place in range(28):
            cast = anyone(readers if place % 7 else actors, 1 + place % 4, rng)
            yield kind, condition, *talk(cast, seconds, style, rng)
    for place in range(15):
        style = MEETING if place % 2 else ORDERLY
        yield (
            "long talk ",
            CONDITIONS[place % 5],
            *talk(anyone(readers, 3 + place // 2, rng), 300, style, rng),
        )


def _example(kind, condition, samples, heard, rng):
    source = as_source(channel(condition, rng).apply(samples, RATE, rng), rate=RATE)
    if not (speech := segment(read_pieces(Utterance("", source)))):
        return None
    shares = np.full((len(speech.windows.points), 1), HOP)
    if heard is not None:
        spoken = heard[:, (100 * speech.times + 2).astype(int)].T > 0
        shares = np.add.reduceat(spoken, np.flatnonzero(np.diff(speech.owners, prepend=-1)), dtype=int)
    return Example(kind if kind == TWO_DAYS else kind + condition, speech, shares)
