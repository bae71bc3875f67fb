"""The network in PyTorch, as it is trained. `network.py` describes it."""

import torch
from torch import Tensor, nn

from voxatom.arrays import Floats
from voxatom.tdnn.inputs import BANDS
from voxatom.tdnn.network import LEAST_VARIANCE, Convolution, Network

_FRONT_CHANNELS = 32
_ATTENTION_CHANNELS = 64


class Layer(nn.Module):
    """A convolution and its batch normalisation, over (batch, channels, steps, bands)."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: tuple[int, int] = (1, 1),
        strides: tuple[int, int] = (1, 1),
        dilation: int = 1,
    ) -> None:
        super().__init__()
        padding = size[0] // 2 * dilation, size[1] // 2
        self.convolution = nn.Conv2d(inputs, outputs, size, strides, padding, (dilation, 1), bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, layer: Tensor) -> Tensor:
        return self.norm(self.convolution(layer))

    def folded(self) -> Convolution:
        scale, shift = _affine(self.norm)
        weights = _array(self.convolution.weight).transpose(2, 3, 1, 0) * scale
        (in_time, in_frequency), dilation = self.convolution.stride, self.convolution.dilation[0]
        return Convolution(weights.copy(), shift, (in_time, in_frequency), dilation)


class Tdnn(nn.Module):
    def __init__(self, *, channels: int, blocks: int, dimensions: int) -> None:
        super().__init__()
        narrow, hidden, top = _FRONT_CHANNELS, 2 * channels // 3, 2 * channels
        self.front = [
            Layer(1, narrow // 2, (5, 5), (2, 2)),
            Layer(narrow // 2, narrow, (3, 3), (2, 1)),
            Layer(narrow, narrow, (3, 3)),
            Layer(narrow, narrow, (3, 3), (1, 2)),
            Layer(narrow, narrow, (3, 3)),
        ]
        self.bottleneck = Layer(narrow * BANDS // 4, channels)
        self.blocks = [
            (Layer(channels, hidden, (3, 1), dilation=1 + block % 3), Layer(hidden, channels))
            for block in range(blocks)
        ]
        for _, last in self.blocks:
            nn.init.constant_(last.norm.weight, 0.3)
        self.top = Layer(channels, top)
        self.attention = Layer(channels, _ATTENTION_CHANNELS), Layer(_ATTENTION_CHANNELS, 1)
        self.output = Layer(2 * top, dimensions)
        self.output.norm.requires_grad_(False)  # so that embeddings stay centred
        self.registered = nn.ModuleList([*self.front, *sum(self.blocks, ()), *self.attention])

    def forward(self, frames: Tensor) -> Tensor:
        """From (batch, frames, bands) to (batch, dimensions). With channels last, no reshaping copies."""
        layer = self.front[0](frames[:, None]).relu_().contiguous(memory_format=torch.channels_last)
        for convolution in self.front[1:]:
            found = convolution(layer).relu_()
            layer = found + layer if found.shape == layer.shape else found
        layer = self.bottleneck(layer.permute(0, 2, 3, 1).flatten(2)[:, :, None].permute(0, 3, 1, 2)).relu_()
        for first, second in self.blocks:
            layer = layer + second(first(layer).relu_())
        features = self.top(layer).relu_().permute(0, 2, 3, 1)[:, :, 0].float()
        weights = self.attention[1](self.attention[0](layer).tanh()).flatten(2).float().softmax(2)
        with torch.autocast(frames.device.type, enabled=False):
            means = weights @ features
            deviations = (weights @ features.square() - means.square()).clamp(min=LEAST_VARIANCE).sqrt()
            return self.output(torch.cat([means, deviations], 2).flatten(1)[..., None, None]).flatten(1)

    def folded(self) -> Network:
        return Network(
            tuple(layer.folded() for layer in self.front),
            self.bottleneck.folded(),
            tuple((first.folded(), second.folded()) for first, second in self.blocks),
            self.top.folded(),
            (self.attention[0].folded(), self.attention[1].folded()),
            self.output.folded(),
        )


def _affine(norm: nn.BatchNorm2d) -> tuple[Floats, Floats]:
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return _array(scale), _array(norm.bias - scale * norm.running_mean)


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
