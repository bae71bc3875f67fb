"""Training the network to tell its speakers apart, and to take a channel for nobody.

The loss is the additive-margin softmax (Wang et al., 2018). Each batch is made of groups of speakers who
share a channel, and the squared length of a group's mean embedding is added, as that is what they share.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from voxatom.tdnn.channels import Augment, degraded, recorded, varied
from voxatom.tdnn.crops import Crops
from voxatom.tdnn.inputs import BANDS, compressed
from voxatom.tdnn.module import Tdnn
from voxatom.tdnn.muon import muon_step
from voxatom.tdnn.network import Network

Checkpoint: TypeAlias = dict[str, NDArray[Any]]

_GROUP = 16
_GROUPS = 4
_LENGTHS = (120, 160, 200, 240)
FRAMES_PER_STEP = _GROUP * _GROUPS * sum(_LENGTHS) // len(_LENGTHS)

_SCALE = 30
_WARM_UP = 30  # steps


@dataclass(frozen=True)
class Schedule:
    """The `tdnn` stage describes these."""

    steps: int
    learning_rate: float
    weight_decay: float
    margin: float
    channel_penalty: float
    floor: float
    augmentations: Sequence[Augment]
    seed: int


class Trainer:
    """A network with its classifier and optimisers, on a GPU if there is one."""

    def __init__(
        self, crops: Crops, schedule: Schedule, *, channels: int, blocks: int, dimensions: int
    ) -> None:
        self.crops, self.schedule = crops, schedule
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.precision = torch.bfloat16 if _has_bfloat16(self.device) else torch.float32
        with torch.random.fork_rng([]):
            torch.manual_seed(schedule.seed)
            self.module = Tdnn(channels=channels, blocks=blocks, dimensions=dimensions)
            centres = 0.05 * torch.randn(crops.classes, dimensions)
        self.module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.centres = centres.to(self.device).requires_grad_()
        self.step = torch.tensor(0)
        learned = [weights for weights in self.module.parameters() if weights.requires_grad]
        self.momenta = {w: torch.zeros_like(w) for w in learned if w.ndim > 1 and len(w) > 1}
        others = [weights for weights in learned if weights not in self.momenta]
        groups = [
            {"params": others, "weight_decay": 0, "peak": 0.004},
            {"params": [self.centres], "peak": 0.02},
        ]
        self.adam = torch.optim.AdamW(groups, lr=0, fused=True)
        for weights in (*others, self.centres):  # An empty step makes Adam's state, for checkpoints to fill.
            weights.grad = torch.zeros_like(weights)
        self.adam.step()

    def checkpoint(self) -> Checkpoint:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self._state().items()}

    def advance(self, checkpoint: Checkpoint, steps: int) -> tuple[Checkpoint, float]:
        """Go on from a checkpoint for at most so many steps, and give the next one and the mean loss."""
        self._restore(checkpoint)
        numbers = range(int(self.step), min(int(self.step) + steps, self.schedule.steps))
        losses = [self._learn(number) for number in numbers]
        self.step += len(losses)
        return self.checkpoint(), float(np.mean(losses))

    def network(self, checkpoint: Checkpoint) -> Network:
        self._restore(checkpoint)
        return self.module.folded()

    def _learn(self, step: int) -> float:
        """The rate falls to zero over the last 70 % of the steps. The margin rises over the first 25 %."""
        schedule, done = self.schedule, step / self.schedule.steps
        frames, speakers = self._batch(np.random.default_rng([schedule.seed, step]))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            embeddings = functional.normalize(self.module(frames))
        cosines = embeddings @ functional.normalize(self.centres).T
        margins = schedule.margin * min(4 * done, 1) * functional.one_hot(speakers, len(self.centres))
        shared = embeddings.view(_GROUPS, _GROUP, -1).mean(1).square().sum(1).mean()
        loss = (
            functional.cross_entropy(_SCALE * (cosines - margins), speakers)
            + schedule.channel_penalty * shared
        )
        loss.backward()

        pace = min((step + 1) / _WARM_UP, 1, (1 - done) / 0.7)
        for weights, momentum in self.momenta.items():
            rate = pace * schedule.learning_rate
            muon_step(weights, momentum, rate=rate, decay=schedule.weight_decay, precision=self.precision)
        for group in self.adam.param_groups:
            group["lr"] = pace * group["peak"]
        self.adam.step()
        self.adam.zero_grad()
        return loss.item()

    def _batch(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        crops, speakers = self.crops.draw(_GROUPS * _GROUP, rng.choice(_LENGTHS), rng)
        augmentations, groups = self.schedule.augmentations, []
        for group in np.split(crops, _GROUPS):
            powers = recorded(group, augmentations[int(rng.integers(len(augmentations)))], rng)
            groups.append(degraded(varied(powers, rng), rng))
        frames = compressed(np.concatenate(groups), self.schedule.floor)
        for crop in frames[::2]:  # SpecAugment's frequency mask
            crop[:, rng.integers(BANDS) :][:, : rng.integers(1, 9)] = 0
        return torch.from_numpy(frames).to(self.device), torch.from_numpy(speakers).to(self.device)

    def _state(self) -> dict[str, Tensor]:
        moments = [*self.momenta.values(), *(t for state in self.adam.state.values() for t in state.values())]
        numbered = {f"moment {number}": tensor for number, tensor in enumerate(moments)}
        return self.module.state_dict() | numbered | {"centres": self.centres, "step": self.step}

    @torch.no_grad()
    def _restore(self, checkpoint: Checkpoint) -> None:
        for name, tensor in self._state().items():
            tensor.copy_(torch.tensor(checkpoint[name]).reshape(tensor.shape))


def _has_bfloat16(device: torch.device) -> bool:
    """Without hardware for it, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
