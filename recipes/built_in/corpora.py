"""The speech that the built-in model learns from, and the populations that it is calibrated on.

Two of the training corpora are kept from the extractors, so that calibration meets people, words and
microphones that are all new to them, as users' will be. Each population is a condition.
"""

import csv
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from voxatom import as_source, read_corpus
from voxatom.audio.decode import read
from voxatom.data.corpus import Utterance

RATE = 16000
UNSEEN = ("an", "ar")
"""AN4 (spelled letters and digits) and Arabic Speech Commands, by the first letters of their speakers."""

SENTENCES = ("DFA", "IEO", "IOM", "ITH", "ITS", "IWL", "IWW", "MTI", "TAI", "TIE", "TSI", "WSI")
MOODS = ("ANG", "HAP", "NEU", "SAD")


def training(speech: Path) -> list[Utterance]:
    return [utterance for utterance in _training_parts(speech) if not utterance.speaker.startswith(UNSEEN)]


def development(speech: Path) -> list[Utterance]:
    read_aloud = list(read_corpus(speech / "dev"))
    spelled, arabic = ([u for u in _training_parts(speech) if u.speaker.startswith(name)] for name in UNSEEN)
    # These speakers came once, so their sessions are made up, and their target trials are easy.
    spelled = [replace(utterance, session=str(place % 2)) for place, utterance in enumerate(spelled)]
    arabic = [replace(utterance, session=utterance.id) for utterance in arabic]
    with (speech / "acted-dev/utterances.tsv").open(encoding="utf-8") as table:
        labels = {row["utterance"]: row for row in csv.DictReader(table, delimiter="\t")}
    acted = [(u, labels[u.id]["words"], labels[u.id]["emotion"]) for u in read_corpus(speech / "acted-dev")]
    populations = {
        "read": [*_joined(read_aloud, 4, each=3), *_last(read_aloud, 5)],
        "spelled": spelled,
        "spelled at length": _joined(spelled, 7),
        "arabic": arabic,
        "acted at length": _joined([replace(u, session=mood) for u, _, mood in acted], 6, each=2),
        **{s: [replace(u, session=mood) for u, words, mood in acted if words == s] for s in SENTENCES},
        **{m: [replace(u, session=words) for u, words, mood in acted if mood == m] for m in MOODS},
    }
    return [
        replace(utterance, id=f"{name}/{utterance.id}", condition=name)
        for name, utterances in populations.items()
        for utterance in utterances
    ]


def _training_parts(speech: Path) -> list[Utterance]:
    return [*read_corpus(speech / "train"), *read_corpus(speech / "train-extra")]


def _joined(utterances: Iterable[Utterance], count: int, *, each: int = 1) -> Iterator[Utterance]:
    """Up to `each` long recordings for every session, of `count` of its utterances end to end."""
    for session in _sessions(utterances):
        for start in range(0, len(session), count)[:each]:
            samples = np.concatenate([read(one.audio, RATE) for one in session[start : start + count]])
            yield replace(session[start], id=f"{session[start].id}+", audio=as_source((samples, RATE)))


def _last(utterances: Iterable[Utterance], count: int) -> list[Utterance]:
    return [utterance for session in _sessions(utterances) for utterance in session[-count:]]


def _sessions(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    key = attrgetter("speaker", "session")
    return [list(session) for _, session in groupby(sorted(utterances, key=key), key)]
