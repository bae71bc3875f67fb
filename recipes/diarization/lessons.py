"""The talks that the networks of diarization learn from, simulated from `train` and `train-extra`."""

from dataclasses import replace

import numpy as np
import soxr

from recipes.diarization.channels import RATE, accompaniment, any_channel, other_sound
from recipes.diarization.singing import song
from recipes.diarization.talks import FRAME, LEVEL, MEETING, Speaker, alike, anyone, sessions, talk
from voxatom.diarization.segmenter import STEP, STEPS_PER_SECOND
from voxatom.features.spectra import power_spectra
from voxatom.tdnn.inputs import BANDS, mel_powers

TALKS, CAST = 3200, 8
_SECONDS = 40
STEPS = _SECONDS * STEPS_PER_SECOND

_STYLE = replace(MEETING, turns=(0.8, 3.2), pauses=(0, 0.4), overlap=0.2, asides=0.15, levels=3, lulls=0.03)
_PLACES = np.linspace(-1, 1, BANDS, dtype=np.float32)
_RIPPLES = np.cos(np.outer(_PLACES + 1, np.arange(1, 9)) * np.pi / 2) * 0.9 / np.arange(1, 9) ** 0.5


def training_speakers():
    """Up to 90 s of each, from all over their longest session."""
    rng = np.random.default_rng(0)
    for own in (*sessions("train"), *sessions("train-extra")):
        speaker = Speaker.of(anyone(own[0], len(own[0]), rng), 90)
        yield replace(speaker, frames=speaker.frames.astype(np.float16))


def lessons(speakers):
    """Each talk's mel powers, each speaker's turn in each step, from 1, or 0, and the steps of music."""
    rng, everyone = np.random.default_rng(1), []
    for speaker in speakers:
        everyone += [speaker] * (3 if len(speaker.frames) > 2000 and speaker.kind[0] in ("ls", "cd") else 1)
    return (_lesson(everyone, rng) for _ in range(TALKS))


def _lesson(everyone, rng):
    """Its speed makes new speakers."""
    drawn = (alike if rng.random() < 0.85 else anyone)(everyone, CAST, rng)
    cast, speed = list({id(one): one for one in drawn}.values()), np.exp(rng.uniform(-0.18, 0.18))
    samples, heard = talk(cast, int(_SECONDS * speed) + 1, _STYLE, rng)
    musical = np.zeros(heard.shape[1], bool)
    if rng.random() < 0.3:  # a long stretch, or all, without speech
        start, kind = max(rng.integers(-2000, 3000), 0), rng.random()
        silent, musical[start:] = samples[start * FRAME :], kind < 0.7
        if kind < 0.4:
            sound = song(cast[0], 16 * RATE, rng) * 10 ** rng.uniform(-0.3, 0.2)
        elif kind < 0.7:
            sound = accompaniment(16 * RATE, rng) * 10 ** rng.uniform(-0.7, 0.2)
        else:
            sound = other_sound(12 * RATE, rng) * 10 ** rng.uniform(-2, 0)
        silent[:], heard[:, start:] = LEVEL * np.resize(sound, len(silent)), 0
    samples = soxr.resample(samples, speed, 1, "LQ")[: _SECONDS * RATE + 2 * FRAME]
    powers = mel_powers(power_spectra(any_channel(rng).apply(samples, RATE, rng), RATE))
    middles = ((np.arange(STEPS) * STEP + 2.75) * speed).astype(int)
    return powers, np.pad(heard[:, middles], ((0, CAST - len(cast)), (0, 0))), musical[middles]


def colouring(count, rng):
    """Log gains for so many rows: a random microphone, from which the speakers turn away now and then."""
    tilts = np.interp(np.arange(count), np.linspace(0, count, 16), rng.normal(0, rng.uniform(0, 0.5), 16))
    ripples = _RIPPLES @ rng.normal(0, rng.random(), _RIPPLES.shape[1])
    return tilts.astype(np.float32)[:, None] * _PLACES + ripples.astype(np.float32)


def in_focus(turns, rng):
    """The steps that a mean spectrum is taken from: as often one or two people's as everyone's.

    A recording's mean is mostly that of the very voices that have to be told apart.
    """
    chosen = turns[: rng.integers(1, 3)].any(axis=0)
    return chosen if rng.random() < 0.5 and chosen.sum() > 2 * STEPS_PER_SECOND else np.ones_like(chosen)
