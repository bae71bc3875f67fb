"""Matching the ids of a list to utterances, when the list names their files instead."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from voxatom.audio.source import without_audio_suffix
from voxatom.data.cells import composed
from voxatom.data.utterances import Utterance


def near_miss(name: str, among: Iterable[str]) -> str | None:
    """An id that differs from `name` only as ids get changed: in case, folders, extension, side or zeros."""

    def core(text: str) -> str:
        stem = without_audio_suffix(re.sub(r"(?i):[ab]\Z", "", text)).replace("\\", "/").rpartition("/")[2]
        return re.sub(r"[\W_]", "", stem.removesuffix(".0").casefold()).lstrip("0")

    names, mine = list(among), core(name)
    return None if name in names else next((other for other in names if core(other) == mine), None)


class Index:
    """Finds utterances by id, or else by the end of their file's path."""

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self._utterances = utterances
        self.places = {utterance.id: place for place, utterance in enumerate(utterances)}
        self._by_ending: dict[int, dict[tuple[str, ...], list[Utterance]]] = {}

    def matches(self, name: str) -> list[Utterance]:
        """Every utterance that the name may mean."""
        if name in self.places or not re.search(r"(?i).:[ab]\Z", name):
            return self._named(name)
        side = "ab".index(name[-1].lower())
        return [
            utterance
            if utterance.audio.channel == side
            else structs.replace(utterance, id=name, audio=replace(utterance.audio, channel=side))
            for utterance in self._named(name[:-2])
            if utterance.audio.channel in (None, side)
        ]

    def _named(self, name: str) -> list[Utterance]:
        if name in self.places:
            return [self._utterances[self.places[name]]]
        ending = _parts(name)
        if len(ending) not in self._by_ending:
            self._by_ending[len(ending)] = self._endings(len(ending))
        found = self._by_ending[len(ending)].get(ending, [])
        if len(found) > 1:  # The extension may tell a.wav from a.flac.
            suffix = name[len(without_audio_suffix(name)) :]
            found = [one for one in found if str(one.audio.origin).endswith(suffix)] or found
        return found

    def _endings(self, depth: int) -> dict[tuple[str, ...], list[Utterance]]:
        endings: dict[tuple[str, ...], list[Utterance]] = {}
        for utterance in self._utterances:
            origin = utterance.audio.origin
            names = [utterance.id, str(origin.absolute())] if isinstance(origin, Path) else [utterance.id]
            for ending in {_parts(name)[-depth:] for name in names}:
                endings.setdefault(ending, []).append(utterance)
        return endings


def _parts(name: str) -> tuple[str, ...]:
    """The extension is ignored: VoxCeleb2's lists say .wav, and its files are .m4a."""
    plain = without_audio_suffix(composed(name)).replace("\\", "/")
    return tuple(part for part in plain.split("/") if part not in ("", ".")) or (name,)
