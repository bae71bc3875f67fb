"""Whom a gallery lets in and whom it names: `python -m benchmarks.admission [--part dev] [--corpus]`.

Each recording is read once, and every gallery is then simulated from its vectors. A recording is the first
8 s of an utterance. Strangers have the owner's gender, and an owner's recordings are from another session.
"""

import argparse
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

import voxatom
from benchmarks.harness import SHARED
from benchmarks.shortlist import utterances
from voxatom.arrays import members, number
from voxatom.gallery.admission import JOINING_LLR, Evidence, Trust, admit, joining_evidence
from voxatom.gallery.errors import Objection, RefusedError
from voxatom.gallery.identification import naming_threshold
from voxatom.gallery.recordings import Recording, encode
from voxatom.metrics.costs import Cost
from voxatom.systems.stage import Pairs, Voiceprints
from voxatom.systems.values import ScorerInputs, take

SECONDS = 8
PER_SESSION = 6

rng, ids = np.random.default_rng(0), count()


@dataclass(frozen=True)
class Speech:
    """Recordings as a model hears them, with their labels."""

    model: voxatom.Model
    values: ScorerInputs
    speaker: np.ndarray
    session: np.ndarray
    gender: np.ndarray

    @classmethod
    def read(cls, folder: Path, model: voxatom.Model) -> "Speech":
        rows = utterances(folder).filter(pl.col("seconds").cast(float) >= SECONDS)
        rows = rows.filter(pl.int_range(pl.len()).over("speaker", "session") < PER_SESSION)
        values = model.extract([voxatom.as_source(path, end=SECONDS) for path in rows["path"]])
        labels = rows["speaker"], rows["speaker"] + "/" + rows["session"], rows["gender"]
        return cls(model, values, *(np.array(column.to_list()) for column in labels))

    def enrolments(self, size: int) -> list[np.ndarray]:
        """The first rows of every session that has so many."""
        return [rows[:size] for rows in members(number(self.session)) if len(rows) >= size]

    def one_each(self, size: int, speakers: int) -> list[np.ndarray]:
        """An enrolment for each of some speakers, drawn at random."""
        chosen = {self.speaker[rows[0]]: rows for rows in rng.permutation(self.enrolments(size))}
        return list(chosen.values())[:speakers]

    def owners(self, enrolled: np.ndarray) -> np.ndarray:
        first = enrolled[0]
        return np.flatnonzero((self.speaker == self.speaker[first]) & (self.session != self.session[first]))

    def strangers(self, enrolled: np.ndarray) -> np.ndarray:
        first = enrolled[0]
        return np.flatnonzero((self.speaker != self.speaker[first]) & (self.gender == self.gender[first]))

    def reach(self, enrolments: list[np.ndarray], threshold: float, *, known_targets: bool) -> np.ndarray:
        """Which enrolments each recording passes for, shape (enrolments, recordings)."""
        pairs = Pairs.every(len(enrolments), len(self.speaker), known_targets=known_targets)
        evidence = Evidence.of(self.model.output, self._voiceprints(enrolments), self.values, pairs)
        return evidence.reaches(threshold).reshape(len(enrolments), -1)

    def recordings(self, rows: Sequence[int] | np.ndarray) -> list[Recording]:
        seconds = self.model.output.rows(self.values).seconds
        stored = [(float(seconds[row]), encode(take(self.values, np.array([row])))) for row in rows]
        return [Recording(f"{next(ids):016x}"[::-1], "", spoken, "", values) for spoken, values in stored]

    @contextmanager
    def gallery(self, enrolments: list[np.ndarray]) -> Iterator[voxatom.Gallery]:
        """Its speakers are called "0", "1" and so on."""
        with TemporaryDirectory() as name:
            gallery = voxatom.Gallery(Path(name, "voices.db"), model=self.model)
            voices = [(str(place), self.recordings(rows)) for place, rows in enumerate(enrolments)]
            gallery._store.admit(voices, self.model, "everything")
            yield gallery

    def _voiceprints(self, enrolments: list[np.ndarray]) -> Voiceprints:
        owners = np.repeat(np.arange(len(enrolments)), [len(rows) for rows in enrolments])
        return self.model.output.enrol(take(self.values, np.concatenate(enrolments)), owners)


def objections(gallery: voxatom.Gallery, voices: dict[str, list[Recording]], trust: Trust) -> list[Objection]:
    """Try an enrolment, and undo it."""
    try:
        with gallery._store.writing(model := gallery.model) as tables:
            admit(tables, gallery._store.roster(tables, model), voices.items(), trust)
            raise RefusedError("admitted")
    except RefusedError as refusal:
        return list(refusal.objections)


def report(what: str, outcomes: Sequence[bool] | np.ndarray) -> None:
    print(f"{what}: {np.sum(outcomes):,} of {len(outcomes):,} ({np.mean(outcomes):.2%})", flush=True)


