"""Scoring a list of trials, block by block."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike as OsPathLike

import numpy as np

from voxatom.arrays import Floats, Indices, Labels, members
from voxatom.data.corpus import Utterance
from voxatom.data.scores import SCORES, check_layout, write_scores
from voxatom.data.text import quoted
from voxatom.data.trials import Trials, read_enrolments, read_trials
from voxatom.files import PathLike, check_output
from voxatom.models.model import Model, ModelLike, load
from voxatom.models.precomputed import for_scoring
from voxatom.systems.recordings import BLOCK, ORIGINAL, Block, Copy, Recordings
from voxatom.systems.runtime.cache import Cache
from voxatom.systems.runtime.compute import NO_SPEECH, Screen, compute, log
from voxatom.systems.runtime.workers import Progress, Workers, working
from voxatom.systems.stage import Node, Pairs, Voiceprints
from voxatom.systems.values import ScorerInputs, concatenate, size_of, take
from voxatom.tasks.corpora import CorpusLike, as_corpus
from voxatom.tasks.protocols import Enrolments, Protocol
from voxatom.tasks.second_opinion import needs_second_opinion
from voxatom.tasks.segmentation import built_in_criteria
from voxatom.tasks.voices import extract_screened

HELD_BYTES = 1 << 30
"""Of voiceprints, past which models are scored in turns. Each turn reads its own tests."""

_FEW_MODELS = 1000


@dataclass(frozen=True)
class _Troubles:
    """Each recording's problem, and the ids of those that the screen takes for two voices."""

    problems: Labels
    mixed: Labels


@dataclass(frozen=True)
class _Extractor:
    """Reads what a scorer needs of recordings, and may screen them for a second voice."""

    scorer: Node
    cache: Cache | None = None
    screens: bool = False

    def __call__(self, block: Block) -> tuple[ScorerInputs, _Troubles]:
        if self.screens:
            extracted, suspicions = extract_screened(self.scorer, block, self.cache)
            mixed = np.flatnonzero(suspicions >= built_in_criteria().likely)
        else:
            extracted, mixed = compute(self.scorer.leaves, block, self.cache), np.empty(0, int)
        rows = self.scorer.rows(extracted)
        return extracted, _Troubles(rows.problem, rows.id[mixed])


@dataclass(frozen=True)
class _EnrolledGroup:
    """Some models' voiceprints, and what else was learned from reading their recordings.

    Attributes:
        test_rows: The protocol's tests that are among those recordings.
        tests: What scoring needs of them.
    """

    voiceprints: Voiceprints
    troubles: _Troubles
    test_rows: Indices
    tests: ScorerInputs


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

    They are the model's own. One without a network gets no second opinion here, as it does in `compare`.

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
        check_output(out, SCORES, [trials.name, enroll, model, *corpus.files()])
        check_layout(trials, layout)
    enrolments = read_enrolments(enroll) if isinstance(enroll, str | OsPathLike) else enroll
    protocol = Protocol.find(corpus, trials, enrolments, known_targets=known_targets)
    model = load(model)
    if not model.is_calibrated:
        log.warning("This model is not calibrated: its scores rank trials, but are not likelihood ratios.")
    elif needs_second_opinion(model.output):
        log.warning(
            "No second opinion is taken on these LLRs. This model can take shared words, surroundings or "
            "processing for a shared voice, so to decide a trial, use `compare` or the built-in model."
        )
    with working(jobs=jobs, executor=executor, progress=progress) as workers:
        scores = score_protocol(model, protocol, workers, skip_bad=skip_bad, screen=True)
    if out is not None:
        write_scores(out, trials, scores, layout=layout)
    return scores


def score_protocol(
    model: Model,
    protocol: Protocol,
    workers: Workers,
    *,
    skip_bad: bool = False,
    screen: bool = False,
    enrolment_copy: Copy = ORIGINAL,
    test_copy: Copy = ORIGINAL,
) -> Floats:
    """The copies say what each side is passed through. With `screen`, a second voice is reported."""
    scorer, scores, troubles = for_scoring(model.output, protocol.tests), np.empty(len(protocol.trials)), []
    extract = _Extractor(scorer, workers.cache, screen)
    for chosen, turn in _turns(scorer, protocol, enrolment_copy):
        scores[chosen], found = _score_turn(extract, turn, workers, enrolment_copy, test_copy)
        troubles.append(found)
    named, mixed = (met := concatenate(troubles)).problems, np.unique(met.mixed).tolist()
    if mixed:
        note = "Recordings that seem to hold a second voice, and were scored whole: %d, such as %s."
        log.warning(f"{note} `voxatom check` looks closer.", len(mixed), quoted(mixed[0]))
    if test_copy != ORIGINAL:  # speech that the condition drowns is a result, and scores as no evidence
        named = named[~np.char.endswith(named, NO_SPEECH)]
    Screen(skip_bad).check(named)
    return scores


