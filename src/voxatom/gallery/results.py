"""What a gallery answers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from voxatom.gallery.errors import Objection
from voxatom.metrics.strength import Strength
from voxatom.tasks.compare import Decision, Side

WANTED_SECONDS = 20.0
"""The speech that a voiceprint should have."""


@dataclass(frozen=True)
class RecordingInfo:
    id: str
    label: str
    speech_seconds: float
    added: str
    has_audio: bool


@dataclass(frozen=True)
class Speaker:
    """An enrolled speaker. `wanted_seconds` is how much more speech their voiceprint should have."""

    name: str
    speech_seconds: float
    wanted_seconds: float
    recordings: tuple[RecordingInfo, ...]

    @classmethod
    def of(cls, name: str, recordings: Sequence[RecordingInfo]) -> "Speaker":
        seconds = sum(recording.speech_seconds for recording in recordings)
        return cls(name, round(seconds, 2), round(max(WANTED_SECONDS - seconds, 0.0), 2), tuple(recordings))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Enrolled(Speaker):
    """A speaker after an enrolment, with how many recordings it added and how many they already had.

    Attributes:
        objections: To recordings that were enrolled all the same, as a corpus or a gallery labelled them.
        left_out: A corpus's recordings that were not enrolled, because they hold several voices. If
            that leaves a new speaker without `recordings`, they are not in the gallery.
    """

    added: int
    repeated: int
    objections: tuple[Objection, ...] = ()
    left_out: tuple[Objection, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A model that is not calibrated gives `raw_score` in place of an LLR."""

    name: str
    llr: float | None
    raw_score: float | None = None


@dataclass(frozen=True)
class Identification:
    """The answer to "who is this?". It is true only if somebody is named.

    Attributes:
        speaker: None for nobody.
        decision: On the best candidate, or "not_enrolled" if the gallery is empty.
        threshold: The LLR that naming someone needs, in a gallery of this size.
        candidates: The best first, whether or not they reach the threshold.
        quality: Of the best candidate's enrolment, then of the test.
        strength: Of the evidence for the best candidate, as if they alone had been claimed.
    """

    speaker: str | None
    decision: Decision
    threshold: float
    gallery_size: int
    candidates: tuple[Candidate, ...] = ()
    reason: str | None = None
    quality: tuple[Side, ...] = ()
    strength: Strength | None = None

    def __bool__(self) -> bool:
        return self.speaker is not None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
