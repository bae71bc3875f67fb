"""Enrolling a whole corpus, in little memory."""

import logging
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from voxatom.data.corpus import Corpus
from voxatom.data.text import quoted
from voxatom.errors import VoxatomError
from voxatom.gallery.errors import Objection
from voxatom.gallery.names import visible
from voxatom.gallery.recordings import extract_recordings
from voxatom.gallery.results import Enrolled, Speaker
from voxatom.gallery.spool import Spool, spooling
from voxatom.gallery.store import Store
from voxatom.stages.calibration.guard import NEEDED_SECONDS
from voxatom.systems.recordings import Recordings
from voxatom.systems.runtime.compute import Screen
from voxatom.systems.runtime.workers import Workers

log = logging.getLogger("voxatom")


def enroll_corpus(
    store: Store,
    corpus: Corpus,
    workers: Workers,
    *,
    force: bool,
    keep_audio: bool,
    skip_bad: bool,
    limit_seconds: float | None,
) -> list[Enrolled]:
    """A recording with several voices is left out, since its other voice might pass for the speaker."""
    _check_labels(corpus)
    model, blocks = store.model, Recordings(list(corpus), limit_seconds=limit_seconds).blocks
    if keep_audio:  # The audio of a whole block could take gigabytes.
        blocks = [replace(block, utterances=[one]) for block in blocks for one in block.utterances]
    extract = partial(extract_recordings, model.output, keep_audio=keep_audio, force=force)
    problems: list[str] = []
    left_out: dict[str, list[Objection]] = defaultdict(list)
    with spooling(store.database.path) as spool:
        for extracted in workers.map(extract, blocks, "Enrolling"):
            problems += extracted.problems
            for name, recording in extracted.recordings:
                spool.add(name, recording)
            for objection in extracted.objections:
                log.warning("Left out, to be enrolled by itself: %s", objection.message)
                left_out[objection.name].append(objection)
        Screen(skip_bad).check(np.array(problems + _discard_brief_speakers(store, spool), str))
        if not spool:
            raise VoxatomError(f"{corpus.name} has no recording that can be enrolled.")
        enrolled = store.admit(spool.voices(), model, "everything" if force else "labels")
    enrolled += _unchanged(store, left_out.keys() - {speaker.name for speaker in enrolled})
    return [replace(speaker, left_out=tuple(left_out[speaker.name])) for speaker in enrolled]


def _unchanged(store: Store, names: set[str]) -> list[Enrolled]:
    """Speakers who gained no recording, with any that they had."""
    with store.reading() as tables:
        speakers = [
            Speaker.of(name, ()) if (found := tables.find(name)) is None else tables.describe(found)
            for name in sorted(names)
        ]
    return [Enrolled(**vars(speaker), added=0, repeated=0) for speaker in speakers]


def _check_labels(corpus: Corpus) -> None:
    if unlabelled := [utterance.id for utterance in corpus if not utterance.speaker.strip()]:
        raise VoxatomError(
            f"{corpus.name}: {quoted(unlabelled[0])} has no speaker ({len(unlabelled)} such recordings). "
            "Enrolment needs a speaker column, or a folder for each speaker."
        )
    for label in {utterance.speaker for utterance in corpus}:
        visible(label)


def _discard_brief_speakers(store: Store, spool: Spool) -> list[str]:
    """Take out each new speaker who has too little speech, and say so."""
    with store.reading() as tables:
        seconds = {name: total for name, total in spool.seconds().items() if tables.find(name) is None}
    problems = []
    for name, total in seconds.items():
        if total < NEEDED_SECONDS:
            spool.discard(name)
            problems.append(
                f"the speaker {quoted(name)}: {total:.2f} s of speech in all, where enrolment needs "
                f"{NEEDED_SECONDS:g} s."
            )
    return problems
