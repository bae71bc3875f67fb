"""Naming the voices of a conversation."""

from collections.abc import Callable
from dataclasses import replace

from voxatom.audio.source import Source
from voxatom.gallery.results import Identification
from voxatom.tasks.conversation import Diarization, excerpts

_ENOUGH_SECONDS = 60
_OPENING_SECONDS = 30
"""An excerpt starts as an enrolment of the same voice does, lest the two seem to share an announcement."""


def named(source: Source, found: Diarization, identify: Callable[[Source], Identification]) -> Diarization:
    """Identify each voice. Where several pass for one person, only the likeliest gets the name."""
    answers = dict(enumerate(map(identify, excerpts(source, found, _ENOUGH_SECONDS, _OPENING_SECONDS)), 1))
    llrs = {n: answer.candidates[0].llr if answer.candidates else None for n, answer in answers.items()}
    owners = {answers[n].speaker: n for n in sorted(answers, key=lambda n: llrs[n] or 0)}
    names = {number: name for name, number in owners.items()}
    voices = tuple(replace(v, name=names.get(v.number), llr=llrs[v.number]) for v in found.voices)
    return replace(found, voices=voices, threshold=next((one.threshold for one in answers.values()), None))
