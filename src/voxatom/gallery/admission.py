"""Adding recordings, on evidence that each name keeps one voice and each voice one name.

Every rule is a threshold on the LLR, so it holds for any calibrated model and at any size of batch. A model
without a network also needs the second opinion that `verify` would ask for.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from voxatom.arrays import Floats, Indices, Mask
from voxatom.data.text import quoted
from voxatom.errors import AudioError
from voxatom.gallery.errors import Objection, RefusedError
from voxatom.gallery.identification import beyond_measured, naming_threshold
from voxatom.gallery.recordings import Recording, Voices, as_heard, decode
from voxatom.gallery.results import Enrolled
from voxatom.gallery.roster import SHORTLIST, Roster, nearest
from voxatom.gallery.tables import Tables
from voxatom.metrics.costs import Cost
from voxatom.stages.calibration.guard import NEEDED_SECONDS
from voxatom.systems.stage import Node, OutOfDomain, Pairs, Voiceprints
from voxatom.systems.values import ScorerInputs, take
from voxatom.tasks.second_opinion import Heard, doubts, needs_second_opinion

JOINING_LLR = math.log(10)
"""The evidence on which a recording joins a name.

Calibrated LLRs that are normally distributed take at most 1.6 % of strangers this high, however weak the
model is: their mean is minus half their variance, so the share is at most Phi(-sqrt(2 ln 10)).
"""

Trust: TypeAlias = Literal["nothing", "batch", "labels", "everything"]
"""What the caller vouches for. With "batch", the labels are right among themselves, as another gallery's
are, but a name may mean someone else here. With "labels", they are right here too."""

_CLEARLY_ANOTHER = -3.0  # 20 to 1 against
_LISTED = 20  # objections that a message spells out

log = logging.getLogger("voxatom")


def admit(tables: Tables, roster: Roster, voices: Voices, trust: Trust) -> list[Enrolled]:
    """Add each name's recordings, or raise with every objection, which undoes the transaction."""
    earlier = frozenset(tables.register.numbers)
    counts = {name: tables.add(name, recordings) for name, recordings in voices}
    checks = _Checks(tables, roster, earlier, trust, sum(new for new, _ in counts.values()))
    enrolled, refused = [], []
    for name, (added, repeated) in counts.items():
        speaker = tables.describe(tables.require(name))
        if speaker.speech_seconds < NEEDED_SECONDS:
            raise AudioError(
                f"Found {speaker.speech_seconds:.2f} s of speech for {quoted(name)}. Enrolment needs "
                f"at least {NEEDED_SECONDS:g} s: give more."
            )
        objections = tuple(checks.objections(name, added)) if added and trust != "everything" else ()
        refused += [one for one in objections if not checks.excuses(one)]
        enrolled.append(Enrolled(**vars(speaker), added=added, repeated=repeated, objections=objections))
    if refused:
        lines = [one.message for one in refused[:_LISTED]]
        lines += [f"There are {len(refused) - _LISTED:,} more objections."] * (len(refused) > _LISTED)
        lines.append("Nothing was enrolled. If you are sure of the names, give `force=True`.")
        raise RefusedError("\n".join(lines), tuple(refused))
    for objection in (one for speaker in enrolled for one in speaker.objections):
        log.warning("Enrolled as labelled, but check it: %s", objection.message)
    return enrolled


def similar_name(name: str, other: str) -> Objection:
    message = f"{quoted(other)} exists, and {quoted(name)} would be a second speaker with almost that name."
    return Objection("similar_name", name, "", message, other_name=other)


