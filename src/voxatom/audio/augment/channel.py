"""One path from a mouth to a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from voxatom.arrays import Floats
from voxatom.audio.augment import codecs, filters, noises, processing, rooms, sources
from voxatom.errors import AudioError


@dataclass(frozen=True, kw_only=True)
class Channel:
    """One draw from an `Augmentation`. The seed fixes the simulated room, noise and equipment."""

    speed: float
    seconds: float | None
    announcement: str | Path
    room: str | Path
    noise: str | Path
    snr: float
    crowd: tuple[Path, ...]
    microphone: bool
    band: tuple[float, float] | None
    denoiser: str
    gate: float | None
    compress: float | None
    clip: float | None
    codec: str
    seed: int

    def apply(self, samples: Floats, rate: int, rng: np.random.Generator) -> Floats:
        """Pass a recording through the channel. Only `speed`, `seconds` and `announcement` resize it.

        Args:
            samples: One channel of audio, which is not modified. The result is float32, at the same rate.
            rng: Chooses which stretch of the speech and of the noise is heard.
        """
        samples = np.ascontiguousarray(samples, np.float32)
        if samples.ndim != 1 or not np.isfinite(samples).all():
            raise AudioError("Only one channel of finite samples can be augmented: check the recording.")
        if self.seconds is not None:
            length = min(len(samples), round(self.seconds * self.speed * rate))
            samples = samples[rng.integers(len(samples) - length + 1) :][:length]
        if self.speed != 1:
            samples = soxr.resample(samples, rate * self.speed, rate)
        if not samples.any():
            return samples
        if isinstance(self.announcement, Path):
            samples = _announced(samples, sources.load(self.announcement, rate), rate)

        room_rng, noise_rng, filter_rng, compressor_rng = np.random.default_rng(self.seed).spawn(4)
        if self.room != "none":
            samples = rooms.reverberate(samples, self._response(rate, room_rng), rate)
        if self.noise != "none":
            noise = self._noise(len(samples), rate, noise_rng, rng)
            samples = noises.mix(samples, noise, rate, snr=self.snr)
        if self.microphone or self.band:
            samples = filters.apply(
                samples, rate, band=self.band, rng=filter_rng if self.microphone else None
            )
        if self.denoiser != "none":
            samples = processing.DENOISERS[self.denoiser](samples, rate)
        if self.gate is not None:
            samples = processing.gate(samples, rate, decibels=self.gate)
        if self.compress is not None:
            samples = processing.compress(samples, rate, compressor_rng, decibels=self.compress)
        if self.clip is not None:
            samples = processing.clip(samples, decibels=self.clip)
        if self.codec != "none":
            samples = codecs.transcode(samples, rate, self.codec)
        return samples

    def _response(self, rate: int, rng: np.random.Generator) -> Floats:
        if isinstance(self.room, Path):
            return sources.load(self.room, rate)
        return rooms.simulate(rate, rng, distant=self.room == "distant")

    def _noise(
        self, length: int, rate: int, colour_rng: np.random.Generator, rng: np.random.Generator
    ) -> Floats:
        if isinstance(self.noise, Path):
            return noises.stretch(sources.load(self.noise, rate), length, rng)
        if self.noise == "crowd":
            return noises.crowd([sources.load(path, rate) for path in self.crowd], length, rng)
        if self.noise in ("tone", "hum"):
            return noises.tones(self.noise, length, rate, colour_rng)
        return noises.steady(noises.COLOURS[self.noise], length, rate, colour_rng, rng)


def _announced(samples: Floats, announcement: Floats, rate: int) -> Floats:
    """After two seconds of the announcement, from its first sound on, which are as loud as the speech."""
    start = np.argmax(np.abs(announcement) > 0.05 * np.abs(announcement).max())
    opening = announcement[start:][: 2 * rate]
    gain = (noises.active_power(samples, rate) / (noises.active_power(opening, rate) + 1e-30)) ** 0.5
    return np.concatenate([opening * gain, samples])
