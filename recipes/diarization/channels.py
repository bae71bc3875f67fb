"""The simulated channels that a whole talk is heard through, and the other sounds in it."""

import os
from pathlib import Path

import numpy as np
import soxr

from recipes.non_speech import KINDS, music
from voxatom.audio.augment import Augmentation, noises, sources

RATE = 16000
SHARED = Path(os.environ.get("VOXATOM_SHARED", "../shared"))
CONDITIONS = ("clean", "telephone", "noise", "room", "all")
UNSEEN_MUSIC = ("jazz", "song")

_NOISES = [SHARED / "noise" / name for name in ("city.ogg", "rain.ogg", "dishes.ogg", "tap.ogg", "more")]
_UNSEEN_NOISES = [SHARED / f"noise/{name}.ogg" for name in ("restaurant", "exercise-bike", "train")]
_MUSIC = [SHARED / f"noise/music/{name}.opus" for name in ("celesta", "strings", "trumpet")]
_HALLS = [SHARED / f"rooms/{name}.flac" for name in ("basement", "bedroom", "church", "hall")]
_ROOMS = [*[SHARED / "rooms/more"] * 5, *["distant"] * 3, *_HALLS]


def channel(condition, rng, *, held_out=False):
    """One draw of a condition. With `held_out`, from noises and a room that nothing is fitted to."""
    noise = _UNSEEN_NOISES if held_out else [*_NOISES, "coloured"]
    room = [SHARED / "rooms/living-room.flac"] if held_out else _ROOMS
    line = {"band": (300, 3400), "codec": ("mu-law", "gsm")}
    settings = {
        "clean": {},
        "telephone": line,
        "noise": {"noise": noise, "snr": (5, 15)},
        "room": {"room": room, "noise": "hvac", "snr": (15, 30)},
        "all": {"room": room, "noise": noise, "snr": (12, 20)} | line,
    }
    return Augmentation(**settings[condition]).draw(rng)


def any_channel(rng):
    """A draw for training, in which each effect is there or not by chance."""
    effects = [
        (0.55, {"room": [*_ROOMS, *["simulated"] * 3]}),
        (0.65, {"noise": [*_NOISES, "hvac", "hvac", "coloured", "coloured"], "snr": (4, 30)}),
        (0.06, {"noise": _MUSIC, "snr": (8, 25)}),
        (0.35, {"band": (300, 3400), "codec": ("none", "none", "mu-law", "gsm")}),
        (0.05, {"gate": (15, 30)}),
        (0.05, {"denoiser": "subtraction"}),
    ]
    settings = {name: value for share, own in effects if rng.random() < share for name, value in own.items()}
    return Augmentation(**settings).draw(rng)


def other_sound(length, rng):
    """Music, a noise or a simulated sound, at unit power."""
    if (choice := rng.random()) < 0.3:
        return _at_unit_power(KINDS[rng.integers(len(KINDS))](length, rng))
    paths = _MUSIC if choice < 0.55 else [path for one in _NOISES[2:] for path in sources.find(str(one))]
    return _played(paths, length, rng)


def accompaniment(length, rng):
    """Recorded or simulated music, at unit power."""
    return _played(_MUSIC, length, rng) if rng.random() < 0.6 else _at_unit_power(music(length, rng))


def _played(paths, length, rng):
    """A stretch of one of some recordings, at a random speed."""
    stretch = noises.stretch(sources.load(paths[rng.integers(len(paths))], RATE), 2 * length, rng)
    return _at_unit_power(soxr.resample(stretch, rng.uniform(0.55, 1.6), 1)[:length])


def _at_unit_power(sound):
    return (sound / (sound.std() + 1e-9)).astype(np.float32)
