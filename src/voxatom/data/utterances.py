"""One stretch of one person's speech, and what is known about it."""

import msgspec

from voxatom.audio.source import Source
from voxatom.data.stored import Stored
from voxatom.data.text import quoted

_GENDERS = dict.fromkeys(("f", "female", "woman", "w"), "f") | dict.fromkeys(("m", "male", "man"), "m")


class Utterance(msgspec.Struct, frozen=True, gc=False):
    """A label that is not known is "".

    Attributes:
        session: Tells a speaker's own sessions apart. Two speakers may use the same name for theirs.
        gender: "f", "m" or "".
        interviewer: The other channel of an interview, whose speech is to be left out.
        stored: Precomputed features or a vector. `audio` then only names their file.
    """

    id: str
    audio: Source
    speaker: str = ""
    session: str = ""
    gender: str = ""
    condition: str = ""
    interviewer: Source | None = None
    stored: Stored | None = None

    @property
    def place(self) -> str:
        """Where it is, to begin a message."""
        return f"{self.audio}, {quoted(self.id)}" if self.stored and self.stored.form else str(self.audio)


def gender_of(label: str) -> str:
    """Systems keep models for two genders, so any other label counts as not known."""
    return _GENDERS.get(label.lower().partition("_")[0], "")
