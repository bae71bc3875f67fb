"""The clips that a pulled model is made of. Their number is fixed, so a large corpus takes no longer."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from os import PathLike
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from voxatom.arrays import members, number
from voxatom.audio.augment import Augmentation
from voxatom.audio.source import Source
from voxatom.data import librispeech
from voxatom.data.corpus import Corpus, Utterance
from voxatom.errors import VoxatomError
from voxatom.stages.front_end.audio import Audio
from voxatom.systems.recordings import Block
from voxatom.systems.runtime.compute import Screen
from voxatom.systems.training.trial_sets import returning
from voxatom.tasks.corpora import CorpusLike, as_corpus

_LEAST_SPEAKERS, _MOST_SPEAKERS = 20, 80
_CALIBRATION_CLIPS, _TEST_CLIPS, _AVERAGED_CLIPS = 400, 160, 40
_LEAST_AVERAGED = 8  # The mean of fewer voices would be too like each of them.
_SECONDS = 10  # of a recording's opening. One that is under half as long again is kept whole.
_LINE = Augmentation(band=(300, 3400), codec="mu-law")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clips:
    """Clips to calibrate on, and to measure errors on. They overlap only if the corpus has too few."""

    calibration: Corpus
    test: Corpus

    @classmethod
    def of(cls, corpus: Corpus, *, skip_bad: bool) -> "Clips":
        if any(utterance.stored for utterance in corpus):
            raise VoxatomError(f"{corpus.name} holds features or vectors. Give a corpus of recordings.")
        voices = returning((u.speaker for u in corpus if u.speaker), (u.id for u in corpus if u.speaker))
        if len(voices) < _LEAST_SPEAKERS or not all(utterance.speaker for utterance in corpus):
            raise VoxatomError(
                f"Calibration needs a speaker for every recording, and {_LEAST_SPEAKERS} speakers with two "
                f"recordings or more each. {corpus.name} has {len(voices)} such speakers. Give a larger "
                "corpus, or leave out `speech=` to use LibriSpeech."
            )
        if unknown := {utterance.speaker for utterance in corpus if not utterance.gender}:
            log.warning(
                f'{corpus.name} has no gender for {len(unknown)} of its speakers, such as "{min(unknown)}". '
                "Without genders, the model accepts more impostors, and most of all high voices."
            )
        clips = list(
            _openings(_in_turn(corpus, voices)[: _CALIBRATION_CLIPS + _TEST_CLIPS], Screen(skip_bad))
        )
        calibration = sorted(clips[:_CALIBRATION_CLIPS], key=lambda clip: clip.id)
        return cls(Corpus(tuple(calibration), corpus.name), Corpus(tuple(clips[-_TEST_CLIPS:]), corpus.name))

    def everyone(self) -> Corpus:
        """A clip of each of some speakers, as one session for each gender, so that training averages them."""
        clips = list({clip.speaker: clip for clip in self.calibration}.values())
        clips = [clips[place] for place in np.random.default_rng(0).permutation(len(clips))[:_AVERAGED_CLIPS]]
        apart = min(Counter(clip.gender for clip in clips).values()) >= _LEAST_AVERAGED
        return Corpus(tuple(Utterance(c.id, c.audio, f" {c.gender if apart else ''}", " ") for c in clips))

    def test_by_telephone(self) -> Corpus:
        rng, rate = np.random.default_rng(0), Audio().rate
        calls = (_LINE.apply(np.asarray(clip.audio.origin), rate, rng) for clip in self.test)
        return Corpus(tuple(replace(u, audio=Source(c, rate)) for u, c in zip(self.test, calls, strict=True)))


def read_speech(speech: CorpusLike) -> Corpus:
    """Any corpus, or LibriSpeech's own archive or folder, whose speakers' genders are listed apart."""
    if not isinstance(speech, str | PathLike):
        return as_corpus(speech)
    if (path := Path(speech)).name.endswith((".tar.gz", ".tgz")):
        return read_archive(path)
    corpus, listing = as_corpus(path), path.resolve().parent / librispeech.SPEAKERS
    return librispeech.with_genders(corpus, listing.read_bytes()) if listing.is_file() else corpus


def read_archive(path: Path) -> Corpus:
    return librispeech.read_sample(path, each_chapter=8)  # of which dev-clean has 97


def _in_turn(corpus: Corpus, voices: Sequence[str]) -> list[Utterance]:
    """Some speakers' recordings, in an order whose every opening is spread over speakers and sessions."""
    rng = np.random.default_rng(0)
    several = set(returning((u.speaker for u in corpus), (u.session for u in corpus)))
    kept = set(
        sorted(rng.permutation(voices).tolist(), key=lambda voice: voice not in several)[:_MOST_SPEAKERS]
    )
    shuffled = (corpus.utterances[place] for place in rng.permutation(len(corpus)))
    speakers = _grouped([utterance for utterance in shuffled if utterance.speaker in kept], "speaker")
    return _interleaved(_interleaved(_grouped(own, "session")) for own in speakers)


def _grouped(utterances: list[Utterance], label: str) -> list[list[Utterance]]:
    groups = members(number(np.array([getattr(utterance, label) for utterance in utterances])))
    return [[utterances[place] for place in group] for group in groups]


def _interleaved(groups: Iterable[list[Utterance]]) -> list[Utterance]:
    return [utterance for utterance in chain.from_iterable(zip_longest(*groups)) if utterance is not None]


def _openings(utterances: list[Utterance], screen: Screen) -> Iterator[Utterance]:
    problems = []
    for one in utterances:
        piece, _ = next(Audio().read(Block([one], segment_seconds=_SECONDS)))
        if problem := piece.rows.problem[0]:
            problems.append(problem)
        else:
            audio = Source(piece.value[0].samples.copy(), piece.value[0].rate, name=str(one.audio))
            yield Utterance(one.id, audio, one.speaker, one.session, one.gender)
    screen.check(np.array(problems, str))
