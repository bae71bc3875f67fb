"""The simulated channels of the model card. Each takes samples and a random generator."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import av
import numpy as np
import soxr
from scipy import signal

from voxatom.arrays import Floats
from voxatom.audio.augment import Augmentation
from voxatom.audio.augment.noises import active_power
from voxatom.audio.augment.processing import ffmpeg_filter

SHARED = Path(os.environ.get("VOXATOM_SHARED", "../shared"))
RATE = 16000

Channel = Callable[[Floats, np.random.Generator], Floats]


def augmented(**settings: object) -> Channel:
    """One draw of the settings, which all recordings share. Its files are not needed until it is used."""
    channel = cache(lambda: Augmentation(**settings).draw(np.random.default_rng(5)))
    return lambda samples, rng: channel().apply(samples, RATE, rng)


def filtered(sections: Floats) -> Channel:
    return lambda samples, _: signal.sosfilt(sections, samples).astype(np.float32)


def through_ffmpeg(name: str, options: str) -> Channel:
    return lambda samples, _: ffmpeg_filter(samples * (0.5 / np.abs(samples).max()), RATE, name, options)


def coded(codec: str, rate: int, bit_rate: int = 0) -> Channel:
    def channel(samples: Floats, _: np.random.Generator) -> Floats:
        encoder, decoder = (av.CodecContext.create(codec, mode) for mode in "wr")
        encoder.sample_rate, encoder.layout, encoder.format = (
            rate,
            "mono",
            encoder.codec.audio_formats[0].name,
        )
        encoder.bit_rate = bit_rate or encoder.bit_rate
        decoder.sample_rate, decoder.layout = rate, "mono"
        frame = av.AudioFrame.from_ndarray(
            soxr.resample(samples, RATE, rate)[None], format="flt", layout="mono"
        )
        frame.sample_rate = rate
        frames = [one for packet in encoder.encode(frame) for one in decoder.decode(packet)]
        return soxr.resample(np.hstack([one.to_ndarray()[0] for one in frames]), rate, RATE)

    return channel


def whine(samples: Floats, _: np.random.Generator) -> Floats:
    amplitude = np.sqrt(2 * active_power(samples, RATE) / 10**2.9)
    return (samples + amplitude * np.sin(2 * np.pi * 3000 / RATE * np.arange(len(samples)))).astype(
        np.float32
    )


def lost_packets(samples: Floats, rng: np.random.Generator) -> Floats:
    """One packet of 20 ms in ten is replaced by the one before it."""
    packets = samples[: len(samples) // 320 * 320].reshape(-1, 320)
    arrived = np.where(rng.random(len(packets)) > 0.1, np.arange(len(packets)), 0)
    return packets[np.maximum.accumulate(arrived)].ravel()


def wow(samples: Floats, _: np.random.Generator) -> Floats:
    """The speed swings by 2 %, three times a second."""
    places, turn = np.arange(len(samples)), 2 * np.pi * 3 / RATE
    return np.interp(places + 0.02 / turn * np.sin(turn * places), places, samples).astype(np.float32)


def six_bits(samples: Floats, _: np.random.Generator) -> Floats:
    return np.rint(samples * (31 / np.abs(samples).max())) / 32


def aliased(samples: Floats, _: np.random.Generator) -> Floats:
    """Every third sample is held, with no filter before or after."""
    return np.repeat(samples[::3], 3)


def crackle(samples: Floats, rng: np.random.Generator) -> Floats:
    """About 30 clicks a second."""
    clicks = (rng.random(len(samples)) < 30 / RATE) * rng.laplace(0, 2, len(samples))
    return (samples + clicks * np.sqrt(active_power(samples, RATE))).astype(np.float32)


def rattle(samples: Floats, _: np.random.Generator) -> Floats:
    """The cone moves a third as far one way as the other."""
    return np.maximum(samples, samples / 3)


def resynthesised(samples: Floats, rng: np.random.Generator) -> Floats:
    """The phase is thrown away, and four steps of Griffin and Lim's method guess it again."""
    magnitudes = np.abs(signal.stft(samples, nperseg=512, noverlap=384)[2])
    phases = rng.uniform(-np.pi, np.pi, magnitudes.shape).astype(np.float32)
    for _ in range(4):
        guess = signal.istft(magnitudes * np.exp(1j * phases), noverlap=384)[1]
        phases = np.angle(signal.stft(guess, nperseg=512, noverlap=384)[2])
    return guess[: len(samples)]


