"""Hearing one channel with the built-in network."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, number
from voxatom.data.corpus import Utterance
from voxatom.diarization.windows import HOP, WINDOWS_PER_SECOND, embed_windows
from voxatom.features.spectra import FRAMES_PER_SECOND
from voxatom.models.model import built_in
from voxatom.stages.embeddings.tdnn import Tdnn, built_in_criteria
from voxatom.systems.graph import ancestry
from voxatom.systems.recordings import Block
from voxatom.systems.runtime.workers import Progress
from voxatom.systems.stage import Node
from voxatom.systems.values import concatenate
from voxatom.tdnn.inputs import floored_logs, mel_powers
from voxatom.tdnn.network import Network

_OPENING_PIECES = 10  # from which the mean spectrum is taken


@dataclass(frozen=True)
class Heard:
    """A channel's speech.

    Attributes:
        points: One for each window.
        frames: The log mel energies of the speech, in half precision.
        times: When each frame of speech starts, in seconds from the beginning of the file.
        energies: Each frame's energy.
        windows: Each frame's window.
    """

    points: Floats
    frames: Floats
    times: Floats
    energies: Floats
    windows: Indices

    def only(self, windows: Mask) -> "Heard":
        kept = windows[self.windows]
        return Heard(
            self.points[windows],
            self.frames[kept],
            self.times[kept],
            self.energies[kept],
            number(self.windows[kept]),
        )


def listen(
    utterance: Utterance, limit_seconds: float | None = None, progress: Progress | None = None
) -> Heard | None:
    """None if there is under a second of speech. What is kept takes about 65 MB for an hour.

    All pieces lose the same mean spectrum. With its own, a voice would move with the company that it keeps.
    """
    network = built_in_network().model
    pieces = _speech(utterance, limit_seconds, progress)
    opening = list(islice(pieces, _OPENING_PIECES))
    if not opening:
        return None
    mean = np.vstack([logs for logs, _, _ in opening]).mean(axis=0)
    heard, count = [], 0
    for logs, times, energies in chain(opening, pieces):
        points = built_in_criteria().points(embed_windows(network, *network.steps(logs - mean)))
        heard.append(
            Heard(points, logs.astype(np.float16), times, energies, count + np.arange(len(logs)) // HOP)
        )
        count += len(points)
    return concatenate(heard) if count >= WINDOWS_PER_SECOND else None


@cache
def built_in_network() -> Node[Network]:
    (node,) = (node for node in ancestry([built_in().output]) if isinstance(node.stage, Tdnn))
    return node  # type: ignore[return-value]


def _speech(
    utterance: Utterance, limit_seconds: float | None, progress: Progress | None
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each piece that has speech, those frames' log mel energies, their times and their energies."""
    node, end = built_in_network(), utterance.audio.start
    assert isinstance(node.stage, Tdnn)
    pieces = node.reader.read(Block([utterance], strict=True, limit_seconds=limit_seconds))
    for count, (batch, _) in enumerate(pieces, 1):
        (waveform,), (speech,) = batch.value, node.inputs[0].apply(batch).value
        end += len(waveform.samples) / waveform.rate
        start = end - len(speech.waveform.samples) / waveform.rate  # the detector drops leading silence
        if progress:
            progress(f"Minutes heard of {utterance.audio}", count, 0)
        if len(frames := np.flatnonzero(speech.mask)):
            logs = floored_logs(mel_powers(speech.spectra)[frames], node.stage.floor)
            # A frame stands for the middle 10 of its 25 ms.
            yield logs, start + (frames + 0.75) / FRAMES_PER_SECOND, speech.spectra.energy[frames]
