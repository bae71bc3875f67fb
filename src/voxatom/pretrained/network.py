"""An ONNX network that is held in memory, and so travels inside a model file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.errors import VoxatomError
from voxatom.pretrained.extra import library
from voxatom.pretrained.quantisation import products_saturate, quantised

USUAL_BANDS = 80
USE_ANOTHER = "Use a speaker model of WeSpeaker or 3D-Speaker."
_MOST_BANDS = 128

# The exhaustive search would be repeated for every new length, and TF32 would move the scores.
_GPU = ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"})


@dataclass(frozen=True)
class Network:
    """Maps filterbank frames to an embedding.

    Attributes:
        content: The bytes of the ONNX file.
    """

    content: Indices

    def __call__(self, frames: Floats) -> Floats:
        """Embed one stretch, shape (t, bands). It is never padded into a batch, which would change it."""
        session = self._session
        try:
            embedding = session.run(None, {self.input_name: frames[None]})[-1]
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise VoxatomError(
                f"the network cannot embed [1, frames, {self.bands}]: {_summary(error)}"
            ) from None
        if np.ndim(embedding) != 2 or len(embedding) != 1 or not np.isfinite(embedding).all():
            raise VoxatomError(
                f"the network gave shape {list(np.shape(embedding))}, not one row of finite numbers. "
                f"{USE_ANOTHER}"
            )
        return embedding[0].astype(np.float32)

    def quantised(self, examples: Sequence[Floats]) -> "Network":
        try:
            content = quantised(self.content.tobytes(), self.input_name, examples)
        except (
            Exception
        ) as error:  # The quantiser raises errors of many kinds on graphs that it does not know.
            raise VoxatomError(f"onnxruntime could not convert it ({_cause(error)}).") from None
        return Network(np.frombuffer(content, np.uint8))

    @property
    def input_name(self) -> str:
        return next((given.name for given in self._session.get_inputs()), "")

    @cached_property
    def bands(self) -> int:
        """The width of a frame: the input's last axis, if that is fixed and could be a filterbank."""
        shape: list[Any] = next((given.shape for given in self._session.get_inputs()), [])
        return int(shape[-1]) if shape and shape[-1] in range(1, _MOST_BANDS + 1) else USUAL_BANDS

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers get the bytes, and open sessions of their own."""
        return Network, (self.content,)

    @cached_property
    def _session(self) -> Any:
        onnx, runtime = library("onnx"), library("onnxruntime")
        content = self.content.tobytes()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # recordings are spread over the cores instead
        options.enable_mem_pattern = False  # it would keep a plan for every length that it meets
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        # Exact 8-bit sums give the same scores on every processor. This way to them takes twice as long.
        options.add_session_config_entry("session.x64quantprecision", str(int(products_saturate())))
        providers: list[Any] = ["CPUExecutionProvider"]
        if _GPU[0] in runtime.get_available_providers():
            runtime.preload_dlls()
            providers.insert(0, _GPU)
        try:
            if not _names_other_files(onnx.load_model_from_string(content)):
                return runtime.InferenceSession(content, options, providers)
        except Exception as error:
            raise VoxatomError(f"the network is not valid ONNX: {_summary(error)}") from None
        raise VoxatomError(
            "the network keeps its weights in other files, which voxatom never opens. If you trust it, make "
            'it one file: onnx.save(onnx.load("model.onnx"), "whole.onnx").'
        )


def _names_other_files(message: Any) -> bool:
    """Whether a tensor anywhere in a protobuf message is external, so that a model could read any file."""
    if message.DESCRIPTOR.name == "TensorProto":
        return bool(message.data_location or message.external_data)
    nested = (value for field, value in message.ListFields() if field.message_type)
    return any(
        _names_other_files(inner)
        for value in nested
        for inner in ([value] if hasattr(value, "DESCRIPTOR") else value)
    )


def _summary(error: Exception) -> str:
    return f"{_cause(error)}. {USE_ANOTHER}"


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:300].rstrip(".")
