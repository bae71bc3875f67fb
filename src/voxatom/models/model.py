"""A trained system, and the one file that holds it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
from safetensors import SafetensorError

from voxatom.audio.source import AudioLike, as_source
from voxatom.data.corpus import Utterance
from voxatom.errors import VoxatomError
from voxatom.files import FileKind, PathLike, replacing
from voxatom.models.migration import from_format_1
from voxatom.models.names import BUILT_IN, model_file
from voxatom.models.plan import make_node
from voxatom.stages import stage_name
from voxatom.systems import storage
from voxatom.systems.graph import ancestry
from voxatom.systems.keys import file_stamp
from voxatom.systems.recordings import Recordings
from voxatom.systems.runtime.compute import compute
from voxatom.systems.stage import Node
from voxatom.systems.values import Kind, ScorerInputs, concatenate

FORMAT = 2
MODEL_FILE = FileKind("a model", rb'.{8}\{"__metadata__":\{"voxatom":')


@dataclass(frozen=True)
class Provenance:
    """Where a model came from. It holds counts, and no names of speakers or files.

    Attributes:
        traces: Each iterative stage's objective, iteration by iteration.
        recalibrated: Whether `calibrated_on` is a corpus given to `recalibrate`, after training.
    """

    system: str
    description: str
    trained_on: dict[str, int]
    calibrated_on: dict[str, int]
    notes: list[str]
    credits: list[str] = field(default_factory=list)
    traces: dict[str, list[float]] = field(default_factory=dict)
    recalibrated: bool = False


@dataclass(frozen=True)
class _StoredNode:
    name: str
    stage: str
    inputs: list[str]
    settings: dict[str, Any]
    key: str
    model: Any


@dataclass(frozen=True)
class _Header:
    format: int
    provenance: Provenance
    nodes: list[_StoredNode]


@dataclass(frozen=True, eq=False)
class Model:
    """A trained system: the front end, every model after it, and the calibration."""

    output: Node
    provenance: Provenance

    def __repr__(self) -> str:
        return f"<Model {self.provenance.system}, {'' if self.is_calibrated else 'not '}calibrated>"

    @property
    def is_calibrated(self) -> bool:
        """Whether scores are natural-log likelihood ratios. If not, only their order means anything."""
        return self.output.is_calibrated

    def extract(self, recordings: Sequence[AudioLike], *, limit_seconds: float | None = None) -> ScorerInputs:
        """What the scorers need of each recording. One without speech has a row with zero seconds."""
        utterances = [Utterance(str(row), as_source(audio)) for row, audio in enumerate(recordings)]
        blocks = Recordings(utterances, strict=True, limit_seconds=limit_seconds).blocks
        return concatenate([compute(self.output.leaves, block) for block in blocks])

    def info(self) -> dict[str, Any]:
        """The provenance and every stage's settings, in JSON's types."""
        stages = [
            {"name": node.name, "stage": stage_name(node.stage), "inputs": [n.name for n in node.inputs]}
            | {"settings": msgspec.to_builtins(node.stage)}
            for node in ancestry([self.output])
        ]
        return (
            {"format": FORMAT, "calibrated": self.is_calibrated} | vars(self.provenance) | {"stages": stages}
        )

    def save(self, path: PathLike) -> None:
        content = self.to_bytes()
        with replacing(path, MODEL_FILE) as draft:
            draft.write_bytes(content)

    def to_bytes(self) -> bytes:
        tensors: storage.Tensors = {}
        nodes = [
            _StoredNode(
                **stage, key=node.key, model=storage.encode(node.model, tensors, bits=node.stage.bits)
            )
            for node, stage in zip(ancestry([self.output]), self.info()["stages"], strict=True)
        ]
        header = msgspec.to_builtins(_Header(FORMAT, self.provenance, nodes))
        return storage.to_bytes(header | {"checksum": storage.checksum(header, tensors)}, tensors)


ModelLike: TypeAlias = Model | PathLike | bytes | None


def load(model: ModelLike = None) -> Model:
    """Open a model by its name, its file or that file's bytes. The default is $VOXATOM_MODEL, or built in."""
    if isinstance(model, Model):
        return model
    if isinstance(model, bytes):
        return _read(model)
    if (path := model_file(model)) == BUILT_IN:
        return built_in()
    return _read(path) if model and Path(model) == path else _held(path, file_stamp(path))


@cache
def built_in() -> Model:
    return _read(BUILT_IN)


def built_in_node(stage: str) -> Node:
    """The built-in model's first node of this stage, without the memory that the later ones take."""
    header, tensors = storage.read(BUILT_IN)
    nodes = _decoded(msgspec.convert(header, _Header).nodes, tensors)
    return next(node for node in nodes if stage_name(node.stage) == stage)


@lru_cache(maxsize=2)
def _held(path: Path, _stamp: object) -> Model:
    """A model that is named or is the default stays open, since its callers have no `Model` to pass."""
    return _read(path)


def read_provenance(path: Path) -> Provenance:
    """From the header alone, so damage to the arrays goes unnoticed."""
    with _opened(path, arrays=False) as (header, _):
        return msgspec.convert(header["provenance"], Provenance)


def _read(model: Path | bytes) -> Model:
    with _opened(model) as (header, tensors):
        if header.pop("checksum", None) not in (None, storage.checksum(header, tensors)):
            raise ValueError("its checksum is wrong")
        if header["format"] == 1:
            header["nodes"] = list(map(from_format_1, header["nodes"]))
        return _assemble(msgspec.convert(header, _Header), tensors)


@contextmanager
def _opened(model: Path | bytes, *, arrays: bool = True) -> Iterator[tuple[Any, storage.Tensors]]:
    """A model's header and arrays. Whatever goes wrong in decoding them is reported as damage."""
    name = "The model" if isinstance(model, bytes) else str(model)
    try:
        found = storage.from_bytes(model) if isinstance(model, bytes) else storage.read(model, arrays=arrays)
        if (version := found[0]["format"]) <= FORMAT:
            yield found
            return
    except (
        SafetensorError,
        msgspec.MsgspecError,
        LookupError,
        TypeError,
        ValueError,
        RecursionError,
    ) as error:
        raise VoxatomError(
            f"{name} is not a voxatom model, or is damaged ({error}). Copy it again."
        ) from None
    raise VoxatomError(
        f"{name} has format {version}, and this voxatom reads up to {FORMAT}: upgrade voxatom."
    )


def _assemble(header: _Header, tensors: storage.Tensors) -> Model:
    *_, output = _decoded(header.nodes, tensors)
    if output.kind != Kind.SCORES:
        raise ValueError("it has no scorer")
    return Model(output, header.provenance)


def _decoded(stored_nodes: list[_StoredNode], tensors: storage.Tensors) -> Iterator[Node]:
    nodes: dict[str, Node] = {}
    for stored in stored_nodes:
        node = make_node(stored.name, stored.stage, stored.settings, [nodes[name] for name in stored.inputs])
        model = storage.decode(stored.model, storage.model_type(node.stage), tensors)
        nodes[stored.name] = replace(node, model=model, key=stored.key)
        yield nodes[stored.name]
