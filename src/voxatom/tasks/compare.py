"""Deciding whether two recordings are the same voice."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from voxatom.arrays import Floats
from voxatom.audio.source import Source
from voxatom.metrics.strength import Strength, weigh
from voxatom.models.model import Model
from voxatom.stages.back_ends.routing import Route
from voxatom.stages.calibration.guard import NEEDED_SECONDS
from voxatom.systems.graph import ancestry
from voxatom.systems.recordings import Block
from voxatom.systems.rows import Rows
from voxatom.systems.runtime.compute import Begun, begin
from voxatom.systems.stage import Node, Pairs, Voiceprints
from voxatom.systems.values import Kind, ScorerInputs, take
from voxatom.tasks.second_opinion import Heard, doubts, hear, needs_second_opinion
from voxatom.tasks.voices import block_of, checked

Decision: TypeAlias = Literal["accept", "reject", "inconclusive", "insufficient_speech", "not_enrolled"]


@dataclass(frozen=True)
class Side:
    """The measured quality of an enrolment or a test."""

    speech_seconds: float
    snr_db: float
    low_edge_hz: float
    bandwidth_hz: float
    clipping: float

    @classmethod
    def of(cls, rows: Rows, row: int) -> "Side":
        rows = rows[row : row + 1].filled(0)
        measured = rows.seconds, rows.snr, rows.low_edge, rows.bandwidth, rows.clipping
        return cls(*(round(float(m[0]), digits) for m, digits in zip(measured, (2, 1, 0, 0, 4), strict=True)))


@dataclass(frozen=True)
class Verdict:
    """The answer to "is this the same voice?". It is true only on "accept".

    Attributes:
        llr: The natural log of how much likelier the recordings are under one voice than under two. None
            with too little speech or several voices, and from a model that is not calibrated.
        reason: Why the decision is neither "accept" nor "reject".
        quality: Of the first or enrolled side, then of the test.
        raw_score: What a model that is not calibrated gives in place of an LLR.
        strength: The LLR in words, held to what the model's validation supports. None without an LLR, and
            for audio that the model cannot judge.
    """

    decision: Decision
    llr: float | None
    threshold: float
    reason: str | None = None
    quality: tuple[Side, ...] = ()
    needed_seconds: float = NEEDED_SECONDS
    raw_score: float | None = None
    strength: Strength | None = None

    def __bool__(self) -> bool:
        return self.decision == "accept"

    @property
    def speech_seconds(self) -> tuple[float, ...]:
        return tuple(side.speech_seconds for side in self.quality)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"speech_seconds": self.speech_seconds}


def compare_sources(
    sources: Sequence[Source], model: Model, threshold: float, limit_seconds: float | None = None
) -> Verdict:
    """Judge two sources, whose voices have been `chosen`."""
    block = block_of(sources, limit_seconds)
    scorer, begun = _routed(model.output, block)
    both, objection = checked(scorer, block, begun)
    # With both sides enrolled together, each large matrix is read once. Only the first is claimed.
    enrolled = scorer.enrol(both, np.arange(2))
    test = take(both, np.array([1]))

    def listen() -> tuple[Floats, Heard]:
        heard = hear(block)
        return heard.voices[:1], take(heard, np.array([1]))

    return decide(scorer, enrolled, test, threshold=threshold, objection=objection, listen=listen)


def _routed(scorer: Node, block: Block) -> tuple[Node, Begun | None]:
    """The route that a pair of recordings takes, so that no other's vectors are computed.

    That is known once their speech is measured. For long recordings, the scorer stays whole.
    """
    if not isinstance(scorer.stage, Route) or not scorer.is_calibrated:
        return scorer, None
    speech = [node for node in ancestry(scorer.leaves[:1]) if node.kind == Kind.SPEECH]
    if len(speech) != 1:
        return scorer, None
    begun = begin(speech[0], block)
    if (rows := begun.rows) is not None:
        scorer = scorer.inputs[scorer.stage.choices(rows, rows, Pairs(np.array([0]), np.array([1])))[0]]
    return scorer, begun


def decide(
    scorer: Node,
    enrolled: Voiceprints,
    test: ScorerInputs,
    *,
    threshold: float,
    claimed: int = 0,
    known_targets: bool = False,
    objection: str | None = None,
    listen: Callable[[], tuple[Floats, Heard]] | None = None,
) -> Verdict:
    """Judge one test against one of some voiceprints, with the others as known targets if asked.

    Args:
        objection: Why a side cannot be taken for one person, so that no LLR would mean anything.
        listen: Gives the claimed voice and the test as the built-in network hears them, for a second opinion.
    """
    sides = Side.of(enrolled.rows, claimed), Side.of(scorer.rows(test), 0)
    if min(side.speech_seconds for side in sides) < NEEDED_SECONDS:
        found = " and ".join(f"{side.speech_seconds:g} s" for side in sides)
        reason = f"Found {found} of speech. Each side needs at least {NEEDED_SECONDS:g} s."
        return Verdict("insufficient_speech", None, threshold, reason, sides)
    if objection:
        return Verdict("inconclusive", None, threshold, objection, sides)
    pair = Pairs(np.array([claimed]), np.array([0]), known_targets)
    llr = float(scorer.score(enrolled, test, pair)[0])
    if not scorer.is_calibrated:
        reason = "The model is not calibrated, so its score is no likelihood ratio: run `voxatom calibrate`."
        return Verdict("inconclusive", None, threshold, reason, sides, raw_score=llr)
    outside = scorer.out_of_domain(enrolled, test, pair, np.array([llr]))
    if listen and llr >= threshold and needs_second_opinion(scorer):
        voice, heard = listen()
        outside |= doubts(scorer, enrolled.rows[pair.models], voice, scorer.rows(test), heard, threshold)
    if reasons := [reason for reason, holds in outside.items() if holds[0]]:
        return Verdict("inconclusive", llr, threshold, " ".join(reasons), sides)
    strength = weigh(llr, scorer.validation(enrolled, test, pair))
    if 0 < llr < threshold:
        reason = (
            "The evidence leans toward the same voice, but is under the threshold. More speech may settle it."
        )
        return Verdict("inconclusive", llr, threshold, reason, sides, strength=strength)
    return Verdict("accept" if llr >= threshold else "reject", llr, threshold, None, sides, strength=strength)
