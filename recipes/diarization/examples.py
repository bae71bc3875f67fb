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
from voxatom.tasks.segmentation import Segmentation, segment

TWO_DAYS = "two days"


@dataclass(frozen=True)
class Example:
    """A recording's speech and, for a talk, how many steps each speaker has in each window."""

    group: str
    speech: Segmentation
    shares: np.ndarray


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
    everyone = [*(("", one) for own in days for one in own * 2), *(("acted ", one) for one in actors * 2)]
    for condition in CONDITIONS:
        for kind, speaker in everyone:
            yield kind, condition, speaker.stretch(np.exp(rng.uniform(np.log(3), np.log(35))), rng), None
    for place, speaker in enumerate([own[0] for own in days] + actors[::2]):
        yield "long ", CONDITIONS[place % len(CONDITIONS)], speaker.frames.ravel(), None
    for own in (own for own in days if len(own) > 1):
        yield TWO_DAYS, "clean", np.concatenate([one.stretch(10, rng) for one in own]), None


def _mixtures(readers, actors, rng):
    for condition in CONDITIONS:
        for kind, everyone in [("", readers)] * 60 + [("acted ", actors)] * 15:
            yield kind, condition, mixture(*alike(everyone, 2, rng), rng), None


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
        for place in range(20):
            cast = anyone(readers if place % 7 else actors, 1 + place % 4, rng)
            yield kind, condition, *talk(cast, seconds, style, rng)


def _example(kind, condition, samples, heard, rng):
    source = as_source(channel(condition, rng).apply(samples, RATE, rng), rate=RATE)
    if not (speech := segment(Utterance("", source))):
        return None
    shares = np.full((len(speech.embeddings), 1), HOP)
    if heard is not None:
        spoken = heard[:, (100 * speech.times + 2).astype(int)].T > 0
        shares = np.add.reduceat(spoken, np.flatnonzero(np.diff(speech.windows, prepend=-1)), dtype=int)
    return Example(kind if kind == TWO_DAYS else kind + condition, speech, shares)
