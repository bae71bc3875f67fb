"""Train the network that follows conversations: `python -m recipes.diarization.segmenter`. It needs PyTorch.

Run `python -m recipes.diarization` afterwards.
"""

import numpy as np
import torch
from torch.nn import functional

from recipes.diarization.learning import Learner
from recipes.diarization.lessons import STEPS, colouring, in_focus, lessons, training_speakers
from voxatom.diarization.segmenter import DILATIONS, DIMENSIONS, compressed, in_halves
from voxatom.diarization.windows import HOP
from voxatom.tasks.segmentation import SEGMENTER_FILE
from voxatom.tdnn.inputs import BANDS

_UPDATES, _BATCH = 3200, 4
_WIDTH = 128


class Module(Learner):
    """`Segmenter` in PyTorch."""

    def __init__(self):
        blocks = [(3 * _WIDTH, _WIDTH // 2), (_WIDTH // 2, _WIDTH)] * len(DILATIONS)
        top = (_WIDTH, 2 * _WIDTH), (2 * _WIDTH, 2 + DIMENSIONS)
        super().__init__((2 * BANDS, 2 * _WIDTH), (2 * _WIDTH, _WIDTH), *blocks, *top)

    def forward(self, layer):
        front, *blocks, top = zip(self.layers[::2], self.layers[1::2], strict=True)
        layer = front[1](front[0](layer).relu_())
        for (first, second), gap in zip(blocks, DILATIONS, strict=True):
            padded = functional.pad(layer, (0, 0, gap, gap))
            context = torch.cat([padded[:, : -2 * gap], layer, padded[:, 2 * gap :]], 2)
            layer = layer + second(first(context).relu_())
        return top[1](top[0](layer).relu_()).float()

    def arrays(self):
        return super().arrays([1, 1, *[3, 1] * len(DILATIONS), 1, 1])


def example(powers, turns, musical):
    return np.log(in_halves(powers) + 1e-12).astype(np.float16), turns, musical


def trained(examples):
    module, rng = Module(), np.random.default_rng(0)

    def heard(logs, turns, _):
        return compressed(np.exp(logs + colouring(STEPS, rng)[:, None]), in_focus(turns, rng))

    def loss():
        batch = [examples[place] for place in rng.integers(len(examples), size=_BATCH)]
        with torch.autocast("cpu", torch.bfloat16):
            outputs = module(torch.from_numpy(np.array([heard(*one) for one in batch])))
        turns, musical = (np.array([one[place] for one in batch]) for place in (1, 2))
        spoken = turns.any(axis=1)
        # Music is learned against speech alone, so that a pause says nothing on it.
        targets, weights = (
            torch.from_numpy(np.stack(both, axis=2)).float()
            for both in ((spoken, musical), (np.full(musical.shape, 5), 3 * spoken + 4 * musical))
        )
        activity = 2 * functional.binary_cross_entropy_with_logits(outputs[..., :2], targets, weights)
        hops = outputs[..., 2:].unflatten(1, (-1, HOP)).sum(2)
        return activity + module.voice_loss(hops, turns[..., HOP // 2 :: HOP], rng)

    module.learn(loss, _UPDATES)
    return module


if __name__ == "__main__":
    np.savez(SEGMENTER_FILE, *trained([example(*one) for one in lessons(training_speakers())]).arrays())
