"""A recording's voices and turns, and the audio of each voice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from voxatom.arrays import Floats
from voxatom.audio.decode import native_rate, stream, within
from voxatom.audio.source import WHOLE, Source
from voxatom.data.rttm import as_field, write_rttm
from voxatom.diarization.turns import LONGEST_PAUSE
from voxatom.files import PathLike

_MARGIN = 0.1  # seconds that a turn gains from the pause beside it, or loses to a neighbour who is close
_HIGHEST_RATE = 48_000


@dataclass(frozen=True)
class Turn:
    """One voice's stretch of speech, in seconds from the beginning of the file."""

    start: float
    end: float
    voice: int


@dataclass(frozen=True)
class Voice:
    """One person in a recording.

    Attributes:
        number: From 1, in order of first speech.
        choice: What to give as `voice` to take this voice: "2", "2/3" if 3 had to be asked for, or "1+3/5"
            if a model joined two of 5.
        channel: Counted from 0, if one was chosen or the channels hold different sound.
        seconds: Of its turns.
        name: The enrolled speaker whose voice it is, if a gallery names one.
        llr: The evidence for the gallery's likeliest speaker, whether or not that names them.
    """

    number: int
    choice: str
    channel: int | None
    seconds: float
    name: str | None = None
    llr: float | None = None


@dataclass(frozen=True)
class Diarization:
    """The answer to "who spoke when?". With a gallery, `threshold` is the LLR that a name needs."""

    recording: str
    voices: tuple[Voice, ...]
    turns: tuple[Turn, ...]
    threshold: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def write_rttm(self, path: PathLike, *others: "Diarization") -> None:
        """Write these turns, and those of any other recordings. A voice without a name is "voice1"..."""
        write_rttm(path, (row for found in (self, *others) for row in found._rows()))

    def _rows(self) -> Iterator[tuple[str, int, float, float, str]]:
        labels = [as_field(voice.name or f"voice{voice.number}") for voice in self.voices]
        if len(set(labels)) < len(labels):  # as with "Ann Lee" and "Ann_Lee"
            labels = [f"{place}_{label}" for place, label in enumerate(labels, 1)]
        for turn in self.turns:
            channel = self.voices[turn.voice - 1].channel or 0
            yield self.recording, channel, turn.start, turn.end, labels[turn.voice - 1]


def numbered(recording: str, spoken: Iterable[tuple[float, float, tuple[int | None, int]]]) -> Diarization:
    """From each turn's start, end, and channel and label, in order of time."""
    spoken = [(round(start, 2), round(end, 2), who) for start, end, who in spoken]
    seconds: dict[tuple[int | None, int], float] = {}
    for start, end, who in spoken:
        seconds[who] = seconds.get(who, 0) + end - start
    voices = {who: Voice(n, str(n), who[0], round(seconds[who], 2)) for n, who in enumerate(seconds, 1)}
    turns = (Turn(start, end, voices[who].number) for start, end, who in spoken)
    return Diarization(recording, tuple(voices.values()), tuple(turns))


def joined(found: Diarization, groups: Sequence[Sequence[int]], among: int) -> Diarization:
    """With each group of voices, which share a channel, as one. `among` is the count that was asked for."""
    firsts = {voice.number: voice.number for voice in found.voices}
    firsts |= {number: min(group) for group in groups for number in group}
    spoken: list[tuple[float, float, tuple[int | None, int]]] = []
    latest: dict[int | None, int] = {}  # each channel's last turn so far
    for turn in found.turns:
        who = found.voices[turn.voice - 1].channel, firsts[turn.voice]
        last = latest.get(who[0])
        if last is not None and spoken[last][2] == who and turn.start - spoken[last][1] <= LONGEST_PAUSE:
            spoken[last] = spoken[last][0], turn.end, who
        else:
            latest[who[0]] = len(spoken)
            spoken.append((turn.start, turn.end, who))
    result = numbered(found.recording, spoken)
    choices = ("+".join(str(n) for n in firsts if firsts[n] == first) for first in sorted({*firsts.values()}))
    voices = (
        replace(voice, choice=f"{own}/{among}") for voice, own in zip(result.voices, choices, strict=True)
    )
    return replace(result, voices=tuple(voices))


def of_voice(source: Source, found: Diarization, voice: Voice) -> Source:
    """A voice's turns, kept clear of the changes of speaker, whose places are uncertain."""
    nearby = [turn for turn in found.turns if found.voices[turn.voice - 1].channel == voice.channel]
    starts, ends, voices = np.array([(turn.start, turn.end, turn.voice) for turn in nearby]).T
    pauses = starts[1:] - ends[:-1]
    gains = np.minimum(pauses / 2 - _MARGIN * (voices[1:] != voices[:-1]), _MARGIN)
    spans = np.column_stack([starts - np.append(_MARGIN, gains), ends + np.append(gains, _MARGIN)])
    kept = tuple((start, end) for start, end in spans[voices == voice.number].tolist() if start < end)
    return replace(source, channel=voice.channel, voice=voice.choice, turns=kept)


def excerpts(source: Source, found: Diarization, seconds: float, opening: float = 0) -> list[Source]:
    """So many seconds of each voice: its `opening`, then its longest turns. Each channel is read once."""
    rate = min(native_rate(source), _HIGHEST_RATE)
    samples: list[list[Floats]] = [[np.zeros(1, np.float32)] for _ in found.voices]
    for channel in dict.fromkeys(voice.channel for voice in found.voices):
        own = [
            (samples[voice.number - 1], _best_turns(of_voice(source, found, voice), seconds, opening) * rate)
            for voice in found.voices
            if voice.channel == channel
        ]
        position = round(source.start * rate)
        for chunk in stream(replace(source, channel=channel), rate):
            for parts, spans in own:
                parts.append(within(chunk, position, np.rint(spans)))
            position += len(chunk)
    return [Source(np.concatenate(parts), rate, voice=WHOLE) for parts in samples]


def _best_turns(voice: Source, seconds: float, opening: float) -> Floats:
    spans = np.reshape(voice.turns or (), (-1, 2))
    lengths = spans[:, 1] - spans[:, 0]
    order = np.argsort(np.where(np.cumsum(lengths) - lengths < opening, -np.inf, -lengths), kind="stable")
    left = np.empty(len(spans))
    left[order] = seconds - (np.cumsum(lengths[order]) - lengths[order])
    return np.column_stack([spans[:, 0], np.minimum(spans[:, 1], spans[:, 0] + left)])[left > 0]
