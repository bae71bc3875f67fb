"""What recording software does to a signal: denoising, gating, compressing and clipping."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, signal

from voxatom.arrays import Floats
from voxatom.audio.augment.filters import match_level
from voxatom.audio.augment.noises import active_power


def gate(samples: Floats, rate: int, *, decibels: float) -> Floats:
    """Silence whatever is this far under the active speech, with fades of 10 ms."""
    power = ndimage.uniform_filter1d(samples * samples, rate // 50)
    is_open = power > active_power(samples, rate) / 10 ** (decibels / 10)
    return samples * ndimage.uniform_filter1d(is_open.astype(np.float32), rate // 100)


def compress(samples: Floats, rate: int, rng: np.random.Generator, *, decibels: float) -> Floats:
    """Even out whatever is louder than this far under the active speech.

    The ratio is between 2 and 20, and the level is followed over 3 to 300 ms.
    """
    ratio, seconds = np.exp(rng.uniform(np.log([2, 0.003]), np.log([20, 0.3])))
    power = ndimage.uniform_filter1d(samples * samples, round(seconds * rate))
    threshold = active_power(samples, rate) / 10 ** (decibels / 10) + 1e-30
    return match_level(samples * np.maximum(power / threshold, 1) ** float(0.5 / ratio - 0.5), samples)


def clip(samples: Floats, *, decibels: float) -> Floats:
    """Flatten the samples at this far under their peak."""
    ceiling = np.abs(samples).max() / np.float32(10 ** (decibels / 20))
    return samples.clip(-ceiling, ceiling)


def ffmpeg_filter(samples: Floats, rate: int, name: str, options: str = "") -> Floats:
    """Run one of FFmpeg's audio filters."""
    import av.filter

    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=rate, format="flt", layout="mono")
    steps = graph.add(name, options), graph.add("aformat", "flt"), graph.add("abuffersink")
    graph.link_nodes(source, *steps).configure()
    graph.push(frame)
    graph.push(None)
    pieces = [samples[:0]]
    while True:
        try:
            pieces.append(graph.pull().to_ndarray()[0])
        except EOFError:
            return np.concatenate(pieces)


def _afftdn(samples: Floats, rate: int) -> Floats:
    """FFmpeg's denoiser works at a fixed level, and delays the signal by 25 ms."""
    gain, delay = 0.5 / np.abs(samples).max(), 2 * (rate // 80)
    denoised = ffmpeg_filter(np.pad(samples * gain, (0, delay)), rate, "afftdn", "nr=20:nf=-35")
    return denoised[delay:][: len(samples)] / gain


def _subtraction(samples: Floats, rate: int) -> Floats:
    """Spectral subtraction (Berouti et al., 1979), of the noise in the quietest tenth of the frames."""
    size = rate // 32
    spectra = signal.stft(np.pad(samples, (0, size)), nperseg=size)[2]
    power = np.abs(spectra) ** 2
    energy = power.sum(axis=0)
    noise = power[:, energy <= np.quantile(energy, 0.1)].mean(axis=1, keepdims=True)
    gains = np.sqrt(np.maximum(1 - 3 * noise / (power + 1e-30), 0.005))
    return signal.istft(spectra * gains, nperseg=size)[1][: len(samples)]


DENOISERS: dict[str, Callable[[Floats, int], Floats]] = {"subtraction": _subtraction, "afftdn": _afftdn}
