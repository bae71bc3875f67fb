"""Turning a network's convolutions into 8-bit ones, which a CPU runs faster."""

import logging
from collections.abc import Sequence
from functools import cache, partial
from types import SimpleNamespace

import numpy as np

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


@cache
def products_saturate() -> bool:
    """Whether onnxruntime's quickest 8-bit products go wrong here, as on x86 processors without VNNI."""
    onnx, size = library("onnx"), 64
    helper, types = onnx.helper, onnx.TensorProto
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["values", "weights"], ["sums"])],
        "probe",
        [helper.make_tensor_value_info("values", types.UINT8, [size, size])],
        [helper.make_tensor_value_info("sums", types.INT32, [size, size])],
        [onnx.numpy_helper.from_array(np.full((size, size), 127, np.int8), "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    runtime = library("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    [sums] = session.run(None, {"values": np.full((size, size), 255, np.uint8)})
    return bool((sums != size * 255 * 127).any())
