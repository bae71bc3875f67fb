"""Naming one of many speakers, or nobody."""

import math

import numpy as np

from voxatom.arrays import Floats
from voxatom.audio.source import Source
from voxatom.gallery.recordings import listened
from voxatom.gallery.results import Candidate, Identification
from voxatom.gallery.roster import Roster, nearest
from voxatom.gallery.tables import Tables
from voxatom.stages.calibration.calibrate import Calibrate
from voxatom.systems.graph import ancestry
from voxatom.systems.stage import Node, Pairs
from voxatom.systems.values import ScorerInputs
from voxatom.tasks.compare import decide

LARGEST_MEASURED = 565
"""The largest gallery of real voices whose error rates have been measured."""

_CAUTION = math.log(5)


def naming_threshold(threshold: float, size: int, scorer: Node) -> float:
    """What the best of `size` speakers must reach, if one claim must reach `threshold`.

    A stranger reaches a calibrated LLR of t with a probability under exp(-t), and has `size` chances. The
    odds must be that many times better, and 5 times more, so that the default threshold names at most 1 in
    495 strangers. A fusion with steady inputs holds its LLRs back by more than that already. Past the
    measured size, calibration is trusted less: the term grows twice as fast.
    """
    fits = [node.stage for node in ancestry([scorer]) if isinstance(node.stage, Calibrate)]
    caution = 0 if fits and all(fit.steady_inputs for fit in fits) else _CAUTION
    return threshold + caution + math.log(max(size, 1)) + beyond_measured(size)


def beyond_measured(size: int) -> float:
    return math.log(max(size / LARGEST_MEASURED, 1))


def identify(
    tables: Tables,
    roster: Roster,
    test: ScorerInputs,
    *,
    threshold: float,
    top: int,
    shortlist: int,
    objection: str | None = None,
    audio: Source | None = None,
) -> Identification:
    """Without the test's `audio` there is no second opinion."""
    scorer, size = roster.scorer, tables.count()
    threshold = naming_threshold(threshold, size, scorer)
    if not size:
        return Identification(None, "not_enrolled", threshold, 0, reason="Nobody is enrolled yet.")
    speakers = nearest(tables, test, shortlist)
    voiceprints = roster.voiceprints(tables, speakers)
    scores: Floats = np.zeros(len(speakers))
    if scorer.rows(test).seconds[0] > 0:
        scores = scorer.score(voiceprints, test, Pairs.every(len(scores), 1, known_targets=True))
    ranked = np.argsort(-scores, kind="stable")[:top]
    verdict = decide(
        scorer,
        voiceprints,
        test,
        threshold=threshold,
        claimed=ranked[0],
        known_targets=True,
        objection=objection,
        listen=(lambda: listened(tables.recordings(int(speakers[ranked[0]])), audio)) if audio else None,
    )
    candidates = []
    for place in ranked if verdict.decision != "insufficient_speech" and not objection else ():
        name, score = tables.name(int(speakers[place])), float(scores[place])
        candidates.append(Candidate(name, score) if scorer.is_calibrated else Candidate(name, None, score))
    speaker = candidates[0].name if verdict else None
    return Identification(
        speaker,
        verdict.decision,
        threshold,
        size,
        tuple(candidates),
        verdict.reason,
        verdict.quality,
        verdict.strength,
    )
