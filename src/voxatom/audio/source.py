"""A description of a recording, which is decoded only when it is needed."""

import math
import os
import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from voxatom.errors import AudioError, LimitError, VoxatomError
from voxatom.files import PathLike

MAX_PIPED_BYTES = 1 << 30
WHOLE = "all"
"""The choice of voice that takes a whole recording for one person."""
_AUDIO_SUFFIX = re.compile(
    r"(?i)\.(3gp|aac|aif[fc]?|amr|au|avi|awb|caf|flac|m4[abv]|mk[av]|mov|mp[234]|mpe?g|nist|og[agv]|opus|rf64"
    r"|sph|w64|wave?|web[am]|wm[av]|wv[12])\Z"
)


@dataclass(frozen=True)
class Command:
    """A shell command that prints a recording. Readers make one only when the user allows commands."""

    line: str


@dataclass(frozen=True)
class Source:
    """Where a recording is, and which part of it is meant.

    Attributes:
        origin: A file, a file's content, an array of samples or a command.
        rate: Samples a second of an array. A file states its own.
        channel: Counted from 0. With None, all channels must hold the same voice or silence.
        start: Seconds from the beginning.
        end: Seconds from the beginning, or None for the end of the recording.
        name: What messages call it, if not its path.
        voice: One of the voices that `diarize` finds, by its `choice`, such as "2".
        turns: That voice's starts and ends, once they have been found. Only they are decoded.
    """

    origin: Path | bytes | NDArray[Any] | Command = field(repr=False)
    rate: int | None = None
    channel: int | None = None
    start: float = 0.0
    end: float | None = None
    name: str = ""
    voice: str = ""
    turns: tuple[tuple[float, float], ...] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not 0 <= self.start < math.inf or not (self.end is None or self.start < self.end < math.inf):
            raise VoxatomError(f"{self}: a span must start at 0 s or later, and end after it starts.")
        if isinstance(self.origin, np.ndarray) and self.rate is None:
            raise VoxatomError("An array of samples needs its sample rate: give (samples, rate).")

    def __str__(self) -> str:
        parts = [self.name or _name_of(self.origin)]
        if self.channel is not None:
            parts.append(f"channel {self.channel}")
        if self.start or self.end is not None:
            parts.append(f"{self.start:g} s to " + ("the end" if self.end is None else f"{self.end:g} s"))
        if self.voice not in ("", WHOLE):
            parts.append(f"voice {self.voice}")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"<Source {self}>"


AudioLike: TypeAlias = Source | PathLike | bytes | IO[bytes] | NDArray[Any] | tuple[NDArray[Any], int]


def as_source(
    audio: AudioLike,
    *,
    rate: int | None = None,
    channel: int | str | None = None,
    start: float = 0.0,
    end: float | None = None,
    voice: int | str | None = None,
) -> Source:
    """Describe a path ("-" is standard input), an open file, a file's bytes, an array, or (array, rate).

    A pipe or an open file is read at once. Options left out keep a Source's own.
    """
    if isinstance(audio, Source):
        source = audio
    elif isinstance(audio, str | os.PathLike):
        source = _from_path(audio)
    elif isinstance(audio, bytes | bytearray | memoryview):
        source = Source(bytes(audio))
    elif hasattr(audio, "read"):
        source = _from_open_file(audio)
    elif isinstance(audio, tuple) and len(audio) == 2 and hasattr(audio[0], "__array__"):
        source = Source(np.asarray(audio[0]), audio[1])
    elif hasattr(audio, "__array__"):
        source = Source(np.asarray(audio), rate)
    else:
        raise VoxatomError(
            f"Audio is a path, an open file, bytes or (array, rate), not a {type(audio).__name__}."
        )
    return replace(
        source,
        channel=source.channel if channel is None else channel_number(channel),
        start=start or source.start,
        end=source.end if end is None else end,
        voice=source.voice if voice is None else _voice_choice(voice),
    )


def channel_number(channel: int | str) -> int:
    """Count a channel from 0. The sides A and B of a call are 0 and 1."""
    text = str(channel).strip().lower().removesuffix(".0")
    if text in ("a", "b"):
        return "ab".index(text)
    if text.isdecimal() and len(text) < 4:
        return int(text)
    raise VoxatomError(f'"{channel}" is not a channel: give a number counted from 0, or A or B.')


def _voice_choice(voice: int | str) -> str:
    text = str(voice).strip().lower()
    if text == WHOLE or re.fullmatch(r"{0}((\+{0})*/{0})?".format("[1-9][0-9]{0,3}"), text):
        return text
    raise VoxatomError(f'"{voice}" is not a voice: give a number from 1 as `diarize` lists it, or "{WHOLE}".')


def without_audio_suffix(name: str) -> str:
    return _AUDIO_SUFFIX.sub("", name)


def drain(pipe: IO[bytes], name: str) -> bytes:
    """Everything that a pipe holds."""
    pieces: list[bytes] = []
    size = 0
    while piece := pipe.read(1 << 22):
        pieces.append(piece)
        size += len(piece)
        if size > MAX_PIPED_BYTES:
            raise LimitError(
                f"{name}: more than 1 GiB came through a pipe or an open file. Give a file's path."
            )
    return b"".join(pieces)


def _from_path(path: PathLike) -> Source:
    if path == "-" or path == Path("-"):
        if sys.stdin is None or sys.stdin.isatty():
            raise AudioError('"-" means standard input, but nothing is piped into it.')
        return Source(drain(sys.stdin.buffer, "standard input"), name="standard input")
    path = Path(path)
    if os.path.exists(path) and path.is_fifo():  # noqa: PTH110 (Path.exists raises on a name that is too long)
        with path.open("rb") as pipe:
            return Source(drain(pipe, str(path)), name=str(path))
    return Source(path)


def _from_open_file(file: Any) -> Source:
    """From its beginning if it can seek, since a file that was just written or used stands at its end."""
    name = given if isinstance(given := getattr(file, "name", None), str) else "the open file"
    try:
        if isinstance(file.read(0), str):
            raise ValueError('open it with "rb", not as text')
        if hasattr(file, "seekable") and file.seekable():
            file.seek(0)
    except (OSError, ValueError) as error:
        raise AudioError(f"{name}: cannot read it ({error}).") from None
    return Source(drain(file, name), name=name)


def _name_of(origin: Path | bytes | NDArray[Any] | Command) -> str:
    if isinstance(origin, Command):
        return f"the output of `{origin.line}`"
    if isinstance(origin, Path):
        return str(origin)
    return "the audio" if isinstance(origin, bytes) else "the array of samples"
