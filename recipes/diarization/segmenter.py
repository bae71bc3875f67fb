"""Train the network that follows conversations: `python -m recipes.diarization.segmenter`. It needs PyTorch.

It learns from talks that are simulated from `train` and `train-extra`, each through one channel. Run
`python -m recipes.diarization` afterwards.
"""

from dataclasses import replace

import numpy as np
import soxr
import torch
from torch import nn
from torch.nn import functional

from recipes.diarization.channels import RATE, any_channel, other_sound
from recipes.diarization.talks import FRAME, MEETING, Speaker, alike, anyone, sessions, talk
from voxatom.diarization.segmenter import (
    BANDS,
    DILATIONS,
    DIMENSIONS,
    STEP,
    STEPS_PER_SECOND,
    compressed,
    step_powers,
)
from voxatom.features.spectra import power_spectra
from voxatom.tasks.segmentation import SEGMENTER_FILE
from voxatom.tdnn.muon import muon_step

TALKS, UPDATES = 3000, 6000

_SECONDS = 40
_STEPS = _SECONDS * STEPS_PER_SECOND
_CAST, _BATCH = 6, 5
_WIDTH = 128
_PLACES = np.linspace(-1, 1, BANDS, dtype=np.float32)


def training_speakers(rng):
    """Up to a minute of each, from all over their longest session."""
    everyone = []
    for own in (*sessions("train"), *sessions("train-extra")):
        speaker = Speaker.of(anyone(own[0], len(own[0]), rng), 60)
        speaker = replace(speaker, frames=speaker.frames.astype(np.float16))
        everyone += [speaker] * (1 + (len(speaker.frames) > 2000) * (speaker.kind[0] in ("ls", "cd")) * 2)
    return everyone


def example(everyone, rng):
    """A talk's log mel powers, and each speaker's turn in each step. Its speed makes new speakers."""
    cast = list(
        {id(one): one for one in (alike if rng.random() < 0.85 else anyone)(everyone, _CAST, rng)}.values()
    )
    style = replace(
        MEETING, turns=(0.8, 3.6), pauses=(0, 0.5), overlap=0.2, asides=0.2, levels=2.5, lulls=0.03
    )
    speed = np.exp(rng.uniform(-0.15, 0.15))
    samples, heard = talk(cast, int(_SECONDS * speed) + 1, style, rng)
    if rng.random() < 0.15:  # a long stretch, or all, without speech
        start = max(rng.integers(-1000, 3000), 0)
        silent = samples[start * FRAME :]
        silent[:] = np.resize(other_sound(12 * RATE, rng), len(silent)) * 0.04 * 10 ** rng.uniform(-2, 0)
        heard[:, start:] = 0
    samples = soxr.resample(samples, speed, 1, "LQ")[: _SECONDS * RATE + 2 * FRAME]
    powers = step_powers(power_spectra(any_channel(rng).apply(samples, RATE, rng), RATE))
    turns = heard[:, ((np.arange(_STEPS) * STEP + 2.75) * speed).astype(int)]
    return np.log(powers + 1e-12).astype(np.float16), np.pad(turns, ((0, _CAST - len(cast)), (0, 0)))


def _coloured(logs, rng):
    """Through a random microphone, from which the speakers turn away a little now and then."""
    bumps = np.cos(np.outer(_PLACES + 1, np.arange(1, 9)) * np.pi / 2) @ rng.normal(
        0, 0.6 / np.arange(1, 9) ** 0.5
    )
    tilts = np.interp(np.arange(_STEPS), np.linspace(0, _STEPS, 16), rng.normal(0, rng.uniform(0, 0.5), 16))
    gains = tilts.astype(np.float32)[:, None, None] * _PLACES + (bumps * rng.random()).astype(np.float32)
    return compressed(np.exp(logs + gains))


