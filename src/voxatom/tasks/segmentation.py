"""Finding the speech of one channel, and embedding it window by window."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, number
from voxatom.data.corpus import Utterance
from voxatom.diarization.criteria import Criteria
from voxatom.diarization.segmenter import STEP, Segmenter
from voxatom.diarization.windows import HOP, WINDOWS_PER_SECOND, embed_windows, mean_windows
from voxatom.features.spectra import FRAMES_PER_SECOND
from voxatom.models.model import built_in_node
from voxatom.models.names import BUILT_IN
from voxatom.stages.embeddings.tdnn import Tdnn
from voxatom.stages.front_end.speech import Speech
from voxatom.systems.recordings import Block
from voxatom.systems.runtime.workers import Progress
from voxatom.systems.stage import Node
from voxatom.systems.values import concatenate
from voxatom.tdnn.inputs import floored_logs, mel_powers
from voxatom.tdnn.network import Network

SEGMENTER_FILE = BUILT_IN.with_name("segmenter.npz")
CRITERIA_FILE = BUILT_IN.with_name("diarization.npz")
"""`python -m recipes.diarization` fits them again, as it must whenever either network changes."""

_OPENING_PIECES = 10  # from which the mean spectrum is taken


@dataclass(frozen=True)
class Segmentation:
    """A channel's speech, in steps of 40 ms.

    Attributes:
        embeddings: For each window, the segmenter's and the built-in network's, end to end.
        windows: Each step's window.
        frames: Each step's frames of log mel energies, in half precision.
        times: When each step starts, in seconds from the beginning of the file.
        energies: Each step's energy.
    """

    embeddings: Floats
    windows: Indices
    frames: Floats
    times: Floats
    energies: Floats

    def only(self, windows: Mask) -> "Segmentation":
        kept = windows[self.windows]
        steps = self.frames[kept], self.times[kept], self.energies[kept]
        return Segmentation(self.embeddings[windows], number(self.windows[kept]), *steps)


def segment(
    utterance: Utterance, limit_seconds: float | None = None, progress: Progress | None = None
) -> Segmentation | None:
    """None if there is under a second of speech. What is kept takes about 65 MB for an hour.

    All pieces lose the same mean spectrum. With its own, a voice would move with the company that it keeps.
    """
    network = built_in_network().model
    pieces = _pieces(utterance, limit_seconds, progress)
    opening = list(islice(pieces, _OPENING_PIECES))
    if not opening:
        return None
    mean = np.vstack([logs for _, logs, _, _ in opening]).mean(axis=0)
    parts, count = [], 0
    for windows, logs, times, energies in chain(opening, pieces):
        embeddings = np.hstack([windows, embed_windows(network, *network.steps(logs - mean))])
        frames = logs.astype(np.float16).reshape(len(times), STEP, -1)
        parts.append(Segmentation(embeddings, count + np.arange(len(times)) // HOP, frames, times, energies))
        count += len(embeddings)
    return concatenate(parts) if count >= WINDOWS_PER_SECOND else None


def spoken_steps(speech: Speech) -> tuple[Indices, Floats]:
    """The steps in which both the voice detector and the segmenter find speech, and their windows."""
    steps, embeddings = built_in_segmenter()(speech.spectra, speech.mask)
    return steps, mean_windows(embeddings)


@cache
def built_in_segmenter() -> Segmenter:
    with np.load(SEGMENTER_FILE) as file:
        return Segmenter.of(file.values())


@cache
def built_in_network() -> Node[Network]:
    return built_in_node("tdnn")  # type: ignore[return-value]


@cache
def built_in_criteria() -> Criteria:
    with np.load(CRITERIA_FILE) as file:
        return Criteria(**{name: array[()] for name, array in file.items()})


def _pieces(
    utterance: Utterance, limit_seconds: float | None, progress: Progress | None
) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """For each piece with speech: the segmenter's windows, and the log mel energies, times and energies."""
    node, end = built_in_network(), utterance.audio.start
    assert isinstance(node.stage, Tdnn)
    pieces = node.reader.read(Block([utterance], strict=True, limit_seconds=limit_seconds))
    for count, (batch, _) in enumerate(pieces, 1):
        (waveform,), (speech,) = batch.value, node.inputs[0].apply(batch).value
        end += len(waveform.samples) / waveform.rate
        start = end - len(speech.waveform.samples) / waveform.rate  # the detector drops leading silence
        if progress:
            progress(f"Minutes read of {utterance.audio}", count, 0)
        steps, windows = spoken_steps(speech)
        if len(steps):
            frames = steps[:, None] * STEP + np.arange(STEP)
            logs = floored_logs(mel_powers(speech.spectra)[frames.ravel()], node.stage.floor)
            # A frame stands for the middle 10 of its 25 ms.
            times = start + (frames[:, 0] + 0.75) / FRAMES_PER_SECOND
            yield windows, logs, times, speech.spectra.energy[frames].sum(axis=1)
