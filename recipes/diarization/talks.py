"""Talks that are simulated from recordings of one speaker each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from recipes.diarization.channels import RATE, SHARED, other_sound
from voxatom import read_corpus
from voxatom.audio.augment import noises
from voxatom.audio.decode import read
from voxatom.features.energy import widened

FRAME = RATE // 100
LEVEL = 0.04
_FADE = np.linspace(0, 1, FRAME, dtype=np.float32)


@dataclass(frozen=True)
class Speaker:
    """One session's audio in rows of 10 ms, at a level that every speaker has.

    Attributes:
        kind: The corpus and the gender.
        spoken: The rows within 25 dB of the mean power, or in a pause of under 0.5 s.
    """

    kind: tuple[str, str]
    frames: np.ndarray
    spoken: np.ndarray

    @classmethod
    def of(cls, utterances, seconds):
        pieces = []
        for utterance in utterances:
            pieces.append(read(utterance.audio, RATE))
            if sum(map(len, pieces)) >= seconds * RATE:
                break
        samples = np.concatenate(pieces)[: seconds * RATE]
        frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
        frames = frames * np.float32(LEVEL / np.sqrt(noises.active_power(samples, RATE)))
        power = np.square(frames).mean(axis=1)
        loud = power > max(0.003 * power.mean(), 4 * np.quantile(power, 0.05))
        return cls(_kind(utterances[0]), frames, ~widened(~widened(np.pad(loud, 50), 25), 25)[50:-50])

    def stretch(self, seconds, rng):
        """The samples of a random stretch, or all."""
        length = int(100 * seconds)
        return self.frames[rng.integers(max(len(self.frames) - length, 0) + 1) :][:length].ravel()


@dataclass(frozen=True)
class Style:
    """How people talk.

    Attributes:
        turns, pauses: The least and most seconds of each.
        overlap: The share of turns that start before the last has ended.
        asides: The share of turns during which another speaker says something short.
        levels: The deviation of the speakers' levels, in decibels.
        lulls: The share of turns that some seconds of silence follow.
        sounds: How many other sounds there are in a minute.
    """

    turns: tuple[float, float]
    pauses: tuple[float, float] = (0.05, 0.6)
    overlap: float = 0
    asides: float = 0
    levels: float = 0
    lulls: float = 0
    sounds: float = 0


ORDERLY = Style((3, 12))
LIVELY = Style((1, 5), overlap=0.2)
MEETING = Style((0.6, 7), (0.05, 1.2), overlap=0.3, asides=0.3, levels=4, lulls=0.15, sounds=6)


def sessions(part) -> Iterator[list]:
    """Each speaker's sessions, the longest first, in order of corpus and gender."""
    utterances = sorted(read_corpus(SHARED / "speech" / part), key=lambda u: (_kind(u), u.speaker, u.session))
    for _, own in groupby(utterances, lambda u: u.speaker):
        yield sorted((list(one) for _, one in groupby(own, lambda u: u.session)), key=len, reverse=True)


def speakers(part, seconds):
    return [Speaker.of(own[0], seconds) for own in sessions(part)]


def alike(everyone, count, rng):
    """So many speakers of one corpus and gender."""
    kind = everyone[rng.integers(len(everyone))].kind
    return anyone([speaker for speaker in everyone if speaker.kind == kind], count, rng)


def anyone(everyone, count, rng):
    return [everyone[place] for place in rng.permutation(len(everyone))[:count]]


def mixture(first, second, rng, seconds=20, turns=2, least=0.25):
    """Two speakers in so many turns each, of whom the second has from the `least` share to a half."""
    other = seconds * rng.uniform(least, 0.5)
    both = [
        np.array_split(one, turns)
        for one in (first.stretch(seconds - other, rng), second.stretch(other, rng))
    ]
    return np.concatenate([own[turn] for turn in range(turns) for own in both])


def talk(cast, seconds, style, rng):
    """The samples, and for each speaker and 10 ms the number of the turn that is heard, from 1, or 0."""
    frames = np.zeros((100 * (seconds + 40), FRAME), np.float32)
    heard = np.zeros((len(cast), len(frames)), np.int16)
    used = [rng.integers(len(speaker.frames)) for speaker in cast]
    levels = rng.normal(0, style.levels, len(cast))

    def say(who, start, length, number):
        rows = (used[who] + np.arange(length)) % len(cast[who].frames)
        used[who] += length
        turn = cast[who].frames[rows] * np.float32(10 ** (rng.normal(levels[who], 1 + style.levels / 3) / 20))
        turn[0] *= _FADE
        turn[-1] *= _FADE[::-1]
        frames[start : start + length] += turn
        heard[who, start : start + length][cast[who].spoken[rows]] = number

    def other_than(who):
        return (who + rng.integers(1, max(len(cast), 2))) % len(cast)

    now, number, order = 30, 1, list(rng.permutation(len(cast)))
    while now < 100 * seconds:
        who, length = order.pop(0), int(100 * rng.uniform(*style.turns))
        order = order or [other_than(who)]
        say(who, now, length, number)
        if rng.random() < style.asides:
            say(other_than(who), now + rng.integers(length), rng.integers(30, 150), number + 1)
        if rng.random() < style.overlap:
            now += length - min(rng.integers(20, 70), length // 2)
        else:
            now += length + int(100 * rng.uniform(*((2, 8) if rng.random() < style.lulls else style.pauses)))
        number += 2
    frames, heard = frames[: now + 100], heard[:, : now + 100]
    for _ in range(rng.poisson(style.sounds * seconds / 60)):
        stretch = frames[rng.integers(now) :][: int(100 * np.exp(rng.uniform(-1, 1.4)))]
        sound = _breaths(cast, stretch.size, rng) if rng.random() < 0.3 else other_sound(stretch.size, rng)
        stretch += sound.reshape(-1, FRAME) * (LEVEL * 10 ** (rng.uniform(-25, 0) / 20))
    return frames.ravel(), heard


def reference(heard):
    """The turns, as the DER takes them."""
    edges = (np.flatnonzero(np.diff(own > 0, prepend=False, append=False)) / 100 for own in heard)
    return [(start, end, str(who)) for who, own in enumerate(edges) for start, end in own.reshape(-1, 2)]


def _breaths(cast, length, rng):
    """What one of the speakers' microphones heard between their words, at unit power."""
    speaker = cast[rng.integers(len(cast))]
    between = np.append(speaker.frames[~widened(speaker.spoken, 8)], np.zeros(FRAME, np.float32))
    sound = noises.stretch(between, length, rng)
    return sound / (sound.std() + 1e-6)


def _kind(utterance):
    return utterance.speaker[:2], utterance.gender
