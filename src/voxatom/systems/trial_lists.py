"""Scoring a list of trials, block by block."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike as OsPathLike
from typing import TypeAlias

import numpy as np

from voxatom.arrays import Floats, Indices, Labels, members
from voxatom.data.corpus import Corpus, Utterance
from voxatom.data.scores import check_layout, write_scores
from voxatom.data.text import quoted
from voxatom.data.trials import Trials, read_enrolments, read_trials
from voxatom.errors import VoxatomError
from voxatom.files import PathLike, check_writable
from voxatom.systems.corpora import CorpusLike, as_corpus
from voxatom.systems.graph import Node
from voxatom.systems.model import Model, ModelLike, load
from voxatom.systems.precomputed import for_scoring
from voxatom.systems.running.cache import Cache
from voxatom.systems.running.compute import NO_SPEECH, Screen, compute, log
from voxatom.systems.running.recordings import BLOCK, ORIGINAL, Block, Copy, Recordings
from voxatom.systems.running.workers import Progress, Workers, working
from voxatom.systems.stage import Pairs, Voiceprints
from voxatom.systems.values import Embedded, concatenate, take

Enrolments: TypeAlias = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Protocol:
    """Trials whose ids have been found in a corpus.

    Attributes:
        enrolments: Each model's utterances. Those past the list's own models are only rivals.
        tests: The utterance of each of the list's test ids.
    """

    trials: Trials
    enrolments: list[list[Utterance]]
    tests: list[Utterance]
    known_targets: bool = False

    @classmethod
    def find(
        cls, corpus: Corpus, trials: Trials, enrolments: Enrolments | None, *, known_targets: bool = False
    ) -> "Protocol":
        tests = corpus.find(trials.test_ids, where=trials.test_place)
        if enrolments is None:
            models = [[one] for one in corpus.find(trials.model_ids, where=trials.model_place)]
            return cls(trials, models, tests, known_targets)._in_order_of(corpus)
        if missing := [place for place, name in enumerate(trials.model_ids) if not enrolments.get(name)]:
            raise VoxatomError(
                f"{trials.model_place(missing[0])}: the enrolment list has no model "
                f"{quoted(trials.model_ids[missing[0]])} ({len(missing)} such models). Correct the id."
            )
        names = dict.fromkeys(
            [*trials.model_ids, *(filter(enrolments.get, enrolments) if known_targets else ())]
        )
        found = iter(corpus.find([i for name in names for i in enrolments[name]], where="the enrolment list"))
        models = [[next(found) for _ in enrolments[name]] for name in names]
        return cls(trials, models, tests, known_targets)._in_order_of(corpus)

    def _in_order_of(self, corpus: Corpus) -> "Protocol":
        """Number the models and tests as the corpus lies, so that an archive is read from front to back."""
        listed, places = len(self.trials.model_ids), corpus.index.places
        models, tests = (
            np.argsort([places.get(utterance.id, -1) for utterance in utterances], kind="stable")
            for utterances in ([own[0] for own in self.enrolments[:listed]], self.tests)
        )
        return replace(
            self,
            trials=self.trials.renumbered(models, tests),
            enrolments=[self.enrolments[model] for model in models.tolist()] + self.enrolments[listed:],
            tests=[self.tests[test] for test in tests.tolist()],
        )


def score(
    corpus: CorpusLike,
    trials: PathLike | Trials | Iterable[Sequence[str]],
    *,
    enroll: PathLike | Enrolments | None = None,
    model: ModelLike = None,
    known_targets: bool = False,
    out: PathLike | None = None,
    layout: str = "tsv",
    skip_bad: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Floats:
    """Score (model, test) trials, in their order. A calibrated model gives natural-log likelihood ratios.

    Args:
        enroll: Each model's utterances. Without it, a model is the one utterance that it names.
        known_targets: Let a score use the other enrolled models. Otherwise each trial is scored alone.
        out: Where to write the scores, if anywhere.
        skip_bad: Go on without unreadable and speechless recordings. A trial left with no speech on one
            side then scores 0: no evidence either way.
    """
    if not isinstance(trials, Trials):
        trials = read_trials(trials) if isinstance(trials, str | OsPathLike) else Trials.from_pairs(trials)
    corpus = as_corpus(corpus)
    if out is not None:
        check_writable(out, [trials.name, enroll, model, *corpus.files()])
        check_layout(trials, layout)
    enrolments = read_enrolments(enroll) if isinstance(enroll, str | OsPathLike) else enroll
    protocol = Protocol.find(corpus, trials, enrolments, known_targets=known_targets)
    model = load(model)
    if not model.is_calibrated:
        log.warning("This model is not calibrated: its scores rank trials, but are not likelihood ratios.")
    with working(jobs=jobs, executor=executor, progress=progress) as workers:
        scores = score_protocol(model, protocol, workers, skip_bad=skip_bad)
    if out is not None:
        write_scores(out, trials, scores, layout=layout)
    return scores


def score_protocol(
    model: Model,
    protocol: Protocol,
    workers: Workers,
    *,
    skip_bad: bool = False,
    enrolment_copy: Copy = ORIGINAL,
    test_copy: Copy = ORIGINAL,
) -> Floats:
    """Enrol every model, then score each block of tests. The copies say what each side is passed through."""
    trials, scorer, cache = protocol.trials, for_scoring(model.output, protocol.tests), workers.cache
    # An utterance that is both enrolled and tested is read once.
    tested = {u.id: row for row, u in enumerate(protocol.tests)} if enrolment_copy == test_copy else {}
    groups = _grouped(protocol.enrolments)
    results = list(workers.map(partial(_enrol, scorer, enrolment_copy, tested, cache), groups, "Enrolling"))
    enrolled: Voiceprints = concatenate([prints for prints, _, _, _ in results])
    problems = [found for _, found, _, _ in results]

    blocks: list[tuple[Indices, Block | Embedded]] = []
    pending = np.ones(len(protocol.tests), bool)
    for _, _, rows, embedded in results:
        if (fresh := pending[rows]).any():
            blocks.append((rows[fresh], take(embedded, fresh)))
            pending[rows] = False
    del results
    rest, size = np.flatnonzero(pending), min(leaf.origin.stage.tests_at_once for leaf in scorer.leaves)
    for rows in np.split(rest, range(size, len(rest), size)) if len(rest) else ():
        blocks.append((rows, Recordings([protocol.tests[row] for row in rows.tolist()], (test_copy,))))

    block_of = np.empty(len(pending), np.min_scalar_type(len(blocks)))  # small, to be sorted by radix
    place_in_block = np.empty(len(pending), np.int32)
    for number, (rows, _) in enumerate(blocks):
        block_of[rows], place_in_block[rows] = number, np.arange(len(rows))
    listed = members(block_of[trials.tests], len(blocks))
    pairs = Pairs(trials.models, place_in_block[trials.tests], protocol.known_targets)
    tasks = [(tests, pairs[chosen]) for (_, tests), chosen in zip(blocks, listed, strict=True)]
    scores = np.empty(len(trials))
    scored = workers.map(partial(_score, scorer, enrolled, cache), tasks, "Scoring")
    for (values, found), chosen in zip(scored, listed, strict=True):
        scores[chosen] = values
        problems.append(found)
    named = np.concatenate(problems)
    if test_copy != ORIGINAL:  # speech that the condition drowns is a result, and scores as no evidence
        named = named[~np.char.endswith(named, NO_SPEECH)]
    Screen(skip_bad).check(named)
    return scores


def _grouped(enrolments: list[list[Utterance]]) -> list[list[list[Utterance]]]:
    """Whole models, in groups of about a block of utterances."""
    ends = np.cumsum([len(utterances) for utterances in enrolments])
    return [[enrolments[model] for model in group] for group in members((ends - 1) // BLOCK) if len(group)]


def _enrol(
    scorer: Node, copy: Copy, tested: Mapping[str, int], cache: Cache | None, group: list[list[Utterance]]
) -> tuple[Voiceprints, Labels, Indices, Embedded]:
    """Voiceprints; problems; and which tests are among the utterances, with what scoring needs of them."""
    utterances = [utterance for model in group for utterance in model]
    owners = np.repeat(np.arange(len(group)), [len(model) for model in group])
    embedded = concatenate([compute(scorer.leaves, b, cache) for b in Recordings(utterances, (copy,)).blocks])
    problems = scorer.rows(embedded).problem
    usable = (problems == "") & (scorer.rows(embedded).seconds > 0)
    voiceless = np.bincount(owners, usable) == 0
    chosen = usable | voiceless[owners]
    enrolled = scorer.enrol(take(embedded, chosen), owners[chosen])
    rows = replace(enrolled.rows, seconds=np.where(voiceless, 0, enrolled.rows.seconds))
    shared = {tested[u.id]: place for place, u in enumerate(utterances) if u.id in tested}
    places = np.array(list(shared.values()), int)
    return replace(enrolled, rows=rows), problems, np.array(list(shared), int), take(embedded, places)


def _score(
    scorer: Node, enrolled: Voiceprints, cache: Cache | None, task: tuple[Block | Embedded, Pairs]
) -> tuple[Floats, Labels]:
    tests, pairs = task
    if isinstance(tests, Recordings):
        tests = compute(scorer.leaves, tests, cache)
    rows = scorer.rows(tests)
    spoken = (enrolled.rows.seconds > 0)[pairs.models] & ((rows.seconds > 0) & (rows.problem == ""))[
        pairs.tests
    ]
    scores = np.zeros(len(pairs))
    if spoken.any():
        scores[spoken] = scorer.score(enrolled, tests, pairs[spoken])
    return scores, rows.problem
