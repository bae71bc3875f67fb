"""Trials on one part of the speech, heard through any channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

import voxatom
from recipes.card.channels import RATE, Channel
from voxatom.arrays import Floats, Indices, Mask, number
from voxatom.audio.decode import read
from voxatom.systems.stage import Pairs
from voxatom.systems.values import ScorerInputs, concatenate, take

_CLIP = 15 * RATE


@dataclass(frozen=True)
class Trials:
    """The rows to enrol, their owners, the trials and which of them are targets."""

    enrolled: Indices
    owners: Indices
    pairs: Pairs
    targets: Mask

    def only(self, kept: Mask) -> "Trials":
        return Trials(self.enrolled, self.owners, self.pairs[kept], self.targets[kept])

    def of_first_recordings(self) -> "Trials":
        first = np.unique(self.owners, return_index=True)[1]
        return Trials(self.enrolled[first], self.owners[first], self.pairs, self.targets)


class System:
    def __init__(self, model: voxatom.Model) -> None:
        self.model = model

    def extract(self, recordings: Sequence[Floats]) -> ScorerInputs:
        return self.model.extract([(samples, RATE) for samples in recordings])

    def score(self, trials: Trials, enrolments: ScorerInputs, tests: ScorerInputs) -> Floats:
        voiceprints = self.model.output.enrol(take(enrolments, trials.enrolled), trials.owners)
        return self.model.output.score(voiceprints, tests, trials.pairs)


class Bench:
    def __init__(self, folder: Path, system: System, clips_each: int = 3) -> None:
        self.folder, self.system, self.clips_each = folder, system, clips_each
        self.utterances = list(voxatom.read_corpus(folder))
        self.heard = cache(lambda *channels: self._through(channels, self._audio))

    def protocol(self, name: str, *, known_targets: bool = False) -> Trials:
        enrolments, trials = (
            np.loadtxt(self.folder / f"{name}.{kind}.tsv", str, skiprows=1, usecols=range(columns)).T
            for kind, columns in (("enroll", 2), ("trials", 3))
        )
        row = np.vectorize({utterance.id: row for row, utterance in enumerate(self.utterances)}.get)
        models, owners = np.unique(enrolments[0], return_inverse=True)
        pairs = Pairs(np.searchsorted(models, trials[0]), row(trials[1]), known_targets)
        return Trials(row(enrolments[1]), owners, pairs, trials[2] == "target")

    def clips(self, *channels: Channel) -> ScorerInputs:
        """Some stretches of 15 s from every session."""
        return self._through(channels, self._clips[0])

    def clip_trials(self, *, per_session: bool = False, known_targets: bool = False) -> Trials:
        """Each clip against all of its gender from other sessions.

        Args:
            per_session: A model is all the clips of a speaker's first session, and not one clip.
        """
        speaker, session, gender = self._clips[1]
        enrolled = np.arange(len(speaker))
        if per_session:
            enrolled = np.flatnonzero(np.isin(session, session[np.unique(speaker, return_index=True)[1]]))
        owners = number(speaker[enrolled] if per_session else enrolled)
        pairs = Pairs.every(owners.max() + 1, len(speaker), known_targets=known_targets)
        claimed, tested = enrolled[np.unique(owners, return_index=True)[1]][pairs.models], pairs.tests
        fresh = ~np.isin(tested, enrolled) if per_session else session[claimed] < session[tested]
        trials = Trials(enrolled, owners, pairs, speaker[claimed] == speaker[tested])
        return trials.only(fresh & (gender[claimed] == gender[tested]))

    def _through(self, channels: Sequence[Channel], recordings: list[Floats]) -> ScorerInputs:
        rng, parts = np.random.default_rng(0), []
        for start in range(0, len(recordings), 64):
            block = recordings[start : start + 64]
            for channel in channels:
                block = [channel(samples, rng) for samples in block]
            parts.append(self.system.extract(block))
        return concatenate(parts)

    @cached_property
    def _audio(self) -> list[Floats]:
        return [read(utterance.audio, RATE) for utterance in self.utterances]

    @cached_property
    def _clips(self) -> tuple[list[Floats], list[Indices]]:
        """The clips, and the speaker, session and gender of each."""
        clips, labels = [], []
        rows = sorted(
            (u.speaker, f"{u.speaker} {u.session}", u.gender, n) for n, u in enumerate(self.utterances)
        )
        for label, grouped in groupby(rows, lambda row: row[:3]):
            whole = np.concatenate([self._audio[row[3]] for row in grouped])
            count = min(len(whole) // _CLIP, self.clips_each)
            clips += list(whole[: count * _CLIP].reshape(count, _CLIP).copy())
            labels += [label] * count
        return clips, [number(column) for column in np.array(labels).T]
