"""What may be done to a recording, as it is written in presets and model files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

import msgspec
import numpy as np

from voxatom.arrays import Floats
from voxatom.audio.augment import sources
from voxatom.audio.augment.codecs import CODECS
from voxatom.errors import VoxatomError

if TYPE_CHECKING:
    from voxatom.audio.augment.channel import Channel

T = TypeVar("T")

_ROOM_KINDS = ("none", "simulated", "distant")
_NOISE_KINDS = ("none", "hvac", "coloured", "crowd", "tone", "hum")
_DENOISERS = ("none", "subtraction", "afftdn")
_LIMITS = {
    "speed": (0.5, 2),
    "seconds": (0.01, 86_400),
    "snr": (-40, 120),
    "band": (0, 192_000),
    "gate": (0, 120),
    "compress": (0, 60),
    "clip": (0, 60),
}


class Augmentation(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A family of channels. Effects are off unless set, and act in the order listed here.

    A list of speeds, paths or names is a random choice for each recording, in which "none" leaves
    the effect out. A path may be a folder, and may hold `~` and `$VARIABLES`.

    Attributes:
        speed: Play this many times faster, which raises the pitch too.
        seconds: Keep a random stretch of this length, or of a length within [low, high].
        announcement: Paths of speech, two seconds of which are put before the recording.
        room: Paths of measured impulse responses, "simulated", or the simulated "distant".
        noise: Paths of recordings, or the simulated "hvac", "coloured", "crowd", "tone" and "hum".
        snr: Decibels of active speech over the noise, or a range [low, high].
        crowd: Paths of the speech that a crowd is summed from.
        filter: "random" gives a microphone-like response with a tilt, peaks and band edges.
        band: Keep only [low, high] Hz.
        denoiser: "subtraction", or FFmpeg's "afftdn".
        gate: Silence what is this many decibels under the active speech, or a range.
        compress: Compress the dynamics from this many decibels under the active speech, or a range.
        clip: Flatten the samples this many decibels under their peak, or a range.
        codec: Names from `CODECS`.
    """

    speed: float | tuple[float, ...] = 1.0
    seconds: float | tuple[float, float] | None = None
    announcement: str | tuple[str, ...] = ()
    room: str | tuple[str, ...] = ()
    noise: str | tuple[str, ...] = ()
    snr: float | tuple[float, float] | None = None
    crowd: str | tuple[str, ...] = ()
    filter: Literal["none", "random"] = "none"
    band: tuple[float, float] | None = None
    denoiser: str | tuple[str, ...] = ()
    gate: float | tuple[float, float] | None = None
    compress: float | tuple[float, float] | None = None
    clip: float | tuple[float, float] | None = None
    codec: str | tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            msgspec.structs.force_setattr(self, name, _hashable(getattr(self, name)))
        for name, (least, most) in _LIMITS.items():
            values = _listed(getattr(self, name))
            if not all(least <= value <= most for value in values):
                raise VoxatomError(f"{name} must lie between {least} and {most}, not {getattr(self, name)}.")
            if name != "speed" and list(values) != sorted(values):
                raise VoxatomError(f"{name} is a range [low, high], but {list(values)} falls: swap its ends.")
        if self.band and self.band[1] - self.band[0] < 100:
            raise VoxatomError(f"band is in Hz and must span 100 or more, not {list(self.band)}.")
        if self.filter not in ("none", "random"):
            raise VoxatomError(f'filter must be "random" or "none", not "{self.filter}".')
        for name, known in (("denoiser", _DENOISERS[1:]), ("codec", tuple(CODECS))):
            if unknown := set(_listed(getattr(self, name))) - {"none", *known}:
                raise VoxatomError(f'There is no {name} "{min(unknown)}". Choose from: {", ".join(known)}.')
        if self.snr is None and set(_listed(self.noise)) - {"none"}:
            raise VoxatomError("noise needs a level: set snr too, in decibels, such as 10 or [5, 20].")
        if self.snr is not None and not self.noise:
            raise VoxatomError('snr needs a noise: set noise too, to a path or a kind such as "coloured".')
        if "crowd" in _listed(self.noise) and not self.crowd:
            raise VoxatomError(
                'The noise "crowd" is summed from speech: set crowd to a folder of other voices.'
            )

    def files(self) -> list[Path]:
        """Every file that may be read, in a fixed order. A missing one is an error."""
        rooms = [entry for entry in _listed(self.room) if entry not in _ROOM_KINDS]
        noises = [entry for entry in _listed(self.noise) if entry not in _NOISE_KINDS]
        entries = rooms + noises + [entry for entry in _listed(self.announcement) if entry != "none"]
        return [path for entry in entries for path in sources.find(entry)] + list(self._crowd())

    def draw(self, rng: np.random.Generator) -> "Channel":
        """Choose one channel, which any number of recordings can then share."""
        from voxatom.audio.augment.channel import Channel

        def source(entries: str | tuple[str, ...], kinds: tuple[str, ...]) -> str | Path:
            entry = _choice(_listed(entries) or ("none",), rng)
            return entry if entry in kinds else _choice(sources.find(entry), rng)

        return Channel(
            speed=_choice(_listed(self.speed) or (1.0,), rng),
            seconds=None if self.seconds is None else _within(self.seconds, rng),
            room=source(self.room, _ROOM_KINDS),
            noise=source(self.noise, _NOISE_KINDS),
            snr=np.inf if self.snr is None else _within(self.snr, rng),
            crowd=self._crowd(),
            microphone=self.filter == "random",
            band=self.band,
            codec=_choice(_listed(self.codec) or ("none",), rng),
            seed=int(rng.integers(2**63)),
            announcement=source(self.announcement, ("none",)),
            denoiser=_choice(_listed(self.denoiser) or ("none",), rng),
            gate=None if self.gate is None else _within(self.gate, rng),
            compress=None if self.compress is None else _within(self.compress, rng),
            clip=None if self.clip is None else _within(self.clip, rng),
        )

    def apply(self, samples: Floats, rate: int, rng: np.random.Generator) -> Floats:
        """Pass one recording through a channel of its own: see `Channel.apply`."""
        return self.draw(rng).apply(samples, rate, rng)

    def _crowd(self) -> tuple[Path, ...]:
        return sources.spread([path for entry in _listed(self.crowd) for path in sources.find(entry)])


def _hashable(value: object) -> object:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _listed(value: T | tuple[T, ...] | None) -> tuple[T, ...]:
    return () if value is None else value if isinstance(value, tuple) else (value,)


def _choice(options: Sequence[T], rng: np.random.Generator) -> T:
    return options[int(rng.integers(len(options)))]


def _within(span: float | tuple[float, float], rng: np.random.Generator) -> float:
    low, high = span if isinstance(span, tuple) else (span, span)
    return rng.uniform(low, high)
