"""Turning a network's convolutions into 8-bit ones, which a CPU runs faster."""

import logging
from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace

from voxatom.arrays import Floats
from voxatom.files import scratch
from voxatom.pretrained.extra import library


def quantised(content: bytes, input_name: str, examples: Sequence[Floats]) -> bytes:
    """An ONNX file with integer convolutions, scaled to the values that the examples give in each layer."""
    tools = library("onnxruntime.quantization")
    feeds = ({input_name: frames[None]} for frames in examples)
    # The library logs advice on the root logger, which would give that a handler for good.
    logging.root.addHandler(sink := logging.NullHandler())
    try:
        with scratch() as folder:
            (path := folder / "network.onnx").write_bytes(content)
            tools.quantize_static(
                path,
                result := folder / "quantised.onnx",
                SimpleNamespace(get_next=partial(next, feeds, None)),
                quant_format=tools.QuantFormat.QOperator,
                op_types_to_quantize=["Conv", "Relu"],
                per_channel=True,
                activation_type=tools.QuantType.QUInt8,
                weight_type=tools.QuantType.QInt8,
            )
            return result.read_bytes()
    finally:
        logging.root.removeHandler(sink)
