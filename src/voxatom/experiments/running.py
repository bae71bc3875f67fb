"""Running an experiment. Stages and scores are cached, so a second run does only what has changed."""

import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cache as remembered
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from voxatom.arrays import Floats
from voxatom.audio.decode import stream
from voxatom.errors import VoxatomError
from voxatom.experiments.findings import Finding, Resources
from voxatom.experiments.outcome import Findings
from voxatom.experiments.planning import Exam, Planner, Run
from voxatom.experiments.sources import describe_inputs, describe_stages, ran_as
from voxatom.files import PathLike, check_output
from voxatom.models.model import Model
from voxatom.report.page import REPORT
from voxatom.report.results import Result
from voxatom.systems.keys import digest
from voxatom.systems.recordings import Recordings
from voxatom.systems.runtime.cache import Cache
from voxatom.systems.runtime.compute import compute
from voxatom.systems.runtime.workers import Progress, Workers, working
from voxatom.systems.stage import Pairs
from voxatom.systems.training.job import recall, remember
from voxatom.tasks.score import score_protocol
from voxatom.tasks.train import train_plan

_TIMED_TESTS = 64


def experiment(
    path: PathLike,
    *,
    report: PathLike | None = None,
    data: PathLike | None = None,
    only: Sequence[str] = (),
    skip_bad: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Findings:
    """Train, calibrate, score and evaluate everything in an experiment's TOML file.

    Args:
        report: Where to write the HTML report, if anywhere.
        data: The folder of corpora and lists, in place of the file's own `data`.
        only: Run just the studies whose title holds one of these.
    """
    if report is not None:
        check_output(report, REPORT, [path])
    planner = Planner(Path(path), None if data is None else Path(data))
    runs = planner.runs([only] if isinstance(only, str) else only)
    inputs = describe_inputs(planner, runs)
    systems: dict[tuple[int, int], list[int]] = {}
    for position, run in enumerate(runs):
        systems.setdefault((id(run.plan), id(run.train)), []).append(position)
    found: dict[int, Finding] = {}
    exam_key = remembered(_exam_key)
    with working(jobs=jobs, executor=executor, cache=True) as shared:
        for count, positions in enumerate(systems.values(), 1):
            first = runs[positions[0]]
            label = f"{count}/{len(systems)} {first.system} {first.step}".rstrip()
            workers = replace(shared, progress=progress and partial(_labelled, progress, label))
            try:
                model = train_plan(first.plan, first.train, planner.dev, workers, skip_bad=skip_bad)
                for position in positions:
                    run = runs[position]
                    key = digest(model.output.key, exam_key(run.exam), skip_bad)
                    found[position] = _find(run, model, key, workers, skip_bad)
            except VoxatomError as error:
                raise type(error)(f'Study "{first.study.title}", {first.system}: {error}') from None
    findings = Findings(planner.design.title or Path(path).stem, [found[n] for n in range(len(runs))], inputs)
    if report is not None:
        findings.write_report(report)
    return findings


def _labelled(progress: Progress, label: str, doing: str, done: int, total: int) -> None:
    progress(f"{label}: {doing}", done, total)


def _exam_key(exam: Exam) -> str:
    """Changes whenever a recording, a list or the condition does."""
    protocol, trials = exam.protocol, exam.protocol.trials
    enrolled = [utterance for model in protocol.enrolments for utterance in model]
    return digest(
        Recordings(enrolled, (exam.enrolment_copy,)).key,
        [len(model) for model in protocol.enrolments],
        Recordings(protocol.tests, (exam.test_copy,)).key,
        [trials.models.tobytes(), trials.tests.tobytes(), protocol.known_targets],
    )


def _find(run: Run, model: Model, key: str, workers: Workers, skip_bad: bool) -> Finding:
    exam, resources = run.exam, None
    if (scores := recall(workers.cache, key, Floats)) is None:
        copies = {"enrolment_copy": exam.enrolment_copy, "test_copy": exam.test_copy}
        scores = score_protocol(
            model, exam.protocol, workers, skip_bad=skip_bad, screen=False, **copies
        ).astype(np.float32)
        remember(workers.cache, key, scores)
    if (
        run.study.resources
        and (resources := recall(workers.cache, digest(key, "resources"), Resources)) is None
    ):
        resources = Resources(len(model.to_bytes()) / 1e6, *_speeds(model, exam, workers))
        remember(workers.cache, digest(key, "resources"), resources)
    tests = exam.protocol.trials.tests if run.study.identify else None
    result = Result(
        run.system, scores, run.truth, run.cost, run.attribution.speakers, model.is_calibrated, tests
    )
    return Finding(
        run.study,
        run.protocol,
        run.condition,
        run.step,
        result,
        resources,
        model.provenance.notes,
        describe_stages(model),
        ran_as(model, run.swept),
    )


def _speeds(model: Model, exam: Exam, workers: Workers) -> tuple[float, float]:
    """Times real time from files to scores against ten models, and milliseconds a test from statistics."""
    scorer, protocol = model.output, exam.protocol
    enrolments = Recordings([utterances[0] for utterances in protocol.enrolments[:10]])
    enrolled = scorer.enrol(
        compute(scorer.leaves, enrolments, workers.cache), np.arange(len(enrolments.utterances))
    )
    tests = Recordings(protocol.tests[:: -(-len(protocol.tests) // _TIMED_TESTS)])
    pairs = Pairs.every(len(enrolled), len(tests.utterances), known_targets=protocol.known_targets)
    problems = scorer.rows(compute(scorer.leaves, tests, workers.cache)).problem  # caches the statistics

    def spent(cache: Cache | None) -> float:
        start = time.thread_time()
        scorer.score(enrolled, compute(scorer.leaves, tests, cache), pairs)
        return time.thread_time() - start

    with threadpool_limits(1):
        whole, back_end = spent(None), spent(workers.cache)
    readable = [u for u, problem in zip(tests.utterances, problems, strict=True) if not problem]
    seconds = sum(len(chunk) for u in readable for chunk in stream(u.audio, 8000)) / 8000
    return seconds / whole, 1000 * back_end / len(problems)