@dataclass(frozen=True)
class Evidence:
    """Each trial's LLR, and why the model cannot judge it, or an empty text."""

    llrs: Floats
    caveats: list[str]

    @classmethod
    def of(cls, scorer: Node, voiceprints: Voiceprints, tests: ScorerInputs, pairs: Pairs) -> "Evidence":
        llrs = scorer.score(voiceprints, tests, pairs)
        return cls(llrs, [""] * len(pairs)).doubted(scorer.out_of_domain(voiceprints, tests, pairs, llrs))

    def doubted(self, reasons: OutOfDomain) -> "Evidence":
        """With these reasons as the caveats of trials that have none."""
        found = (" ".join(why for why in reasons if reasons[why][trial]) for trial in range(len(self.llrs)))
        return Evidence(self.llrs, [old or new for old, new in zip(self.caveats, found, strict=True)])

    def reaches(self, threshold: float) -> Mask:
        return (self.llrs >= threshold) & (np.array(self.caveats) == "")


def joining_evidence(
    scorer: Node, recordings: ScorerInputs, own: Indices, new: Indices, heard: Heard | None = None
) -> Evidence:
    """Weigh each new row against the name's own rows, with a second opinion if they were `heard`.

    If the new rows pass on average, and at most half have a caveat, those that pass are added to the
    voiceprint and the others get a second trial against that. The conditions keep one lucky recording of a
    stranger from bringing in the rest.
    """

    def weigh(enrolled: Indices, tested: Indices) -> Evidence:
        voiceprint = scorer.enrol(take(recordings, enrolled), np.zeros(len(enrolled), int))
        tests = take(recordings, tested)
        evidence = Evidence.of(scorer, voiceprint, tests, Pairs.every(1, len(tested)))
        if heard is None:
            return evidence
        voice = heard.voices[enrolled].sum(axis=0)
        found = doubts(scorer, voiceprint.rows, voice, scorer.rows(tests), take(heard, tested))
        return evidence.doubted({why: holds & (evidence.llrs >= JOINING_LLR) for why, holds in found.items()})

    evidence = weigh(own, new)
    passed, judged = evidence.reaches(JOINING_LLR), evidence.reaches(-np.inf)
    if evidence.llrs.mean() >= JOINING_LLR and judged.mean() >= 0.5 and passed.any() and not passed.all():
        second = weigh(np.concatenate([own, new[passed]]), new[~passed])
        for row, llr, caveat in zip(np.flatnonzero(~passed), second.llrs, second.caveats, strict=True):
            evidence.llrs[row], evidence.caveats[row] = llr, caveat
    return evidence


