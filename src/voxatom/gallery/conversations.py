"""Naming the voices of a conversation."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from voxatom.arrays import Floats
from voxatom.audio.decode import native_rate, stream, within
from voxatom.audio.source import WHOLE, Source
from voxatom.gallery.results import Identification
from voxatom.tasks.diarize import Diarization
from voxatom.tasks.voices import of_voice

_ENOUGH_SECONDS = 60
_HIGHEST_RATE = 48_000


def named(source: Source, found: Diarization, identify: Callable[[Source], Identification]) -> Diarization:
    """Identify each voice. Where several pass for one person, only the likeliest gets the name."""
    answers = {number: identify(excerpt) for number, excerpt in _excerpts(source, found)}
    llrs = {n: answer.candidates[0].llr if answer.candidates else None for n, answer in answers.items()}
    owners = {answers[n].speaker: n for n in sorted(answers, key=lambda n: llrs[n] or 0)}
    names = {number: name for name, number in owners.items()}
    voices = tuple(replace(v, name=names.get(v.number), llr=llrs[v.number]) for v in found.voices)
    return replace(found, voices=voices, threshold=next((one.threshold for one in answers.values()), None))


def _excerpts(source: Source, found: Diarization) -> Iterator[tuple[int, Source]]:
    """About a minute of each voice's longest turns, from one reading of each channel."""
    rate = min(native_rate(source), _HIGHEST_RATE)
    for channel in dict.fromkeys(voice.channel for voice in found.voices):
        turns = {v.number: _longest(of_voice(source, found, v)) for v in found.voices if v.channel == channel}
        samples: dict[int, list[Floats]] = {number: [] for number in turns}
        position = round(source.start * rate)
        for chunk in stream(replace(source, channel=channel), rate):
            for number, spans in turns.items():
                samples[number].append(within(chunk, position, np.rint(spans * rate)))
            position += len(chunk)
        for number, parts in samples.items():
            yield number, Source(np.concatenate([*parts, np.zeros(1, np.float32)]), rate, voice=WHOLE)


def _longest(voice: Source) -> Floats:
    spans, left = [], float(_ENOUGH_SECONDS)
    for start, end in sorted(voice.turns or (), key=lambda span: span[0] - span[1]):
        if left > 0:
            spans.append((start, min(end, start + left)))
            left -= end - start
    return np.reshape(sorted(spans), (-1, 2))
