"""Recordings that hold several voices: noticing them, and taking one voice out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxatom.arrays import Floats
from voxatom.audio.source import WHOLE, Source
from voxatom.data.corpus import Utterance
from voxatom.diarization.second_voice import suspicion
from voxatom.errors import AudioError
from voxatom.stages.front_end.speech import Speech
from voxatom.systems.graph import ancestry
from voxatom.systems.keys import digest
from voxatom.systems.recordings import Block
from voxatom.systems.runtime.cache import Cache
from voxatom.systems.runtime.compute import Begun, compute
from voxatom.systems.stage import Node, Transform
from voxatom.systems.values import Kind, ScorerInputs
from voxatom.tasks.conversation import joined, of_voice
from voxatom.tasks.diarize import Side, diarize
from voxatom.tasks.segmentation import built_in_criteria, segment, spoken_steps


class _Windows(Transform[None], frozen=True, kw_only=True):
    """The segmenter's windows, from the spectra that any model takes anyway."""

    takes, gives = Kind.SPEECH, Kind.FRAMES

    def apply(self, model: None, value: list[Speech]) -> list[Floats]:
        return [spoken_steps(speech)[1] for speech in value]


def extract_screened(
    scorer: Node, block: Block, cache: Cache | None = None, begun: Begun | None = None
) -> tuple[ScorerInputs, Floats]:
    """What the scorer needs of some recordings and, from the same pass, the screen's suspicion of each.

    That is NaN if the scorer does not start from audio, or if a voice was chosen in every recording.
    """
    speech = next((node for node in ancestry(scorer.leaves) if node.kind == Kind.SPEECH), None)
    if speech is None or all(utterance.audio.voice for utterance in block.utterances):
        extracted = compute(scorer.leaves, block, cache, begun=begun)
        return extracted, np.full(len(scorer.rows(extracted)), np.nan)
    node = Node(f"{speech.name} windows", _Windows(), (speech,), key=digest(speech.key, "windows"))
    extracted = compute([*scorer.leaves, node], block, cache, begun=begun)
    windows = extracted.pop(node.name)
    if cache:
        cache.save(digest(node.key, block.key), windows)
    return extracted, np.array([suspicion(own, built_in_criteria()) for own in windows.value])


def extract_checked(
    scorer: Node, sources: Sequence[Source], limit_seconds: float | None = None
) -> tuple[ScorerInputs, str | None]:
    """What the scorer needs of a few recordings, and why any of them cannot be taken for one person."""
    return checked(scorer, block_of(sources, limit_seconds))


def block_of(sources: Sequence[Source], limit_seconds: float | None) -> Block:
    utterances = [Utterance(str(row), source) for row, source in enumerate(sources)]
    return Block(utterances, strict=True, limit_seconds=limit_seconds)


def checked(scorer: Node, block: Block, begun: Begun | None = None) -> tuple[ScorerInputs, str | None]:
    extracted, suspicions = extract_screened(scorer, block, begun=begun)
    return extracted, " ".join(filter(None, map(several_voices, block.utterances, suspicions))) or None


def several_voices(utterance: Utterance, suspected: float = np.nan) -> str | None:
    """Why a recording cannot be taken for one person, or None if it can.

    Args:
        suspected: The screen's suspicion, if it is known. It spares most recordings a second decoding.
    """
    criteria, source = built_in_criteria(), utterance.audio
    if source.voice or utterance.stored or suspected < criteria.suspect or not (speech := segment(utterance)):
        return None
    if (side := Side.of(None, speech)).certainty <= 0:
        return None
    return (
        f"{source}: it holds {side.count} voices. `voxatom diarize` lists them: choose one, as with "
        "`voice=1`. If it is all one person, give `voice=all`."
    )


def chosen(source: Source, limit_seconds: float | None = None) -> Source:
    """The source with the turns of the voice that it asks for, if it asks for one."""
    if source.voice in ("", WHOLE) or source.turns is not None:
        return source
    listed, _, among = source.voice.partition("/")
    numbers, whole = sorted(map(int, listed.split("+"))), replace(source, voice="")
    found = diarize(whole, speakers=int(among) if among else None, limit_seconds=limit_seconds)
    if numbers[-1] > (count := len(found.voices)):
        heard = {0: "no voice was", 1: "only 1 voice was"}.get(count, f"only {count} voices were")
        raise AudioError(
            f"{whole}: there is no voice {numbers[-1]}, as {heard} found. `voxatom diarize` lists them."
        )
    if len({found.voices[number - 1].channel for number in numbers}) > 1:
        raise AudioError(f"{whole}: the voices {listed} are in different channels. Choose one of them.")
    if len(numbers) > 1:
        found = joined(found, [numbers], int(among))
    return of_voice(whole, found, found.voices[numbers[0] - 1])