@dataclass(frozen=True)
class _Checks:
    """The objections to a batch that is already in the tables.

    Attributes:
        earlier: The names that were there before it.
        size: Its recordings.
    """

    tables: Tables
    roster: Roster
    earlier: frozenset[str]
    trust: Trust
    size: int

    def objections(self, name: str, added: int) -> Iterator[Objection]:
        """To a speaker's last `added` recordings."""
        speaker = self.tables.require(name)
        recordings = self.tables.recordings(speaker)
        if name not in self.earlier and (other := self.tables.register.look_alike(name)):
            yield similar_name(name, other)
        if copies := list(self._copies(speaker, recordings[-added:])):
            yield from copies
        elif self.roster.scorer.is_calibrated:
            yield from self._by_voice(speaker, recordings, len(recordings) - added)

    def excuses(self, objection: Objection) -> bool:
        """Whether the caller vouches for the label, and the evidence does not clearly contradict it.

        Clear evidence takes more in a larger batch, which is then wrongly refused no more often.
        """
        llr, margin = objection.llr or 0, math.log(self.size)
        naming = naming_threshold(Cost().threshold, self.tables.count(), self.roster.scorer)
        contradicted = {
            "other_recording": True,
            "unproven": llr < _CLEARLY_ANOTHER - margin,
            "other_voice": llr >= naming + margin,
        }.get(objection.cause, False)
        within_batch = (objection.other_name or objection.name) not in self.earlier
        return not contradicted and (self.trust == "labels" or (self.trust == "batch" and within_batch))

    def _copies(self, speaker: int, recordings: list[Recording]) -> Iterator[Objection]:
        for one in recordings:
            if others := [self.tables.name(n) for n in self.tables.owners(one.id) if n != speaker]:
                message = f"{quoted(one.label)} is already enrolled as {quoted(others[0])}."
                yield Objection(
                    "other_recording", self.tables.name(speaker), one.label, message, other_name=others[0]
                )

    def _by_voice(self, speaker: int, recordings: list[Recording], had: int) -> Iterator[Objection]:
        name, seconds = self.tables.name(speaker), np.array([one.seconds for one in recordings])
        new = np.arange(had, len(recordings))
        for row in new[seconds[new] < NEEDED_SECONDS]:
            message = (
                f"{quoted(recordings[row].label)}, given for {quoted(name)}, has {seconds[row]:.2f} s of "
                f"speech, and checking its voice needs {NEEDED_SECONDS:g} s."
            )
            yield Objection("too_short", name, recordings[row].label, message)
        new = new[seconds[new] >= NEEDED_SECONDS]
        # A new name's voice is that of its longest recording.
        own = np.arange(had) if had else np.array([np.argmax(seconds)])
        whose = quoted(name) if had else f"{quoted(recordings[own[0]].label)}, also given for {quoted(name)}"
        scorer, values = self.roster.scorer, decode(recordings)
        heard = as_heard(recordings) if needs_second_opinion(scorer) else None
        if len(joining := np.setdiff1d(new, own)):
            evidence = joining_evidence(scorer, values, own, joining, heard)
            for row in np.flatnonzero(~evidence.reaches(JOINING_LLR)):
                label, llr = recordings[joining[row]].label, float(evidence.llrs[row])
                yield _unproven(name, label, whose, llr, evidence.caveats[row])
            if had:  # What verifies as an enrolled name is theirs, even if another name has that voice too.
                new = new[~evidence.reaches(Cost().threshold)]
        if len(new):
            labels = [recordings[row].label for row in new]
            yield from self._other_voices(speaker, labels, take(values, new), heard and take(heard, new))

    def _other_voices(
        self, speaker: int, labels: list[str], tests: ScorerInputs, heard: Heard | None
    ) -> Iterator[Objection]:
        """For each other name as which `verify` would accept any of these recordings, the likeliest."""
        others = np.setdiff1d(nearest(self.tables, tests, SHORTLIST + 1), [speaker])
        if not len(others):
            return
        pairs = Pairs.every(len(others), len(labels), known_targets=True)
        scorer, voiceprints = self.roster.scorer, self.roster.voiceprints(self.tables, others)
        evidence = Evidence.of(scorer, voiceprints, tests, pairs)
        # In a vast gallery, someone always passes for a newcomer by chance.
        threshold = Cost().threshold + beyond_measured(self.tables.count())
        llrs = np.where(evidence.reaches(threshold), evidence.llrs, -np.inf).reshape(len(others), -1)
        if heard:
            for row in np.flatnonzero(llrs.max(axis=1) >= threshold):
                voice = as_heard(self.tables.recordings(int(others[row]))).voices.sum(axis=0)
                found = doubts(scorer, voiceprints.rows[row : row + 1], voice, scorer.rows(tests), heard)
                llrs[row, np.any(list(found.values()), axis=0)] = -np.inf
        for row in np.flatnonzero(llrs.max(axis=1) >= threshold):
            name, other = self.tables.name(speaker), self.tables.name(int(others[row]))
            label, llr = labels[llrs[row].argmax()], float(llrs[row].max())
            message = (
                f"{quoted(label)}, given for {quoted(name)}, is a voice already enrolled as {quoted(other)} "
                f"(LLR {llr:.1f})."
            )
            yield Objection("other_voice", name, label, message, llr, threshold, other)


def _unproven(name: str, label: str, whose: str, llr: float, caveat: str) -> Objection:
    if caveat:
        message = f"{quoted(label)} cannot be checked against {whose}. {caveat}"
    else:
        finding = "is not the voice of" if llr < _CLEARLY_ANOTHER else "may not be the voice of"
        evidence = f"LLR {llr:z.1f}, where joining needs {JOINING_LLR:.1f}"
        message = f"{quoted(label)} {finding} {whose} ({evidence})."
    return Objection("unproven", name, label, message, llr, JOINING_LLR)
