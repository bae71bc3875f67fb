"""Who speaks in a key's trials. Intervals draw speakers, so there are none where that cannot be known."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxatom.arrays import Indices, Mask
from voxatom.data.columns import Column
from voxatom.data.corpus import read_corpus
from voxatom.data.trials import Trials, read_enrolments
from voxatom.errors import VoxatomError
from voxatom.files import PathLike
from voxatom.metrics.bootstrap import FEWEST_SPEAKERS, Speakers
from voxatom.report.keys import by_heading
from voxatom.tasks.protocols import Protocol

COLUMNS = "model_speaker_id", "test_speaker_id"


class Attribution(NamedTuple):
    """The speakers of a key's trials if they are known, and a sentence that says how, or why not."""

    speakers: Speakers | None
    account: str


def attribute(key: Trials, protocol: Protocol | None = None) -> Attribution:
    """Take the speakers from the first of these that has them: the corpus, the key's columns, its ids and
    its labels. Speakers who contradict the labels are not used.
    """
    targets = key.targets
    assert targets is not None
    if stated := _in_corpus(protocol) or _in_columns(key):
        speakers, source = stated
        if (wrong := _contradicted(speakers, targets)).any():
            place = key.place(int(wrong.argmax()))
            return _unknown(f"the label contradicts the speakers {source} ({place})")
    elif not _contradicted(speakers := _in_ids(key), targets).any():
        source = "at the start of the ids"
    elif _all_told_apart(
        speakers := Speakers.infer(key.models, key.tests + len(key.model_ids), targets), key
    ):
        source = "that the key's labels imply"
    else:
        return _unknown(
            "the key does not show which recordings are of the same person. Give the corpus (--corpus), or "
            f"add the columns {' and '.join(COLUMNS)} to the key"
        )
    account = f"The trials have {speakers.count:,} speakers: those {source}."
    if (tested := speakers[targets].count) < FEWEST_SPEAKERS:
        account += f" There are no intervals, which need {FEWEST_SPEAKERS} with target trials, not {tested}."
    return Attribution(speakers, account)


def find_protocol(key: Trials, corpus: PathLike, enroll: PathLike | None) -> Protocol:
    """Match a key's ids to a corpus. No audio is read."""
    recordings, enrolments = read_corpus(corpus), None if enroll is None else read_enrolments(enroll)
    try:
        return Protocol.find(recordings, key, enrolments)
    except VoxatomError as error:
        hint = "" if enroll else " If the models are not utterances, give their enrolment list (`enroll=`)."
        raise type(error)(f"{error}{hint}") from None


def _unknown(reason: str) -> Attribution:
    return Attribution(None, f"There are no intervals, because {reason}.")


def _contradicted(speakers: Speakers, targets: Mask) -> Mask:
    return (speakers.models == speakers.tests) != targets


def _numbered(models: Sequence[str], of_models: Indices, tests: Sequence[str], of_tests: Indices) -> Speakers:
    numbers = Column.of([*models, *tests]).codes
    return Speakers(numbers[of_models], numbers[len(models) :][of_tests])


def _in_corpus(protocol: Protocol | None) -> tuple[Speakers, str] | None:
    if protocol is None:
        return None
    models, tests = [own[0].speaker for own in protocol.enrolments], [u.speaker for u in protocol.tests]
    if not all(models + tests):
        return None
    return _numbered(models, protocol.trials.models, tests, protocol.trials.tests), "in the corpus"


def _in_columns(key: Trials) -> tuple[Speakers, str] | None:
    models, tests = map(by_heading(key).get, COLUMNS)
    if not (models and tests and all(models.names + tests.names)):
        return None
    return _numbered(models.names, models.codes, tests.names, tests.codes), "in the key's columns"


def _in_ids(key: Trials) -> Speakers:
    """VoxCeleb, LibriSpeech and Kaldi's recipes start each id with its speaker."""
    models, tests = (
        [re.split(r"[-_/\\]", i, maxsplit=1)[0] for i in ids] for ids in (key.model_ids, key.test_ids)
    )
    return _numbered(models, key.models, tests, key.tests)


def _all_told_apart(joined: Speakers, key: Trials) -> bool:
    """Whether a non-target trial parts every two groups of recordings, unless the key's `gender` does.

    Target trials only show that some recordings are of one person. Two groups that never meet may be, too.
    """
    assert key.targets is not None
    if _contradicted(joined, key.targets).any():
        return False
    genders = by_heading(key).get("gender")
    parts = [genders.codes == code for code in np.unique(genders.codes)] if genders else [slice(None)]
    counts = np.array([joined[part].count for part in parts])
    if counts.sum() > joined.count:  # Some trials are across genders.
        counts = np.array([joined.count])
    others = joined[~key.targets]
    return bool(
        len(others.models) >= (needed := (counts * (counts - 1) // 2).sum()) and others.pairs == needed
    )
