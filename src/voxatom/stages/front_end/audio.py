"""Where most systems start: decoding recordings piece by piece, and copying them for training."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Annotated

import msgspec
import numpy as np

from voxatom.arrays import Floats
from voxatom.audio.decode import stream
from voxatom.audio.source import Source
from voxatom.data.corpus import Utterance
from voxatom.errors import AudioError, LimitError
from voxatom.systems.recordings import ORIGINAL, Block, Copy, Recordings, session_key
from voxatom.systems.rows import Rows
from voxatom.systems.stage import NonNegativeFloat, Origin
from voxatom.systems.values import Batch, Kind, Waveform

if TYPE_CHECKING:  # It is slow to import.
    from voxatom.audio.augment.channel import Channel

PIECE_SECONDS = 60
"""A long recording is detected and normalised in pieces of about this length."""

_EMPTY = np.empty(0, np.float32)
_FULL = 0.75  # of the wanted length, at which a segment takes no more pieces

Piece = tuple[Batch[list[Waveform]], int]


class Audio(Origin, frozen=True, kw_only=True):
    """Decode recordings at one sample rate, and cut out the speech of any interviewer.

    Attributes:
        rate: The sample rate in Hz.
        segment_seconds: For training, cut and join each session's audio into segments of about this length.
            With 0, each recording is one segment.
        copies: The augmented versions of the corpus to train on. `{}` is the original.
    """

    gives = Kind.AUDIO

    rate: Annotated[int, msgspec.Meta(ge=8000, le=48000, multiple_of=100)] = 16000
    segment_seconds: NonNegativeFloat = 10
    copies: Annotated[tuple[Copy, ...], msgspec.Meta(min_length=1)] = (ORIGINAL,)

    def training(self, recordings: Recordings) -> Recordings:
        return replace(recordings, copies=self.copies, segment_seconds=self.segment_seconds)

    def decisive(self) -> object:
        return self.rate

    def read(self, block: Block) -> Iterator[Piece]:
        numbers = count()
        segments = [_Segments(block, index, numbers) for index in range(len(block.copies))]
        for utterance in block.utterances:
            copies = [copy for copy in segments if copy.includes(utterance)]
            try:
                for place, waveform in enumerate(self._pieces(utterance, block) if copies else ()):
                    for copy in copies:
                        if place == 0 or copy.settings.seconds is None:
                            yield copy.add(utterance, waveform, is_first=place == 0)
            except (AudioError, LimitError) as error:
                if block.strict:
                    raise
                for copy in copies:
                    yield copy.fail(utterance, Waveform(_EMPTY, self.rate), str(error))

    def _pieces(self, utterance: Utterance, block: Block) -> Iterator[Waveform]:
        def cut(source: Source) -> Iterator[Floats]:
            limit = {} if block.limit_seconds is None else {"limit_seconds": block.limit_seconds}
            length = int(min(block.segment_seconds or PIECE_SECONDS, PIECE_SECONDS) * self.rate)
            return _in_pieces(stream(source, self.rate, **limit), max(length, self.rate))

        pieces = cut(utterance.audio)
        if utterance.interviewer:
            pieces = _subject_alone(pieces, cut(utterance.interviewer), self.rate)
        return (Waveform(samples, self.rate) for samples in pieces)


@dataclass
class _Segments:
    """Deals one copy's pieces into rows, and gives each row one channel."""

    block: Block
    index: int
    numbers: Iterator[int]
    owner: Utterance | None = None
    number: int = 0
    seconds: float = 0
    channel: "Channel | None" = None

    @property
    def settings(self) -> Copy:
        return self.block.copies[self.index]

    def includes(self, utterance: Utterance) -> bool:
        if self.settings.share == 1 or utterance is self.block.utterances[0]:  # so that no block is empty
            return True
        return self._rng(utterance.id, 0).random() < self.settings.share

    def add(self, utterance: Utterance, waveform: Waveform, *, is_first: bool) -> Piece:
        if wanted := self.block.segment_seconds:
            same_session = self.owner is not None and session_key(self.owner) == session_key(utterance)
            starts_row = not same_session or self.seconds >= _FULL * wanted
        else:
            starts_row = is_first
        if starts_row:
            self.owner, self.number, self.seconds = utterance, next(self.numbers), 0
            if self.settings != _plain(type(self.settings)):
                self.channel = self.settings.draw(
                    self._rng("" if self.settings.one_channel else utterance.id, 1)
                )
        self.seconds += len(waveform.samples) / waveform.rate
        return Batch(self._row(utterance), [self._augmented(utterance, waveform)]), self.number

    def fail(self, utterance: Utterance, nothing: Waveform, problem: str) -> Piece:
        """Mark the row that holds part of the utterance, or else a row of its own."""
        number = self.number if self.owner is utterance else next(self.numbers)
        self.owner = None
        return Batch(self._row(utterance, problem), [nothing]), number

    def _row(self, utterance: Utterance, problem: str = "") -> Rows:
        return Rows.of(
            id=utterance.id,
            speaker=utterance.speaker + self._alias(),
            session=utterance.session,
            gender=utterance.gender,
            condition=self.settings.condition or utterance.condition,
            copy=self.index,
            problem=problem,
        )

    def _alias(self) -> str:
        """What sets a new speaker's name apart. A voice at one speed is one speaker in every copy."""
        if not self.settings.new_speakers or self.channel is None:
            return ""
        if self.settings.speed == 1:
            return f" (copy {self.index})"
        return "" if self.channel.speed == 1 else f" (speed {self.channel.speed:g})"

    def _augmented(self, utterance: Utterance, waveform: Waveform) -> Waveform:
        if self.channel is None:
            return waveform
        samples = self.channel.apply(waveform.samples, waveform.rate, self._rng(utterance.id, 2))
        return Waveform(samples, waveform.rate)

    def _rng(self, name: str, purpose: int) -> np.random.Generator:
        """Randomness that depends on the recording, and not on the block that it is in."""
        return np.random.default_rng([self.block.seed, self.index, purpose, zlib.crc32(ascii(name).encode())])


@cache
def _plain(kind: type[Copy]) -> Copy:
    return kind()


def _subject_alone(pieces: Iterator[Floats], interviewer: Iterator[Floats], rate: int) -> Iterator[Floats]:
    """Cut the interviewer out of each piece. Their channel counts as silent if it ends first."""
    from voxatom.features.interviewer import without_interviewer

    other = _EMPTY
    for samples in pieces:
        while len(other) < len(samples):
            other = np.concatenate([other, next(interviewer, np.zeros_like(samples))])
        yield without_interviewer(samples, other[: len(samples)], rate)
        other = other[len(samples) :]


def _in_pieces(chunks: Iterable[Floats], length: int) -> Iterator[Floats]:
    """At least one piece, each of `length` samples but the last, which is under one and a half times that."""
    held: list[Floats] = []
    size = 0
    for chunk in chunks:
        held.append(chunk)
        size += len(chunk)
        if size >= 1.5 * length:
            rest = np.concatenate(held)
            while len(rest) >= 1.5 * length:
                yield rest[:length]
                rest = rest[length:]
            held, size = [rest], len(rest)
    yield held[0] if len(held) == 1 else np.concatenate([_EMPTY, *held])
