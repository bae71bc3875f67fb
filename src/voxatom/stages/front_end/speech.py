"""From samples to frames: finding the speech, and describing it by cepstra."""

from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from voxatom.arrays import Floats, Mask
from voxatom.errors import VoxatomError
from voxatom.features import images, two_threshold
from voxatom.features.cepstra import Scale, cepstra, filterbank, normalised, with_deltas
from voxatom.features.energy import loud_frames
from voxatom.features.quality import Quality, measure_quality
from voxatom.features.spectra import Spectra, Window, power_spectra
from voxatom.features.tones import Tones
from voxatom.features.voice import VoiceDetector
from voxatom.systems.rows import Rows
from voxatom.systems.stage import NonNegativeFloat, Proportion, Transform
from voxatom.systems.values import Kind, Waveform

VOICE_DETECTOR = Path(__file__).with_name("voice-detector.npz")
"""Stored models rely on these weights. Better ones need a file, and a `detector` name, of their own."""


@dataclass(frozen=True)
class Speech:
    """A piece of audio, its spectra, and which of those 10 ms frames hold speech."""

    waveform: Waveform
    spectra: Spectra
    mask: Mask
    quality: Quality

    @cached_property
    def vowel_like(self) -> Mask:
        """Which frames are centred in a vowel-like region."""
        from voxatom.features.vowels import vowel_like

        found = vowel_like(self.waveform.samples, self.waveform.rate)
        return found[(len(found) - len(self.mask)) // 2 :][: len(self.mask)]


class Vad(Transform[None], frozen=True, kw_only=True):
    """Voice activity detection (VAD): take spectra, find the speech, and measure its quality.

    Attributes:
        detector: "energy" keeps the frames above `ratio` times the mean energy, and "voice" does so among
            those that sound like a voice. "two-threshold" follows the level of the noise (thesis 2.1), and
            "none" keeps all.
        ratio: The energy threshold, as a share of the mean energy.
        frame_ms: The length of a frame in milliseconds. Frames are 10 ms apart.
        window: The analysis window.
        remove_tones: Take steady tones out of the spectra.
        remove_images: Filter out a high band that only mirrors the low one, as after crude resampling.
    """

    takes, gives = Kind.AUDIO, Kind.SPEECH

    detector: Literal["voice", "energy", "two-threshold", "none"] = "voice"
    ratio: Proportion = 0.001
    frame_ms: Annotated[float, msgspec.Meta(ge=10, le=100)] = 25
    window: Window = "povey"
    remove_tones: bool = True
    remove_images: bool = True

    def apply(self, model: None, value: list[Waveform]) -> list[Speech]:
        return [self._detect(waveform) for waveform in value]

    def measure(self, rows: Rows, result: list[Speech]) -> Rows:
        names = [field.name for field in fields(Quality)]
        return replace(rows, **{n: np.array([getattr(s.quality, n) for s in result]) for n in names})

    def _detect(self, waveform: Waveform) -> Speech:
        if self.detector == "voice" and len(waveform.samples):
            # Without leading digital silence, the frames fall in the same places however much there was.
            waveform = replace(waveform, samples=waveform.samples[np.argmax(waveform.samples != 0) :])
        spectra = self._spectra(waveform)
        if self.remove_images and (mirror := images.mirror(spectra)):
            waveform = replace(waveform, samples=images.below(waveform.samples, waveform.rate, mirror))
            spectra = self._spectra(waveform)
        tones = Tones.find(spectra)
        spectra = tones.removed(spectra) if self.remove_tones else spectra
        voice, odds = _voice_detector()(spectra) if self.detector == "voice" else (None, None)
        ratio = self.ratio if self.detector in ("voice", "energy") else 0
        mask = loud_frames(spectra.energy, ratio=ratio, among=voice)
        if self.detector == "two-threshold":
            mask[mask] = two_threshold.detect(np.log(spectra.energy[mask]))
        quality = measure_quality(waveform.samples, spectra, mask, odds, tones.decibels(spectra, mask))
        return Speech(waveform, spectra, mask, quality)

    def _spectra(self, waveform: Waveform) -> Spectra:
        return power_spectra(waveform.samples, waveform.rate, frame_ms=self.frame_ms, window=self.window)


@cache
def _voice_detector() -> VoiceDetector:
    with np.load(VOICE_DETECTOR) as file:
        layers = tuple(layer.astype(np.float32) for layer in file.values())
    return VoiceDetector(layers[: len(layers) // 2], layers[len(layers) // 2 :])


class Mfcc(Transform[None], frozen=True, kw_only=True):
    """Cepstra of the speech frames, with deltas, normalised over each piece of a recording.

    Attributes:
        bands: The number of filters in the filterbank.
        deltas: How many orders of derivatives are appended.
        scale: How the filters are spaced in frequency.
        coefficients: Cepstra kept, the zeroth included. With 0, the log band energies themselves.
        low, high: The band in Hz. `high` is at most half the audio's rate.
        floor: Band energies are kept within this many decibels of the speech's mean power in a bin.
        normalise: What is removed from each feature: its "mean", "both" that and its variance, or "none".
        keep: After normalising over all the speech, keep only its "vowel" or its "non-vowel" frames.
    """

    takes, gives = Kind.SPEECH, Kind.FRAMES

    bands: Annotated[int, msgspec.Meta(ge=2, le=256)] = 64
    coefficients: Annotated[int, msgspec.Meta(ge=0)] = 24
    deltas: Literal[0, 1, 2] = 1
    scale: Scale = "linear"
    low: NonNegativeFloat = 20
    high: NonNegativeFloat = 7600
    floor: Annotated[float, msgspec.Meta(ge=0, le=150)] = 45
    normalise: Literal["both", "mean", "none"] = "both"
    keep: Literal["all", "vowel", "non-vowel"] = "all"

    def __post_init__(self) -> None:
        if self.coefficients > self.bands:
            raise VoxatomError(
                f"{self.bands} bands give at most that many coefficients, not {self.coefficients}"
            )
        if not self.low + 500 <= min(self.high, 4000):
            raise VoxatomError("low must be 500 Hz or more under high, and at most 3500 Hz")

    def apply(self, model: None, value: list[Speech]) -> list[Floats]:
        return [self._frames(speech) for speech in value]

    def _frames(self, speech: Speech) -> Floats:
        spectra = speech.spectra
        # A floor that follows the speech's level makes the frames independent of gain.
        level = float(spectra.energy[speech.mask].mean()) if speech.mask.any() else 1.0
        frames = filterbank(
            spectra,
            bands=self.bands,
            low=self.low,
            high=min(self.high, spectra.rate / 2),
            scale=self.scale,
            floor=max(level * 10 ** (-self.floor / 10), 1e-30),
        )
        frames -= np.float32(np.log(level))
        if self.coefficients:
            frames = cepstra(frames, self.coefficients)
        frames = with_deltas(frames, self.deltas)[speech.mask]
        if self.normalise != "none":
            frames = normalised(frames, variance=self.normalise == "both")
        return (
            frames if self.keep == "all" else frames[speech.vowel_like[speech.mask] == (self.keep == "vowel")]
        )