def joining_alone(speech: Speech, size: int) -> None:
    enrolments = speech.enrolments(size)
    passed = speech.reach(enrolments, JOINING_LLR, known_targets=False)
    for who, rows_of in [("strangers", speech.strangers), ("owners", speech.owners)]:
        outcomes = [row[rows_of(enrolled)] for row, enrolled in zip(passed, enrolments, strict=True)]
        report(f"{size * SECONDS} s enrolled, batch of 1, {who} admitted", np.concatenate(outcomes))


def joining_among_the_owners(speech: Speech) -> None:
    """One `enroll` of 100 recordings: 10 of strangers, and the owner's, repeated as need be."""
    strangers, owners = [], []
    for enrolled in speech.enrolments(1):
        if len(own := speech.owners(enrolled)):
            batch = np.append(rng.choice(speech.strangers(enrolled), 10, replace=False), np.resize(own, 90))
            passed = joining_evidence(speech.model.output, speech.values, enrolled, batch).reaches(
                JOINING_LLR
            )
            strangers += passed[:10].tolist()
            owners += passed[10 : 10 + len(own)].tolist()
    report(f"{SECONDS} s enrolled, batch of 100 for one name, strangers admitted", strangers)
    report(f"{SECONDS} s enrolled, batch of 100 for one name, owners admitted", owners)


def joining_by_import(speech: Speech, batches: int = 3) -> None:
    """Imports of 100 names, each of which means someone else in the gallery. Only that check is counted."""
    enrolments, admitted = list(np.resize(speech.enrolments(1), (100, 1))), []
    with speech.gallery(enrolments) as gallery:
        for _ in range(batches):
            strangers = [rng.choice(speech.strangers(enrolled), 1) for enrolled in enrolments]
            voices = {str(place): speech.recordings(rows) for place, rows in enumerate(strangers)}
            refused = {one.name for one in objections(gallery, voices, "batch") if one.cause == "unproven"}
            admitted += [name not in refused for name in voices]
    report(f"{SECONDS} s enrolled, import of 100 names, strangers admitted", admitted)


def new_names(speech: Speech, speakers: int = 36, trials: int = 100) -> None:
    enrolments = speech.one_each(2, speakers)
    claims = [(place, row) for place, enrolled in enumerate(enrolments) for row in speech.owners(enrolled)]
    newcomers = np.flatnonzero(~np.isin(speech.speaker, speech.speaker[np.concatenate(enrolments)]))
    with speech.gallery(enrolments) as gallery:

        def is_admitted(row: int) -> bool:
            return not objections(gallery, {"new": speech.recordings([row])}, "nothing")

        def is_verified(place: int, row: int) -> bool:
            test = take(speech.values, np.array([row]))
            return bool(gallery._verify(str(place), speech.model, test, None, Cost().threshold))

        claims = rng.permutation(claims)[:trials]
        verified = np.array([is_verified(*claim) for claim in claims])
        admitted = np.array([is_admitted(row) for _, row in claims])
        report("Voices that verify accepts, admitted under a new name", admitted[verified])
        report("Any enrolled voices, admitted under a new name", admitted)
        report(
            f"Newcomers refused by a gallery of {len(gallery)}", [not is_admitted(row) for row in newcomers]
        )


def naming(speech: Speech, size: int, speakers: int, galleries: int = 10) -> None:
    strangers, owners = [], []
    threshold = naming_threshold(Cost().threshold, speakers, speech.model.output)
    for _ in range(galleries):
        enrolments = speech.one_each(size, speakers)
        named = speech.reach(enrolments, threshold, known_targets=True)
        enrolled = speech.speaker[np.concatenate(enrolments)]
        strangers.append(named.any(axis=0)[~np.isin(speech.speaker, enrolled)])
        owners += [row[speech.owners(rows)] for row, rows in zip(named, enrolments, strict=True)]
    for who, outcomes in [("strangers", strangers), ("owners", owners)]:
        report(f"Gallery of {speakers} with {size * SECONDS} s each, {who} named", np.concatenate(outcomes))


def whole_corpus(folder: Path, model: voxatom.Model) -> None:
    logging.getLogger("voxatom").setLevel(logging.ERROR)
    with TemporaryDirectory() as name:
        enrolled = voxatom.Gallery(Path(name, "voices.db"), model=model).enroll_corpus(folder, jobs=1)
    causes = Counter(one.cause for speaker in enrolled for one in (*speaker.objections, *speaker.left_out))
    added = sum(speaker.added for speaker in enrolled)
    print(f"Corpus: {added:,} recordings enrolled, objections {dict(causes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, default=SHARED / "speech")
    parser.add_argument("--part", choices=["eval", "dev"], default="eval")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--corpus", action="store_true", help="also enrol the whole part, as a corpus")
    options = parser.parse_args()
    threadpool_limits(1)
    folder, model = options.speech / options.part, voxatom.load(options.model)
    speech = Speech.read(folder, model)
    for size in (1, 4):
        joining_alone(speech, size)
    joining_among_the_owners(speech)
    joining_by_import(speech)
    new_names(speech)
    for size, speakers in [(1, 2), (1, 5), (2, 5), (1, 20)]:
        naming(speech, size, speakers)
    if options.corpus:
        whole_corpus(folder, model)


if __name__ == "__main__":
    main()
