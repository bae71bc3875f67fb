"""Songs that are simulated from speech, so that the segmenter learns to take a singer for nobody."""

import numpy as np

from recipes.diarization.channels import RATE, accompaniment
from recipes.diarization.talks import FRAME

_GRAIN = np.arange(-80, 81)  # samples around one pulse of the voice


def song(speaker, length, rng):
    """The speaker's words, drawn out on a random melody and mostly accompanied, at unit power.

    Single pulses of the voice are laid down again at the melody's pitch, as in pitch-synchronous overlap-add.
    """
    speech = np.resize(speaker.stretch(length / RATE, rng), length).astype(np.float32)
    loudness = np.convolve(speech.reshape(-1, FRAME).std(axis=1), np.hanning(7), "same")
    dwelling = 1 + rng.uniform(1, 4) * (loudness > loudness.mean())  # vowels last longer
    pulses = np.flatnonzero(np.diff(np.floor(np.cumsum(_melody(length, rng)) / RATE)))
    sources = np.interp(pulses / FRAME, np.cumsum(dwelling), np.arange(len(dwelling)) * FRAME).astype(int)
    sources += _GRAIN[speech.take(sources[:, None] + _GRAIN, mode="wrap").argmax(axis=1)]
    grains = speech.take(sources[:, None] + _GRAIN, mode="wrap") * np.hanning(len(_GRAIN))
    voice = np.bincount(((pulses[:, None] + _GRAIN) % length).ravel(), grains.ravel(), length)
    band = accompaniment(length, rng) * (rng.random() < 0.8) * 10 ** (rng.uniform(-15, 3) / 20)
    sound = voice / (voice.std() + 1e-9) + band
    return sound / (sound.std() + 1e-9)


def _melody(length, rng):
    """The pitch at each sample: held notes that glide into each other, with vibrato and some unsteadiness."""
    frames = length // FRAME
    lengths = rng.integers(18, 40) * rng.choice([1, 1, 2, 3], frames)
    notes = np.repeat(rng.choice([-5, -3, 0, 0, 2, 4, 5, 7], frames), lengths)[:frames].astype(float)
    notes += rng.uniform(0, 0.5) * np.sin(rng.uniform(0.3, 0.42) * np.arange(frames))
    glide = np.hanning(rng.integers(5, 16))
    notes = np.convolve(notes + rng.normal(0, rng.uniform(0.2, 0.8), frames), glide / glide.sum(), "same")
    return np.repeat(np.exp(rng.uniform(np.log(130), np.log(380))) * 2 ** (notes / 12), FRAME)