class Module(nn.Module):
    """`Segmenter` in PyTorch. It also learns to find overlap, but too poorly to lower the DER."""

    def __init__(self):
        super().__init__()
        blocks = [(3 * _WIDTH, _WIDTH // 2), (_WIDTH // 2, _WIDTH)] * len(DILATIONS)
        top = (_WIDTH, 2 * _WIDTH), (2 * _WIDTH, 2 + DIMENSIONS)
        sizes = (2 * BANDS, 2 * _WIDTH), (2 * _WIDTH, _WIDTH), *blocks, *top
        self.layers = nn.ModuleList(nn.Linear(*size) for size in sizes)
        self.scale, self.threshold = nn.Parameter(torch.tensor(2.3)), nn.Parameter(torch.tensor(0.5))

    def forward(self, layer):
        front, *blocks, top = zip(self.layers[::2], self.layers[1::2], strict=True)
        layer = front[1](front[0](layer).relu_())
        for (first, second), gap in zip(blocks, DILATIONS, strict=True):
            padded = functional.pad(layer, (0, 0, gap, gap))
            context = torch.cat([padded[:, : -2 * gap], layer, padded[:, 2 * gap :]], 2)
            layer = layer + second(first(context).relu_())
        return top[1](top[0](layer).relu_()).float()

    def arrays(self):
        """Every layer's weights, and then their biases, without the output for overlap."""
        taps = [1, 1, *[3, 1] * len(DILATIONS), 1, 1]
        weights = [
            layer.weight.T.reshape(count, 1, -1, layer.out_features)
            for layer, count in zip(self.layers, taps, strict=True)
        ]
        weights, biases = (
            [one.detach().half().numpy() for one in kind]
            for kind in (weights, [layer.bias for layer in self.layers])
        )
        return [*weights[:-1], np.delete(weights[-1], 1, -1), *biases[:-1], np.delete(biases[-1], 1)]

    def voice_loss(self, embeddings, turns, rng):
        """Each second of one voice must lie nearer to that speaker's other turns than to the other speakers,
        and on the right side of a threshold that all channels share.
        """
        alone = np.flatnonzero(np.count_nonzero(turns, axis=0) == 1)
        who, turn = turns[:, alone].argmax(axis=0), turns[:, alone].max(axis=0).astype(int)
        keys = turn * _STEPS + (alone + rng.integers(40)) // rng.integers(20, 45)
        _, firsts, windows, sizes = np.unique(keys, True, True, True)
        sums = torch.zeros(len(firsts), DIMENSIONS).index_add(0, torch.from_numpy(windows), embeddings[alone])
        who, turn = who[firsts], turn[firsts]
        others = (who == np.arange(_CAST)[:, None]) & (turn[:, None, None] != turn)
        known, own = others @ sizes >= 20, who[:, None] == np.arange(_CAST)
        if not (used := (sizes >= 10) & known[own] & (known.sum(axis=1) > 1)).any():
            return 0
        centres = functional.normalize(torch.from_numpy(others[used]).float() @ sums, dim=2)
        cosines = (centres * functional.normalize(sums[used])[:, None]).sum(2)
        known, own = torch.from_numpy(known[used]), torch.from_numpy(own[used])
        odds = self.scale.exp() * (cosines - self.threshold - 0.1 * own)
        ranking = -odds.masked_fill(~known, -100).log_softmax(1)[own].mean()
        return (
            ranking
            + (functional.softplus(-odds[own]).mean() + functional.softplus(odds[known & ~own]).mean()) / 2
        )


def trained(examples, rng, updates=UPDATES):
    torch.manual_seed(0)
    module = Module()
    momenta = {layer.weight: torch.zeros_like(layer.weight) for layer in module.layers}
    adam = torch.optim.Adam(
        [weights for weights in module.parameters() if weights not in momenta], fused=True
    )
    losses = []
    for update in range(updates):
        batch = [examples[place] for place in rng.integers(len(examples), size=_BATCH)]
        with torch.autocast("cpu", torch.bfloat16):
            outputs = module(torch.from_numpy(np.array([_coloured(logs, rng) for logs, _ in batch])))
        counts = torch.from_numpy(np.array([np.count_nonzero(turns, axis=0) for _, turns in batch]))
        activity = functional.binary_cross_entropy_with_logits(
            outputs[..., :2], (counts[..., None] > torch.arange(2)).float()
        )
        voices = sum(
            module.voice_loss(own, turns, rng)
            for own, (_, turns) in zip(outputs[..., 2:], batch, strict=True)
        )
        (2 * activity + voices / _BATCH).backward()

        pace = min((update + 1) / 50, 1, (1 - update / updates) / 0.7)
        for weights, momentum in momenta.items():
            muon_step(weights, momentum, rate=0.008 * pace, decay=0.1, precision=torch.bfloat16)
        adam.param_groups[0]["lr"] = 0.003 * pace
        adam.step()
        adam.zero_grad()
        losses.append([activity.item(), torch.as_tensor(voices).item() / _BATCH])
        if (update + 1) % 250 == 0:
            print(
                update + 1, "activity and voice losses:", np.mean(losses[-250:], axis=0).round(3), flush=True
            )
    return module


def main():
    rng = np.random.default_rng(0)
    everyone = training_speakers(rng)
    np.savez(SEGMENTER_FILE, *trained([example(everyone, rng) for _ in range(TALKS)], rng).arrays())


if __name__ == "__main__":
    main()
