"""Frozen models as JSON plus arrays, in a safetensors file. Reading one never runs code."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from voxatom.products.quantised import dequantised
from voxatom.systems.stage import Stage

Tensors = dict[str, NDArray[Any]]

_LARGE = 1 << 16  # entries from which an array is stored at reduced precision


def model_type(stage: Stage[Any]) -> Any:
    """What the stage's `train` returns."""
    train = getattr(stage, "train", None)
    return get_type_hints(train, localns={"Job": Any})["return"] if train and stage.learns else None


def encode(model: Any, tensors: Tensors, *, bits: int = 32) -> Any:
    """Describe a model in JSON's types, and put its arrays into `tensors`.

    A large float array is kept as integers of `bits` bits, with a scale for each row. Equal ones are
    kept once.
    """

    def store(array: object) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        if not isinstance(array, np.ndarray):
            raise NotImplementedError(f"a model cannot hold a {type(array).__name__}")
        if array.dtype.kind in "UO":
            return {"text": array.tolist()}
        name = f"{len(tensors):04}"
        if bits == 32 or array.dtype.kind != "f" or array.ndim < 2 or array.size < _LARGE:
            tensors[name] = np.array(array, order="C", copy=None)
            return {"tensor": name}
        axes = tuple(range(1, array.ndim))
        peaks = np.maximum(array.max(axes, keepdims=True), -array.min(axes, keepdims=True))
        scales = np.where(peaks > 0, peaks / (2 ** (bits - 1) - 1), 1).astype(array.dtype)
        steps = np.rint(array / scales).astype(f"int{bits}", order="C")
        holder = next((other for other, held in tensors.items() if np.array_equal(held, steps)), name)
        tensors.setdefault(holder, steps)
        tensors[f"{name}.scales"] = np.ascontiguousarray(scales)
        return {"tensor": holder, "scales": f"{name}.scales"}

    return msgspec.to_builtins(model, enc_hook=store, str_keys=True)


def decode(described: Any, cls: Any, tensors: Mapping[str, NDArray[Any]]) -> Any:
    """The inverse of `encode`, checked against the model's type."""

    def fetch(_: type, reference: Any) -> NDArray[Any]:
        if "text" in reference:
            return np.array(reference["text"], str)
        array = tensors[reference["tensor"]]
        return dequantised(array, tensors[reference["scales"]]) if "scales" in reference else array

    return msgspec.convert(described, cls, dec_hook=fetch, str_keys=True)


def checksum(header: Any, tensors: Tensors) -> int:
    """A CRC of everything, since safetensors has none and a changed weight would only change the scores."""
    names = sorted(tensors)
    total = zlib.crc32(
        msgspec.json.encode([header, [(n, tensors[n].dtype.name, tensors[n].shape) for n in names]])
    )
    for name in names:
        total = zlib.crc32(tensors[name].data, total)
    return total


def to_bytes(header: Any, tensors: Tensors) -> bytes:
    return safetensors.numpy.save(tensors, {"voxatom": msgspec.json.encode(header).decode()})


def from_bytes(content: bytes) -> tuple[Any, Tensors]:
    tensors = safetensors.numpy.load(content)
    length = int.from_bytes(content[:8], "little")  # the library gives metadata only from a path
    return msgspec.json.decode(
        msgspec.json.decode(content[8 : 8 + length])["__metadata__"]["voxatom"]
    ), tensors


def read(path: Path, *, arrays: bool = True) -> tuple[Any, Tensors]:
    with safetensors.safe_open(path, "numpy") as file:
        names = file.keys() if arrays else ()
        return msgspec.json.decode(file.metadata()["voxatom"]), {n: file.get_tensor(n) for n in names}
