"""Speaker embeddings from a small network that is trained on the user's corpus."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from voxatom.arrays import Floats, number, unit
from voxatom.audio.augment import Augmentation
from voxatom.errors import VoxatomError
from voxatom.features.spectra import FRAMES_PER_SECOND
from voxatom.stages.front_end.speech import Speech
from voxatom.systems.keys import digest
from voxatom.systems.recordings import ORIGINAL
from voxatom.systems.runtime.spill import Spill
from voxatom.systems.stage import Node, NonNegativeFloat, NonNegativeInt, Proportion, Transform
from voxatom.systems.training.job import Job
from voxatom.systems.values import Kind
from voxatom.tdnn.crops import Crops, speech_samples
from voxatom.tdnn.inputs import compressed, mel_powers
from voxatom.tdnn.network import Network

_CHECKPOINT_STEPS = 500

Speed: TypeAlias = Annotated[float, msgspec.Meta(ge=0.5, le=2)]


class Tdnn(Transform[Network], frozen=True, kw_only=True):
    """Train a time-delay neural network, and give its embeddings at unit length. Only training needs PyTorch.

    Attributes:
        channels: The width of the residual blocks.
        blocks: How many residual blocks there are.
        dimensions: The length of the embedding.
        floor: Band energies are kept within this many decibels of the speech's mean.
        speeds: Each voice is heard at all these speeds, and counts as another speaker at each.
        augmentations: Each group of crops is given a channel from one of these, chosen at random.
        epochs: How many times the corpus's speech is heard.
        learning_rate: The peak rate of the Muon optimiser.
        weight_decay: How fast the weights shrink, relative to that rate.
        margin: The margin of the additive-margin softmax.
        channel_penalty: How much the loss counts what speakers in one channel have in common.
        seed: The seed of the first weights, the crops and their channels.
    """

    takes, gives = Kind.SPEECH, Kind.VECTORS

    channels: Annotated[int, msgspec.Meta(ge=8, le=2048)] = 192
    blocks: Annotated[int, msgspec.Meta(ge=0, le=30)] = 3
    dimensions: Annotated[int, msgspec.Meta(ge=2, le=2048)] = 192
    floor: Annotated[float, msgspec.Meta(ge=0, le=70)] = 35
    speeds: Annotated[tuple[Speed, ...], msgspec.Meta(min_length=1)] = (0.82, 0.91, 1, 1.1, 1.21)
    augmentations: Annotated[tuple[Augmentation, ...], msgspec.Meta(min_length=1)] = (
        Augmentation(room=("none", "none", "simulated", "distant")),
    )
    epochs: Annotated[float, msgspec.Meta(gt=0, le=1e4)] = 40
    learning_rate: Proportion = 0.012
    weight_decay: Proportion = 0.08
    margin: Proportion = 0.2
    channel_penalty: NonNegativeFloat = 3
    seed: NonNegativeInt = 0

    def __post_init__(self) -> None:
        if any(one.speed != 1 or one.seconds or one.announcement for one in self.augmentations):
            raise VoxatomError("augmentations must keep a crop's length: no speed, seconds or announcement")

    def files(self) -> list[Path]:
        return [path for augmentation in dict.fromkeys(self.augmentations) for path in augmentation.files()]

    def train(self, job: Job) -> Network:
        if not find_spec("torch"):
            raise VoxatomError('it needs PyTorch: pip install ".[train]" in voxatom\'s folder.')
        import torch

        from voxatom.tdnn.training import FRAMES_PER_STEP, Checkpoint, Schedule, Trainer

        crops = self._crops(job)
        torch.set_num_threads(job.workers.jobs)
        steps = int(np.ceil(self.epochs * crops.lengths.sum() / FRAMES_PER_STEP))
        schedule = Schedule(
            steps,
            self.learning_rate,
            self.weight_decay,
            self.margin,
            self.channel_penalty,
            self.floor,
            [augmentation.apply for augmentation in self.augmentations],
            self.seed,
        )
        trainer = Trainer(
            crops, schedule, channels=self.channels, blocks=self.blocks, dimensions=self.dimensions
        )
        advance = partial(trainer.advance, steps=_CHECKPOINT_STEPS)
        return trainer.network(
            job.iterate(Checkpoint, trainer.checkpoint, advance, -(-steps // _CHECKPOINT_STEPS))
        )

    def apply(self, model: Network, value: list[Speech]) -> Floats:
        vectors = np.zeros((len(value), model.dimensions), np.float32)
        for row, speech in enumerate(value):
            if speech.mask.any():
                vectors[row] = model(compressed(mel_powers(speech.spectra)[speech.mask], self.floor))
        return unit(vectors)

    def _crops(self, job: Job) -> Crops:
        speech = job.node.inputs[0]
        node = Node(f"{job.node.name} frames", _SpeechSamples(), (speech,), key=digest(speech.key, "samples"))
        feed = job.feed(node, copies=(ORIGINAL,))
        speakers, cache = number(feed.rows.speaker), job.workers.cache
        if not speakers.any():
            raise VoxatomError(
                "a network needs two speakers or more, and learns little from under a hundred."
            )
        frames = Spill.of(
            feed.map(lambda batch: np.concatenate(batch.value)), cache.folder if cache else None
        )
        return Crops(
            frames, np.rint(feed.rows.seconds * FRAMES_PER_SECOND).astype(int), speakers, self.speeds
        )


class _SpeechSamples(Transform[None], frozen=True, kw_only=True):
    """The speech in the form that crops are cut from."""

    takes, gives = Kind.SPEECH, Kind.FRAMES

    def apply(self, model: None, value: list[Speech]) -> list[NDArray[np.float16]]:
        return [speech_samples(one.waveform.samples, one.waveform.rate, one.mask) for one in value]
