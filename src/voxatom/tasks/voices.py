"""Recordings that hold several voices: noticing them, and taking one voice out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voxatom.arrays import Floats
from voxatom.audio.source import WHOLE, Source
from voxatom.data.corpus import Utterance
from voxatom.diarization.second_voice import certainty, pooled_suspicion, suspicion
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
from voxatom.tasks.segmentation import Piece, built_in_criteria, read_pieces, segment


class _Suspicions(Transform[None], frozen=True, kw_only=True):
    """The screen's suspicion of each piece, from the spectra that any model takes anyway."""

    takes, gives = Kind.SPEECH, Kind.FRAMES

    def apply(self, model: None, value: list[Speech]) -> list[Floats]:
        return [np.array([suspicion(Piece.of(speech).screened, built_in_criteria())]) for speech in value]


class _Pieces(Transform[None], frozen=True, kw_only=True):
    """All that the closer look needs too, which is too much to hold for a block of a corpus."""

    takes, gives = Kind.SPEECH, Kind.FRAMES

    def apply(self, model: None, value: list[Speech]) -> list[list[Piece]]:
        return [[Piece.of(speech)] for speech in value]


def extract_screened(scorer: Node, block: Block, cache: Cache | None = None) -> tuple[ScorerInputs, Floats]:
    """What the scorer needs of some recordings and, from the same pass, the screen's suspicion of each.

    That is NaN if the scorer does not start from audio, or if a voice was chosen in every recording.
    """
    extracted, pieces = _extract_with(_Suspicions(), scorer, block, cache)
    suspicions = (np.nan if own is None else pooled_suspicion(own, built_in_criteria()) for own in pieces)
    return extracted, np.fromiter(suspicions, float)


def extract_checked(
    scorer: Node, sources: Sequence[Source], limit_seconds: float | None = None
) -> tuple[ScorerInputs, str | None]:
    """What the scorer needs of a few recordings, and why any of them cannot be taken for one person."""
    return checked(scorer, block_of(sources, limit_seconds))


def block_of(sources: Sequence[Source], limit_seconds: float | None) -> Block:
    utterances = [Utterance(str(row), source) for row, source in enumerate(sources)]
    return Block(utterances, strict=True, limit_seconds=limit_seconds)


def checked(scorer: Node, block: Block, begun: Begun | None = None) -> tuple[ScorerInputs, str | None]:
    extracted, pieces = _extract_with(_Pieces(), scorer, block, begun=begun)
    reasons = (several_voices(one, pieces=own) for one, own in zip(block.utterances, pieces, strict=True))
    return extracted, " ".join(filter(None, reasons)) or None


def several_voices(
    utterance: Utterance, suspected: float = np.nan, pieces: list[Piece] | None = None
) -> str | None:
    """Why a recording cannot be taken for one person, or None if it can.

    Args:
        suspected, pieces: The screen's suspicion or the speech, if known. They spare a second decoding.
    """
    criteria, source = built_in_criteria(), utterance.audio
    if source.voice or utterance.stored or suspected < criteria.suspect:
        return None
    if pieces and len(pieces) == 1 and suspicion(pieces[0].screened, criteria) < criteria.suspect:
        return None
    if not (speech := segment(pieces if pieces and pieces[0].is_wideband else read_pieces(utterance))):
        return None
    side = Side.of(None, speech)
    if side.count == 1 or certainty(side.speech.windows, side.labels, criteria) <= 0:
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


def _extract_with(
    stage: Transform[None], scorer: Node, block: Block, cache: Cache | None = None, begun: Begun | None = None
) -> tuple[ScorerInputs, list[Any]]:
    """What the scorer needs and, for each recording, what a stage makes of the same speech, or None."""
    speech = next((node for node in ancestry(scorer.leaves) if node.kind == Kind.SPEECH), None)
    if speech is None or all(utterance.audio.voice for utterance in block.utterances):
        extracted = compute(scorer.leaves, block, cache, begun=begun)
        return extracted, [None] * len(scorer.rows(extracted))
    node = Node(f"{speech.name} screen", stage, (speech,), key=digest(speech.key, "screen"))
    extracted = compute([*scorer.leaves, node], block, cache, begun=begun)
    made = extracted.pop(node.name)
    if cache:
        cache.save(digest(node.key, block.key), made)
    return extracted, made.value
