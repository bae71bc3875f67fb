"""What the training of the segmenter and of the projection share. It needs PyTorch."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from voxatom.tdnn.muon import muon_step

_STRETCHES = 72  # of a talk, at most
_LEAST_HOPS = 4


class Learner(nn.Module):
    """Linear layers of the given inputs and outputs, whose embeddings part the voices of one recording."""

    def __init__(self, *sizes):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.ModuleList(nn.Linear(*size) for size in sizes)
        self.scale, self.threshold = nn.Parameter(torch.tensor(2.3)), nn.Parameter(torch.tensor(0.5))

    def voice_loss(self, embeddings, turns, rng):
        """Each stretch of one voice must lie nearer to that speaker's other turns than to the other speakers,
        and on the right side of a threshold that all channels share.

        Args:
            embeddings, turns: Shapes (talks, hops, dimensions) and (talks, speakers, hops).
        """
        members, who, turn = map(np.array, zip(*(_stretches(own, rng) for own in turns), strict=True))
        sizes, own = members.sum(axis=2), who[..., None] == np.arange(turns.shape[1])
        # For each stretch and each speaker, that speaker's stretches in other turns.
        others = own.transpose(0, 2, 1)[:, None] & (turn[:, :, None] != turn[:, None])[:, :, None]
        known = np.vecdot(others, sizes[:, None, None]) >= _LEAST_HOPS
        if not (
            used := (sizes >= _LEAST_HOPS - 1) & (known & own).any(axis=2) & (known.sum(axis=2) > 1)
        ).any():
            return 0 * embeddings.sum()
        sums = torch.from_numpy(members) @ embeddings
        centres = (torch.from_numpy(others).flatten(1, 2).float() @ sums).unflatten(1, others.shape[1:3])
        cosines = (
            functional.normalize(centres[used], dim=2) * functional.normalize(sums[used])[:, None]
        ).sum(2)
        known, own = torch.from_numpy(known[used]), torch.from_numpy(own[used])
        odds = self.scale.exp() * (cosines - self.threshold - 0.1 * own)
        ranking = -odds.masked_fill(~known, -100).log_softmax(1)[own].mean()
        sides = functional.softplus(-odds[own]).mean() + functional.softplus(odds[known & ~own]).mean()
        return ranking + sides / 2

    def learn(self, loss, updates):
        """Lower the loss, which draws a new batch each time that it is called."""
        momenta = {layer.weight: torch.zeros_like(layer.weight) for layer in self.layers}
        adam = torch.optim.Adam(
            [weights for weights in self.parameters() if weights not in momenta], fused=True
        )
        losses = []
        for update in range(updates):
            (value := loss()).backward()
            pace = min((update + 1) / 50, 1, (1 - update / updates) / 0.7)
            for weights, momentum in momenta.items():
                muon_step(weights, momentum, rate=0.01 * pace, decay=0.1, precision=torch.bfloat16)
            adam.param_groups[0]["lr"] = 0.003 * pace
            adam.step()
            adam.zero_grad()
            losses.append(value.item())
            if len(losses) % 500 == 0:
                print(f"Update {len(losses)}: loss {np.mean(losses[-500:]):.3f}", flush=True)

    def arrays(self, taps):
        """Every layer's weights as a convolution with so many taps, and then their biases."""
        weights = [
            layer.weight.T.reshape(count, 1, -1, layer.out_features)
            for layer, count in zip(self.layers, taps, strict=True)
        ]
        return [one.detach().half().numpy() for one in (*weights, *(layer.bias for layer in self.layers))]


def _stretches(turns, rng):
    """Cut the hops with one speaker into stretches of 1 to 2 s. Gives their hops, speakers and turns."""
    alone = np.flatnonzero(np.count_nonzero(turns, axis=0) == 1)
    who, turn = turns[:, alone].argmax(axis=0), turns[:, alone].max(axis=0).astype(int)
    keys = turn * turns.shape[1] + (alone + rng.integers(9)) // rng.integers(5, 12)
    _, firsts, stretches = np.unique(keys, True, True)
    members = np.zeros((_STRETCHES, turns.shape[1]), np.float32)
    members[:, alone] = stretches == np.arange(_STRETCHES)[:, None]
    return members, *(np.pad(values[firsts], (0, _STRETCHES))[:_STRETCHES] for values in (who, turn))
