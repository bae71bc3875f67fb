"""What a gallery keeps of a recording: the values that the model's scorers read, and the audio if asked.

Voiceprints are made from these when needed, since what a scorer derives may change between releases.
"""

import hashlib
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
import soundfile
from numpy.typing import NDArray

from voxatom.arrays import Floats
from voxatom.audio.decode import native_rate, stream
from voxatom.audio.source import Source
from voxatom.data.corpus import Utterance
from voxatom.data.text import quoted
from voxatom.errors import VoxatomError
from voxatom.gallery.errors import Objection
from voxatom.gallery.names import visible
from voxatom.systems.recordings import Block
from voxatom.systems.rows import Rows
from voxatom.systems.runtime.compute import compute
from voxatom.systems.stage import Node
from voxatom.systems.values import Batch, ScorerInputs, pack, take, unpack
from voxatom.tasks.second_opinion import Heard, hear, needs_second_opinion
from voxatom.tasks.segmentation import built_in_network
from voxatom.tasks.voices import extract_screened, several_voices

_HIGHEST_KEPT_RATE = 48_000
_HEARD = "second opinion"  # the entry beside the stages' values that holds what the built-in network heard
_LONG = 1024  # dimensions from which 16 bits move an inner product no more than float32's rounding does


@dataclass(frozen=True)
class Recording:
    """One enrolled recording.

    Attributes:
        id: A digest of its samples, so the same in any lossless container and under any file name.
        seconds: Of speech.
        values: What `decode` reads.
        audio: The chosen channel and span as FLAC, if it is kept.
    """

    id: str
    label: str
    seconds: float
    added: str
    values: bytes = field(repr=False)
    audio: bytes | None = field(default=None, repr=False)


Voices: TypeAlias = Iterable[tuple[str, Iterable[Recording]]]
"""Names, each once, with their recordings, which may be read only as they are needed."""


class _Array(msgspec.Struct, array_like=True):
    """With a scale, the content is integers that stand for that many times themselves."""

    dtype: str
    shape: tuple[int, ...]
    content: bytes
    scale: float | None = None

    @classmethod
    def of(cls, array: NDArray[Any], *, compact: bool) -> "_Array":
        scale = None
        if compact:
            scale = float(np.abs(array).max()) / (2**15 - 1) or 1.0
            array = np.rint(array / scale).astype("<i2")
        return cls(array.dtype.str, array.shape, array.tobytes(), scale)

    def values(self) -> NDArray[Any]:
        array = np.frombuffer(self.content, self.dtype).reshape(self.shape)
        return array if self.scale is None else array * np.float32(self.scale)


class _Leaf(msgspec.Struct, array_like=True):
    """One stage's packed value for one recording."""

    row: dict[str, Any]
    arrays: dict[str, _Array]


_DECODER = msgspec.msgpack.Decoder(dict[str, _Leaf])


class Extracted(NamedTuple):
    """What became of a block of utterances, each of which is labelled with the name to enrol it under.

    Attributes:
        recordings: Those that can be enrolled, each after its name.
        objections: To those that hold several voices.
        problems: What is wrong with each of the rest.
    """

    recordings: list[tuple[str, Recording]]
    objections: list[Objection]
    problems: list[str]


def extract_recordings(scorer: Node, block: Block, *, keep_audio: bool, force: bool) -> Extracted:
    """With `force`, every recording is taken for one voice."""
    extracted, suspicions = extract_screened(scorer, block)
    rows, now = scorer.rows(extracted), datetime.now(UTC).isoformat(timespec="seconds")
    heard = hear(block) if needs_second_opinion(scorer) else None
    recordings, objections = [], []
    for row in np.flatnonzero(rows.problem == "").tolist():
        utterance = block.utterances[row]
        name, label = visible(utterance.speaker), _label(utterance.audio)
        if not force and (message := several_voices(utterance, suspicions[row])):
            objections.append(Objection("several_voices", name, label, message))
            continue
        recording = Recording(
            _digest(utterance.audio),
            label,
            float(rows.seconds[row]),
            now,
            encode(take(extracted, np.array([row])), heard and take(heard, np.array([row]))),
            _flac(utterance) if keep_audio else None,
        )
        recordings.append((name, recording))
    return Extracted(recordings, objections, rows.problem[rows.problem != ""].tolist())


