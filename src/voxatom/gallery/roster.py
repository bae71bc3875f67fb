"""Whom a test is scored against, and the voiceprints that a process keeps between calls."""

from typing import NamedTuple

import numpy as np

from voxatom.arrays import Indices
from voxatom.gallery.recordings import Recording, decode
from voxatom.gallery.sketches import sketch
from voxatom.gallery.tables import Holdings, Tables
from voxatom.systems.stage import Node, Pairs, Voiceprints
from voxatom.systems.values import ScorerInputs, concatenate, size_of, take

SHORTLIST = 32
"""How many of the nearest speakers are scored, by default."""

_BLOCK = 256  # recordings in memory at once, or as many more as complete a speaker


def nearest(tables: Tables, voice: ScorerInputs, count: int) -> Indices:
    """The speakers whose sketches are most like the voice's, in order. Without sketches, everyone."""
    speakers, ours = np.fromiter(tables.register.names, np.int64), sketch(voice)
    if count >= len(speakers) or not len(ours.bits):
        return speakers
    return np.sort(speakers[ours.nearest(tables.register.sketches(), len(speakers), count)])


class _Kept(NamedTuple):
    voiceprint: Voiceprints
    size: int


class Roster:
    """Makes voiceprints from stored recordings, and keeps the latest up to `room` bytes.

    They are kept under the list of their recordings, so no change to the gallery makes one stale.
    """

    def __init__(self, scorer: Node, room: int = 400_000_000) -> None:
        self.scorer, self._room = scorer, room
        self._kept: dict[Holdings, _Kept] = {}
        self._everyone: dict[tuple[Holdings, ...], Voiceprints] = {}

    def voiceprints(self, tables: Tables, speakers: Indices) -> Voiceprints:
        """A small gallery's calls all get the same object, on which the scorers keep what they derive."""
        keys = tuple(map(tables.holdings, speakers.tolist()))
        if len(keys) != tables.count() or len(keys) > SHORTLIST:
            return self._joined(tables, keys)
        if keys not in self._everyone:
            self._everyone = {keys: self._joined(tables, keys)}
        return self._everyone[keys]

    def prepare(self, tables: Tables, speaker: int, recording: Recording) -> None:
        """Do now what the first call after this speaker's enrolment would otherwise have to."""
        if tables.count() > SHORTLIST:
            self.voiceprints(tables, np.array([speaker]))
            return
        everyone = self.voiceprints(tables, np.array([*tables.register.names]))
        self.scorer.score(everyone, decode([recording]), Pairs.every(len(everyone), 1, known_targets=True))

    def _joined(self, tables: Tables, keys: tuple[Holdings, ...]) -> Voiceprints:
        missing = [key for key in keys if key not in self._kept]
        while missing:
            self._enrol_some(tables, missing)
        chosen = {key: self._kept.pop(key) for key in keys}
        while self._room < 0 and self._kept:
            self._room += self._kept.pop(next(iter(self._kept))).size
        self._kept |= chosen
        return concatenate([kept.voiceprint for kept in chosen.values()])

    def _enrol_some(self, tables: Tables, waiting: list[Holdings]) -> None:
        """Take one block of speakers off the list, and keep their voiceprints."""
        keys: list[Holdings] = []
        recordings: list[Recording] = []
        owners: list[int] = []
        while waiting and len(owners) < _BLOCK:
            own = tables.recordings(waiting[-1].speaker)
            recordings += own
            owners += [len(keys)] * len(own)
            keys.append(waiting.pop())
        voiceprints = self.scorer.enrol(decode(recordings), np.array(owners))
        size = size_of(voiceprints) // len(keys)
        for row, key in enumerate(keys):
            self._kept[key] = _Kept(take(voiceprints, np.array([row])), size)
            self._room -= size