def _turns(scorer: Node, protocol: Protocol, copy: Copy) -> Iterator[tuple[Indices | slice, Protocol]]:
    """The trials of as many models at a time as fit in memory. Known targets have to be held together."""
    count = at_once = len(protocol.enrolments)
    if count > _FEW_MODELS and not protocol.known_targets:
        sample = _enrol(_Extractor(scorer), copy, {}, [protocol.enrolments[0][:1]]).voiceprints
        at_once = max(HELD_BYTES // size_of(sample), 1)
    if at_once >= count:
        yield slice(None), protocol
    else:
        yield from (protocol.of_models(start, start + at_once) for start in range(0, count, at_once))


def _score_turn(
    extract: _Extractor, protocol: Protocol, workers: Workers, enrolment_copy: Copy, test_copy: Copy
) -> tuple[Floats, _Troubles]:
    """Enrol every model, then score each block of tests."""
    trials, scorer = protocol.trials, extract.scorer
    # An utterance that is both enrolled and tested is read once.
    tested = {u.id: row for row, u in enumerate(protocol.tests)} if enrolment_copy == test_copy else {}
    groups = _grouped(protocol.enrolments)
    results = list(workers.map(partial(_enrol, extract, enrolment_copy, tested), groups, "Enrolling"))
    enrolled: Voiceprints = concatenate([group.voiceprints for group in results])
    troubles = [group.troubles for group in results]

    blocks: list[tuple[Indices, Block | ScorerInputs]] = []
    pending = np.ones(len(protocol.tests), bool)
    for group in results:
        if (fresh := pending[group.test_rows]).any():
            blocks.append((group.test_rows[fresh], take(group.tests, fresh)))
            pending[group.test_rows] = False
    del results
    rest, size = np.flatnonzero(pending), min(leaf.reader.tests_at_once for leaf in scorer.leaves)
    for rows in np.split(rest, range(size, len(rest), size)) if len(rest) else ():
        blocks.append((rows, Recordings([protocol.tests[row] for row in rows.tolist()], (test_copy,))))

    block_of = np.empty(len(pending), np.min_scalar_type(len(blocks)))  # small, to be sorted by radix
    place_in_block = np.empty(len(pending), np.int32)
    for number, (held, _) in enumerate(blocks):
        block_of[held], place_in_block[held] = number, np.arange(len(held))
    listed = members(block_of[trials.tests], len(blocks))
    pairs = Pairs(trials.models, place_in_block[trials.tests], protocol.known_targets)
    tasks = [(tests, pairs[chosen]) for (_, tests), chosen in zip(blocks, listed, strict=True)]
    scores = np.empty(len(trials))
    scored = workers.map(partial(_score, extract, enrolled), tasks, "Scoring")
    for (values, found), chosen in zip(scored, listed, strict=True):
        scores[chosen] = values
        troubles.append(found)
    return scores, concatenate(troubles)


def _grouped(enrolments: list[list[Utterance]]) -> list[list[list[Utterance]]]:
    """Whole models, in groups of about a block of utterances."""
    ends = np.cumsum([len(utterances) for utterances in enrolments])
    return [[enrolments[model] for model in group] for group in members((ends - 1) // BLOCK) if len(group)]


def _enrol(
    extract: _Extractor, copy: Copy, tested: Mapping[str, int], group: list[list[Utterance]]
) -> _EnrolledGroup:
    utterances = [utterance for model in group for utterance in model]
    owners = np.repeat(np.arange(len(group)), [len(model) for model in group])
    scorer = extract.scorer
    extracted, troubles = concatenate([extract(block) for block in Recordings(utterances, (copy,)).blocks])
    usable = (troubles.problems == "") & (scorer.rows(extracted).seconds > 0)
    voiceless = np.bincount(owners, usable) == 0
    chosen = usable | voiceless[owners]
    enrolled = scorer.enrol(take(extracted, chosen), owners[chosen])
    rows = replace(enrolled.rows, seconds=np.where(voiceless, 0, enrolled.rows.seconds))
    shared = {tested[u.id]: place for place, u in enumerate(utterances) if u.id in tested}
    places = np.array(list(shared.values()), int)
    return _EnrolledGroup(
        replace(enrolled, rows=rows), troubles, np.array(list(shared), int), take(extracted, places)
    )


def _score(
    extract: _Extractor, enrolled: Voiceprints, task: tuple[Block | ScorerInputs, Pairs]
) -> tuple[Floats, _Troubles]:
    (tests, pairs), scorer = task, extract.scorer
    troubles = _Troubles(np.empty(0, str), np.empty(0, str))  # Those of enrolled recordings are known.
    if isinstance(tests, Recordings):
        tests, troubles = extract(tests)
    rows = scorer.rows(tests)
    spoken = (enrolled.rows.seconds > 0)[pairs.models] & ((rows.seconds > 0) & (rows.problem == ""))[
        pairs.tests
    ]
    scores = np.zeros(len(pairs))
    if spoken.any():
        scores[spoken] = scorer.score(enrolled, tests, pairs[spoken])
    return scores, troubles