def extracted_again(scorer: Node, name: str, recording: Recording) -> Recording:
    """The same recording with another model's values, made from its kept audio."""
    assert recording.audio is not None
    rows = next(iter(decode([recording]).values())).rows
    source = Source(recording.audio, name=f"The kept audio of recording {recording.id} of {quoted(name)}")
    utterance = Utterance(recording.id, source, gender=str(rows.gender[0]), condition=str(rows.condition[0]))
    extracted = compute(scorer.leaves, block := Block([utterance], strict=True))
    if problem := scorer.rows(extracted).problem[0]:
        raise VoxatomError(f"{problem} Remove that recording, or keep the present model.")
    values = encode(extracted, hear(block) if needs_second_opinion(scorer) else None)
    return replace(recording, seconds=float(scorer.rows(extracted).seconds[0]), values=values)


def encode(recording: ScorerInputs, heard: Heard | None = None) -> bytes:
    """One recording's values as MessagePack, without the names of people or files."""
    leaves = {}
    for name, batch in recording.items():
        arrays = pack(Batch(batch.rows.anonymous(), batch.value))
        row = {column: arrays.pop(column).item() for column in batch.rows.columns()}
        compact = isinstance(batch.value, np.ndarray) and batch.value.size >= _LONG
        leaves[name] = _Leaf(row, {key: _Array.of(array, compact=compact) for key, array in arrays.items()})
    if heard:
        levels = {"dynamics": heard.dynamics.item(), "hiss": heard.hiss.item()}
        leaves[_HEARD] = _Leaf(levels, {_network_name(): _Array.of(heard.voices[0], compact=False)})
    return msgspec.msgpack.encode(leaves)


def decode(recordings: Sequence[Recording]) -> ScorerInputs:
    stored = [_DECODER.decode(recording.values) for recording in recordings]
    return {name: _joined([leaves[name] for leaves in stored]) for name in stored[0] if name != _HEARD}


def as_heard(recordings: Sequence[Recording]) -> Heard:
    """What the built-in network heard of them when they were enrolled, if anything."""
    name, width = _network_name(), len(built_in_network().model.output.bias)
    heard = Heard(np.zeros((len(recordings), width), np.float32), *np.full((2, len(recordings)), np.nan))
    for row, recording in enumerate(recordings):
        if (leaf := _DECODER.decode(recording.values).get(_HEARD)) and name in leaf.arrays:
            heard.voices[row] = leaf.arrays[name].values()
            heard.dynamics[row], heard.hiss[row] = leaf.row["dynamics"], leaf.row["hiss"]
    return heard


def listened(recordings: Sequence[Recording], test: Source) -> tuple[Floats, Heard]:
    """A speaker's voice and a test, as the built-in network hears them."""
    return as_heard(recordings).voices.sum(axis=0), hear(Block([Utterance("test", test)], strict=True))


def _network_name() -> str:
    """Another release's network would give vectors that mean something else."""
    return hashlib.sha256(built_in_network().model.output.bias.tobytes()).hexdigest()[:8]


def _joined(leaves: list[_Leaf]) -> Batch[Any]:
    # A column that rows gained after a recording was enrolled is blank for it.
    arrays = {
        name: np.array([leaf.row.get(name, blank) for leaf in leaves])
        for name, (blank,) in Rows.of().columns().items()
    }
    for name in leaves[0].arrays:
        arrays[name] = np.concatenate([leaf.arrays[name].values() for leaf in leaves])
    if "ends" in arrays:
        arrays["ends"] = np.cumsum(arrays["ends"])
    return unpack(arrays)


def _digest(source: Source) -> str:
    digest = hashlib.sha256()
    for chunk in stream(source, native_rate(source)):
        digest.update(np.rint(chunk * 2**15).astype("<i4").tobytes())
    return digest.hexdigest()[:16]


def _label(source: Source) -> str:
    """A file's name without its folders, or whatever else the recording is called."""
    if isinstance(source.origin, Path) and not source.name:
        source = replace(source, name=source.origin.name)
    return str(source).encode(errors="replace").decode()


def _flac(utterance: Utterance) -> bytes:
    if utterance.interviewer:
        raise VoxatomError(
            f"{utterance.audio}: an interview needs two channels, so its audio cannot be kept."
        )
    rate, content = min(native_rate(utterance.audio), _HIGHEST_KEPT_RATE), io.BytesIO()
    with soundfile.SoundFile(content, "w", rate, 1, "PCM_24", format="FLAC") as file:
        for chunk in stream(utterance.audio, rate):
            file.write(chunk)
    return content.getvalue()
