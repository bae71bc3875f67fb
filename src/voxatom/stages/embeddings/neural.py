"""Speaker embeddings from a pretrained network, which needs the extra `neural`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import soxr

from voxatom.arrays import Floats, unit
from voxatom.errors import VoxatomError
from voxatom.features.cepstra import KALDI_FLOOR, filterbank, normalised
from voxatom.features.energy import widened
from voxatom.features.spectra import FRAMES_PER_SECOND, power_spectra
from voxatom.pretrained.convention import (
    CONVENTIONS,
    Family,
    Rate,
    check_metadata,
    family_of,
    rate_of,
)
from voxatom.pretrained.hub import locate
from voxatom.pretrained.network import Network
from voxatom.stages.front_end.speech import Speech
from voxatom.systems.recordings import Block
from voxatom.systems.stage import NonNegativeFloat, Transform
from voxatom.systems.training.job import Job
from voxatom.systems.values import Kind

SPEECH_LEVEL = 0.05
"""Speech is brought to this root mean square, so that gain cannot change an embedding."""

_LEAST_FRAMES = 50
_RUN_FRAMES = 250  # kept together when only some of the speech is heard
_EXAMPLES, _EXAMPLE_FRAMES = 24, 300  # half of them set the 8-bit scales, and the others test them
_LEAST_FIDELITY = 0.98  # the mean cosine between 8-bit embeddings and the network's own


@dataclass(frozen=True)
class Extractor:
    network: Network
    family: Family
    rate: Rate
    dimension: int


class Neural(Transform[Extractor], frozen=True, kw_only=True):
    """Embed speech with a pretrained ONNX network, which is copied into the model.

    Attributes:
        model: An ONNX file, a folder that holds one, or a Hugging Face repository, as "hf://owner/name".
        file: Which ONNX file of the folder or repository, where there are several.
        revision: The branch, tag or commit of the repository. The default is its main branch.
        family: Whose filterbank the network expects. "auto" tells by its metadata or its input's name.
        sample_rate: The rate that the network was trained at. "auto" reads its metadata, or takes 16000.
        margin: Seconds kept on each side of detected speech, since networks are trained with the pauses in.
        longest: Longer speech is embedded in equal stretches of at most this many seconds, then averaged.
        enough: Hear only this many seconds of each minute's speech, spread evenly over it. With 0, hear all.
        quantise: Run the convolutions in 8 bits, which is faster on a CPU, unless that moves the embeddings.
    """

    takes, gives = Kind.SPEECH, Kind.VECTORS
    prefers_threads = True

    model: str = "hf://Wespeaker/wespeaker-voxceleb-resnet34-LM"
    file: str = ""
    revision: str = ""
    family: Family | Literal["auto"] = "auto"
    sample_rate: Rate | Literal["auto"] = "auto"
    margin: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.2
    longest: Annotated[float, msgspec.Meta(ge=1, le=90)] = 20
    enough: NonNegativeFloat = 0
    quantise: bool = False

    def files(self) -> list[Path]:
        return [locate(self.model, self.file, self.revision)]

    def train(self, job: Job) -> Extractor:
        return self._quantised(self.extractor(), job) if self.quantise else self.extractor()

    def extractor(self) -> Extractor:
        """The network as its file has it, once that has been checked."""
        [path] = self.files()
        network = Network(np.fromfile(path, np.uint8))
        try:
            family, rate = family_of(network, self.family), rate_of(network, self.sample_rate)
            probe = np.random.default_rng(0).standard_normal((237, network.bands), np.float32)
            network(probe[:_LEAST_FRAMES])
            dimension = len(network(probe))
            check_metadata(network, family, dimension)
        except VoxatomError as error:
            raise VoxatomError(f"{path}: {error}") from None
        return Extractor(network, family, rate, dimension)

    def apply(self, model: Extractor, value: list[Speech]) -> Floats:
        vectors = np.zeros((len(value), model.dimension), np.float32)
        for vector, speech in zip(vectors, value, strict=True):
            if len(frames := self._enough_of(self.frames(speech, model))):
                for stretch in np.array_split(
                    frames, np.ceil(len(frames) / FRAMES_PER_SECOND / self.longest)
                ):
                    repeated = np.resize(stretch, (max(len(stretch), _LEAST_FRAMES), frames.shape[1]))
                    vector += unit(model.network(normalised(repeated, variance=False)))
        return unit(vectors)

    def frames(self, speech: Speech, model: Extractor) -> Floats:
        """The network's filterbank of the speech and its margins, shape (t, bands), up to a constant."""
        convention, bands, waveform = CONVENTIONS[model.family], model.network.bands, speech.waveform
        samples = soxr.resample(waveform.samples, waveform.rate, model.rate)
        spectra = power_spectra(samples, model.rate, window=convention.window)
        count = min(len(spectra.energy), len(speech.mask))
        if not (energies := spectra.energy[:count][speech.mask[:count]]).any():
            return np.empty((0, bands), np.float32)
        # Scaling the samples would add a constant, which goes with the mean: only the floor has to move.
        power_gain = (
            (convention.full_scale * SPEECH_LEVEL) ** 2 * (0.025 * model.rate) / float(energies.mean())
        )
        frames = filterbank(spectra, bands=bands, floor=max(KALDI_FLOOR / power_gain, 1e-37))
        kept = widened(speech.mask, round(self.margin * FRAMES_PER_SECOND))
        return frames[:count][kept[:count] & (spectra.energy[:count] > 0)]

    def _enough_of(self, frames: Floats) -> Floats:
        wanted = max(round(self.enough * FRAMES_PER_SECOND), _LEAST_FRAMES)
        if not self.enough or len(frames) <= wanted:
            return frames
        runs = -(-wanted // _RUN_FRAMES)
        return np.concatenate([part[: wanted // runs] for part in np.array_split(frames, runs)])

    def _quantised(self, model: Extractor, job: Job) -> Extractor:
        """The same in 8 bits, if that gives nearly the same embeddings of some training speech."""
        if len(examples := list(self._examples(model, job))) < 2:
            raise VoxatomError("the corpus has too little speech to quantise the network on.")
        try:
            fast = model.network.quantised(examples[::2])
            fidelity = np.mean([unit(fast(one)) @ unit(model.network(one)) for one in examples[1::2]])
        except VoxatomError as error:
            job.note(f"The network is not quantised: {error}")
            return model
        if fidelity < _LEAST_FIDELITY:
            job.note(
                f"The network is not quantised, since its embeddings would move (cosine {fidelity:.3f})."
            )
            return model
        return replace(model, network=fast)

    def _examples(self, model: Extractor, job: Job) -> Iterator[Floats]:
        """The network's input for the openings of recordings from all over the corpus and its copies."""
        [vad], corpus = job.node.inputs, job.run.training(job.node.origin)
        for place in range(_EXAMPLES):
            utterance = corpus.utterances[place * len(corpus.utterances) // _EXAMPLES]
            copy = corpus.copies[place * len(corpus.copies) // _EXAMPLES]
            piece, _ = next(vad.reader.read(Block([utterance], (copy,))))
            if len(frames := self.frames(vad.apply(piece).value[0], model)) >= _LEAST_FRAMES:
                yield normalised(frames[:_EXAMPLE_FRAMES], variance=False)
