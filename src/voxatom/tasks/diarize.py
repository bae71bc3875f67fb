"""Finding who spoke when."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from voxatom.arrays import Floats, Indices, number
from voxatom.audio.decode import separate_channels
from voxatom.audio.source import AudioLike, Source, as_source, without_audio_suffix
from voxatom.data.corpus import Utterance
from voxatom.diarization.assignment import LEAST_WINDOWS
from voxatom.diarization.clustering import linked, with_fewer, with_more
from voxatom.diarization.criteria import Clusters
from voxatom.diarization.second_voice import find_voices
from voxatom.diarization.turns import turns
from voxatom.errors import VoxatomError
from voxatom.models.model import Model, ModelLike, load
from voxatom.stages.calibration.guard import NEEDED_SECONDS
from voxatom.systems.runtime.workers import Progress
from voxatom.systems.stage import Pairs
from voxatom.systems.values import take
from voxatom.tasks.conversation import Diarization, excerpts, joined, numbered
from voxatom.tasks.segmentation import Segmentation, built_in_criteria, read_pieces, segment

MOST_SPEAKERS = 100
"""That may be asked for."""

_BLEED = 0.8  # of a voice's steps that are louder in another channel, from which it belongs to that one
_SPARE_VOICES = 2  # that a model is given to join, beyond those that were found
_JUDGED_SECONDS = 10


def diarize(
    audio: AudioLike,
    *,
    model: ModelLike = None,
    speakers: int | None = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    rate: int | None = None,
    limit_seconds: float | None = None,
    progress: Progress | None = None,
) -> Diarization:
    """Find a recording's voices and their turns. Each channel of a call is taken by itself.

    Args:
        model: A calibrated model, best a pretrained network, to judge which voices are one person.
        speakers, min_speakers, max_speakers: How many people speak, in all the channels, if that is known.
        limit_seconds: Refuse a longer recording.
    """
    fewest, most = _bounds(speakers, min_speakers, max_speakers)
    source, judge = as_source(audio, rate=rate), None if model is None else load(model)
    if judge and not judge.is_calibrated:
        raise VoxatomError("The model is not calibrated, so it cannot judge voices: run `voxatom calibrate`.")
    sides = []
    for channel in separate_channels(source, limit_seconds):
        pieces = read_pieces(Utterance("", replace(source, channel=channel)), limit_seconds, progress)
        if speech := segment(pieces):
            sides.append(Side.of(channel, speech))
    sides = _without_bleed(sides)
    found = _diarization(source, sides)
    count = max(fewest, min(len(found.voices), most or len(found.voices)))
    if not found.voices or (count == len(found.voices) and not judge):
        return found
    _check_count(source, sides, count)
    if judge:
        count = max(count, min(count + _SPARE_VOICES, _most_voices(sides), MOST_SPEAKERS))
    found = _diarization(source, _with_count(sides, count))
    return joined(found, _same_people(judge, source, found, sides, fewest, most) if judge else (), count)


def recording_name(source: Source) -> str:
    """What RTTM calls it: the file's name, without folders and extension."""
    path = source.origin.name if isinstance(source.origin, Path) else "audio"
    return without_audio_suffix(source.name or path) or path


@dataclass
class Side:
    """A channel with speech, and each of its windows' voice."""

    channel: int | None
    speech: Segmentation
    labels: Indices

    @classmethod
    def of(cls, channel: int | None, speech: Segmentation) -> "Side":
        speech = speech.whitened(built_in_criteria())
        return cls(channel, speech, find_voices(speech.windows, built_in_criteria()))

    @property
    def points(self) -> Floats:
        return self.speech.windows.points

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def _bounds(speakers: int | None, fewest: int | None, most: int | None) -> tuple[int, int | None]:
    for count in (speakers, fewest, most):
        if count is not None and not 1 <= count <= MOST_SPEAKERS:
            raise VoxatomError(f"A number of speakers is from 1 to {MOST_SPEAKERS}, not {count}.")
    if speakers and (fewest or most):
        raise VoxatomError("Give either `speakers=`, or `min_speakers=` and `max_speakers=`.")
    if fewest and most and fewest > most:
        raise VoxatomError(f"`min_speakers={fewest}` is above `max_speakers={most}`. Swap them.")
    return speakers or fewest or 1, speakers or most


def _without_bleed(sides: list[Side]) -> list[Side]:
    """Drop from each channel the voices that it only overhears from another."""
    kept = []
    for side in sides:
        speech, voices = side.speech, side.labels[side.speech.owners]
        louder = np.zeros(len(voices), bool)
        for other in (one.speech for one in sides if one is not side):
            nearest = np.searchsorted(other.times, speech.times - 0.02).clip(max=len(other.times) - 1)
            louder |= (np.abs(other.times[nearest] - speech.times) <= 0.02) & (
                other.energies[nearest] > speech.energies
            )
        own = (np.bincount(voices, louder) < _BLEED * np.bincount(voices))[side.labels]
        if own.any():
            kept.append(replace(side, speech=speech.only(own), labels=number(side.labels[own])))
    return kept or sides


def _most_voices(sides: list[Side]) -> int:
    return sum(max(len(side.labels) // LEAST_WINDOWS, side.count) for side in sides)


def _check_count(source: Source, sides: list[Side], count: int) -> None:
    if count < len(sides):
        raise VoxatomError(
            f"{source}: {len(sides)} channels hold voices. Allow as many speakers, or choose a channel."
        )
    if count > _most_voices(sides):
        raise VoxatomError(f"{source}: it has too little speech for {count} voices. Ask for fewer.")


def _with_count(sides: list[Side], count: int) -> list[Side]:
    while excess := sum(side.count for side in sides) - count:
        if excess > 0:
            side, change = max(sides, key=lambda side: side.count), with_fewer
        else:
            side, change = max(sides, key=lambda side: len(side.labels) / side.count), with_more
        side.labels = change(side.points, side.labels, built_in_criteria())
    return sides


def _spoken(sides: list[Side]) -> list[tuple[float, float, tuple[int | None, int]]]:
    return sorted(
        (start, end, (side.channel, label))
        for side in sides
        for start, end, label in turns(side.speech.times, side.labels[side.speech.owners])
    )


def _diarization(source: Source, sides: list[Side]) -> Diarization:
    return numbered(recording_name(source), _spoken(sides))


def _same_people(
    model: Model, source: Source, found: Diarization, sides: list[Side], fewest: int, most: int | None
) -> list[list[int]]:
    """Groups of voices, by their distinctness less the model's LLR on a few seconds of each."""
    criteria, count = built_in_criteria(), len(found.voices)
    extracted = model.extract(excerpts(source, found, _JUDGED_SECONDS))
    llrs = np.zeros((count, count))
    if len(judged := np.flatnonzero(model.output.rows(extracted).seconds >= NEEDED_SECONDS)):
        tests, size = take(extracted, judged), len(judged)
        scores = model.output.score(
            model.output.enrol(tests, np.arange(size)), tests, Pairs.every(size, size)
        )
        llrs[np.ix_(judged, judged)] = scores.reshape(size, size)
    distinctness = {
        side.channel: criteria.distinctness(Clusters.of(side.points, side.labels)) for side in sides
    }
    voices = dict.fromkeys(who for _, _, who in _spoken(sides))
    odds = np.array([[distinctness[a][i, j] if a == b else np.inf for b, j in voices] for a, i in voices])
    seconds = np.array([voice.seconds for voice in found.voices])
    groups = linked(odds - criteria.apart - (llrs + llrs.T) / 2, seconds, fewest, most or count)
    return [[row + 1 for row in group] for group in groups]