def crossover(samples: Floats, _: np.random.Generator) -> Floats:
    """An amplifier that ignores what is within 20 dB under the speech's level."""
    dead = np.float32(0.1 * np.sqrt(active_power(samples, RATE)))
    return samples - np.clip(samples, -dead, dead)


def mobile_buzz(samples: Floats, rng: np.random.Generator) -> Floats:
    """GSM's 217 pulses a second, 15 dB under the speech, during half of all quarter seconds."""
    places = np.arange(len(samples))
    pulses = ((places * 217 / RATE % 1 < 1 / 8) - 1 / 8) / 0.33
    sending = (rng.random(len(samples)) < 0.5)[places // (RATE // 4)]
    return (samples + pulses * sending * np.sqrt(active_power(samples, RATE) / 10**1.5)).astype(np.float32)


def speaking_tube(samples: Floats, _: np.random.Generator) -> Floats:
    """The resonances of a pipe of 43 cm, which are 400 Hz apart."""
    return signal.lfilter([0.4], np.r_[1, np.zeros(39), 0.6], samples).astype(np.float32)


TELEPHONE = filtered(signal.butter(4, (300, 3400), "band", fs=RATE, output="sos"))

SURROUNDINGS: dict[str, Channel] = {
    "a telephone": TELEPHONE,
    "a narrow telephone": filtered(signal.ellip(6, 1, 60, (400, 3200), "band", fs=RATE, output="sos")),
    "an 8 kHz codec": coded("nellymoser", 8000),
    "a living room": augmented(room=SHARED / "rooms/living-room.flac"),
    "a restaurant": augmented(noise=SHARED / "noise/restaurant.ogg", snr=10),
    "a train": augmented(noise=SHARED / "noise/train.ogg", snr=15),
    "an exercise bike": augmented(noise=SHARED / "noise/exercise-bike.ogg", snr=20),
}
"""Training and calibration have others of these kinds."""

ARTEFACTS: dict[str, Channel] = {
    "MP3 at 32 kbit/s": augmented(codec="mp3-low"),
    "AAC at 16 kbit/s": augmented(codec="aac-low"),
    "Bluetooth": augmented(codec="bluetooth"),
    "A 3 kHz tone, 29 dB under the speech": whine,
    "Mains hum at 15 dB": augmented(noise="hum", snr=15),
    "A 2 s announcement": augmented(announcement=Path(__file__).parents[2] / "examples/cori-1.opus"),
    "Hiss, then a denoiser": augmented(noise="coloured", snr=20, denoiser="afftdn"),
    "A noise gate": augmented(gate=15),
    "Heavy dynamic compression": through_ffmpeg("acompressor", "threshold=0.01:ratio=12:attack=2:release=60"),
    "Clipping": augmented(clip=18),
    "Music at 12 dB": augmented(noise=SHARED / "noise/music/celesta.opus", snr=12),
    "Voices a quarter higher": augmented(speed=1.25),
}
"""Training or calibration has these kinds."""

UNFITTED: dict[str, Channel] = {
    "One packet in ten lost": lost_packets,
    "Samples of 6 bits": six_bits,
    "A slap-back echo": through_ffmpeg("aecho", "0.8:0.9:110:0.5"),
    "Time stretched by a fifth": through_ffmpeg("atempo", "0.8"),
    "Wow, as on tape": wow,
    "A phaser": through_ffmpeg("aphaser", "delay=2:decay=0.5:speed=0.7"),
    "Tremolo at 7 Hz": through_ffmpeg("tremolo", "f=7:d=0.7"),
    "Aliasing, as from 5.3 kHz sampling": aliased,
    "Crackle, as on a record": crackle,
    "A radio mistuned by 60 Hz": through_ffmpeg("afreqshift", "shift=60"),
    "A rattling loudspeaker": rattle,
}
"""Nothing is fitted to these kinds. On dev, they show which design holds up under what it has not met."""

BLIND: dict[str, Channel] = {
    "A chorus effect": through_ffmpeg("chorus", "0.7:0.9:25|40:0.4|0.3:0.3|0.45:2|1.5"),
    "A harmonic exciter": through_ffmpeg("aexciter", "amount=4:freq=2500"),
    "Resynthesis from the spectrogram": resynthesised,
    "Crossover distortion": crossover,
    "A mobile phone's buzz": mobile_buzz,
    "A speaking tube": speaking_tube,
}
"""No training, calibration or choice has used these kinds. To keep it so, run them only on a final model."""
