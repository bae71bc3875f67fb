"""Finding the speech of one channel, and embedding it window by window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, number
from voxatom.data.corpus import Utterance
from voxatom.diarization.criteria import Criteria
from voxatom.diarization.evidence import Windows
from voxatom.diarization.projection import Projection, hop_features
from voxatom.diarization.segmenter import STEP, Segmenter
from voxatom.diarization.windows import HOP, WINDOWS_PER_SECOND, embed_windows, in_hops, mean_windows
from voxatom.features.spectra import FRAMES_PER_SECOND
from voxatom.models.model import built_in_node
from voxatom.models.names import BUILT_IN
from voxatom.stages.embeddings.tdnn import Tdnn
from voxatom.stages.front_end.speech import Speech
from voxatom.systems.recordings import Block
from voxatom.systems.runtime.workers import Progress
from voxatom.systems.stage import Node
from voxatom.systems.values import concatenate, take
from voxatom.tdnn.inputs import BANDS, HERTZ, floored_logs, mel_powers
from voxatom.tdnn.network import Network

SEGMENTER_FILE = BUILT_IN.with_name("segmenter.npz")
PROJECTION_FILE = BUILT_IN.with_name("projection.npz")
CRITERIA_FILE = BUILT_IN.with_name("diarization.npz")
"""`python -m recipes.diarization` fits them again, as it must whenever any of the networks changes."""

_OPENING_PIECES = 10  # from which the mean spectrum is taken


@dataclass(frozen=True)
class Piece:
    """The steps, of 40 ms, in which the segmenter finds speech.

    Attributes:
        screened: The segmenter's embedding of each window.
        powers: The mel powers of the steps' frames, shape (frames, bands).
        times: When each step starts, in seconds from the beginning of the file.
        energies: Each step's energy.
        is_wideband: Whether the audio's rate left room for every band.
    """

    screened: Floats
    powers: Floats
    times: Floats
    energies: Floats
    is_wideband: bool

    @classmethod
    def of(cls, speech: Speech, start: float = 0) -> "Piece":
        powers = mel_powers(speech.spectra)
        steps, embeddings = built_in_segmenter()(powers, speech.mask)
        frames = steps[:, None] * STEP + np.arange(STEP)
        times = start + (frames[:, 0] + 0.75) / FRAMES_PER_SECOND  # a frame stands for its middle 10 ms
        energies = speech.spectra.energy[frames].sum(axis=1)
        is_wideband = speech.spectra.rate > 2 * HERTZ[-1]
        return cls(mean_windows(embeddings), powers[frames.ravel()], times, energies, is_wideband)


@dataclass(frozen=True)
class Segmentation:
    """A channel's speech.

    Attributes:
        windows: Until `whitened`, their points hold the built-in network's embeddings as they came.
        owners: Each step's window.
        times, energies: Those of the steps.
    """

    windows: Windows
    owners: Indices
    times: Floats
    energies: Floats

    def whitened(self, criteria: Criteria) -> "Segmentation":
        return replace(self, windows=replace(self.windows, points=criteria.points(self.windows.points)))

    def only(self, windows: Mask) -> "Segmentation":
        kept = windows[self.owners]
        steps = number(self.owners[kept]), self.times[kept], self.energies[kept]
        return Segmentation(take(self.windows, windows), *steps)


def read_pieces(
    utterance: Utterance, limit_seconds: float | None = None, progress: Progress | None = None
) -> Iterator[Piece]:
    """By the built-in model's front end, a minute at a time."""
    node, end = built_in_network(), utterance.audio.start
    batches = node.reader.read(Block([utterance], strict=True, limit_seconds=limit_seconds))
    for count, (batch, _) in enumerate(batches, 1):
        (waveform,), (speech,) = batch.value, node.inputs[0].apply(batch).value
        end += len(waveform.samples) / waveform.rate
        if progress:
            progress(f"Minutes read of {utterance.audio}", count, 0)
        yield Piece.of(speech, end - len(speech.waveform.samples) / waveform.rate)  # less any leading silence


def segment(pieces: Iterable[Piece]) -> Segmentation | None:
    """None if there is under a second of speech.

    All pieces lose the same mean spectrum. With its own, a voice would move with the company that it keeps.
    """
    node = built_in_network()
    assert isinstance(node.stage, Tdnn)
    spoken = ((piece, floored_logs(piece.powers, node.stage.floor)) for piece in pieces if len(piece.times))
    if not (opening := list(islice(spoken, _OPENING_PIECES))):
        return None
    mean = sum(logs.sum(axis=0) for _, logs in opening) / sum(len(logs) for _, logs in opening)
    parts, count = [], 0
    for piece, logs in chain(opening, spoken):
        windows = _windows(node.model, piece, logs - mean)
        parts.append(
            Segmentation(windows, count + np.arange(len(piece.times)) // HOP, piece.times, piece.energies)
        )
        count += len(windows.points)
    return concatenate(parts) if count >= WINDOWS_PER_SECOND else None


@cache
def built_in_segmenter() -> Segmenter:
    with np.load(SEGMENTER_FILE) as file:
        return Segmenter.of(file.values())


@cache
def built_in_projection() -> Projection:
    with np.load(PROJECTION_FILE) as file:
        return Projection.of(file.values())


@cache
def built_in_network() -> Node[Network]:
    return built_in_node("tdnn")  # type: ignore[return-value]


@cache
def built_in_criteria() -> Criteria:
    with np.load(CRITERIA_FILE) as file:
        return Criteria(**{name: array[()] for name, array in file.items()})


def _windows(network: Network, piece: Piece, frames: Floats) -> Windows:
    features, weights = network.steps(frames)
    hops = hop_features(frames, features)
    points = np.hstack([built_in_projection()(hops), embed_windows(network, features, weights)])
    return Windows(points, piece.screened, hops[:, :BANDS].copy(), in_hops(piece.energies).mean(axis=1))
