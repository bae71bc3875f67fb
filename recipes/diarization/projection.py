"""Train the projection of the built-in network's steps: `python -m recipes.diarization.projection`.

It needs PyTorch. Run it whenever that network changes, and `python -m recipes.diarization` afterwards.
"""

import numpy as np
import torch

from recipes.diarization.learning import Learner
from recipes.diarization.lessons import STEPS, colouring, in_focus, lessons, training_speakers
from voxatom.diarization.projection import PROJECTED, hop_features
from voxatom.diarization.segmenter import STEP
from voxatom.diarization.windows import HOP
from voxatom.tasks.segmentation import PROJECTION_FILE, built_in_network
from voxatom.tdnn.inputs import floored_logs

_UPDATES, _BATCH = 2400, 8
_WIDTH = 384
_DROPOUT = 0.25


class Module(Learner):
    """`Projection` in PyTorch, for inputs that lose their `mean` first."""

    def __init__(self, mean):
        super().__init__((len(mean), _WIDTH), (_WIDTH, PROJECTED))
        self.mean = torch.from_numpy(mean).float()

    def forward(self, hops, gains=1):
        return self.layers[1](self.layers[0]((hops - self.mean) * gains).relu_()).float()

    def arrays(self):
        first, second, bias, last = super().arrays([1, 1])
        return first, second, bias - self.mean.numpy() @ first[0, 0], last


def example(powers, turns, rng):
    """The features and turns of each hop of speech, and zeros to fill the talk's length. None without any."""
    node, steps = built_in_network(), (powers * np.exp(colouring(len(powers), rng))).reshape(STEPS, STEP, -1)
    levels = steps.sum(axis=(1, 2))
    if len(spoken := np.flatnonzero(turns.any(axis=0) & (levels > 0.002 * levels.mean()))) < STEPS // 5:
        return None
    logs = floored_logs(steps[spoken].reshape(len(spoken) * STEP, -1), node.stage.floor)
    logs -= logs[np.repeat(in_focus(turns[:, spoken], rng), STEP)].mean(axis=0)
    hops, turns = hop_features(logs, node.model.steps(logs)[0]), turns[:, spoken[HOP // 2 :: HOP]]
    return tuple(
        np.pad(values, ((0, STEPS // HOP - len(values)), (0, 0)))
        for values in (hops.astype(np.float16), turns.T)
    )


def trained(examples):
    examples, rng = [one for one in examples if one], np.random.default_rng(0)
    module = Module(
        np.vstack([hops[turns.any(axis=1)] for hops, turns in examples[:200]]).mean(0, np.float32)
    )

    def loss():
        batch = [examples[place] for place in rng.integers(len(examples), size=_BATCH)]
        hops, turns = map(np.array, zip(*batch, strict=True))
        gains = (torch.rand(_BATCH, 1, hops.shape[2]) > _DROPOUT) / (1 - _DROPOUT)
        with torch.autocast("cpu", torch.bfloat16):
            embeddings = module(torch.from_numpy(hops), gains)
        return module.voice_loss(embeddings, turns.transpose(0, 2, 1), rng)

    module.learn(loss, _UPDATES)
    return module


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    np.savez(
        PROJECTION_FILE,
        *trained(example(powers, turns, rng) for powers, turns, _ in lessons(training_speakers())).arrays(),
    )
