"""Commands that judge, calibrate and fuse scores."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import voxatom
from voxatom.cli import options
from voxatom.cli.outputs import print_table
from voxatom.cli.terminal import print_json, running
from voxatom.errors import VoxatomError
from voxatom.files import check_output
from voxatom.metrics.costs import COSTS, Cost, find_cost

if TYPE_CHECKING:
    from voxatom.report.results import Result

ScoreFiles = Annotated[list[Path], Argument(metavar="SCORES...", help="One score file for each system.")]
Key = Annotated[Path | None, Option(help="The trials with their labels, unless the scores carry them.")]
CostName = Annotated[str, Option("--cost", metavar="NAME", help=f"One of {', '.join(COSTS)}.")]
Priors = Annotated[list[float] | None, Option("--prior", help="Another target prior. Several are averaged.")]
MissCost = Annotated[float | None, Option(help="Another cost of a miss.")]
FalseAlarmCost = Annotated[float | None, Option(help="Another cost of a false alarm.")]
Layout = Annotated[str, Option(help='The layout of the scores written. "same" is the input\'s own.')]


def evaluate(
    scores: ScoreFiles,
    key: Key = None,
    cost_name: CostName = "voxceleb",
    priors: Priors = None,
    miss_cost: MissCost = None,
    false_alarm_cost: FalseAlarmCost = None,
    normalise: Annotated[bool | None, Option(help="Divide costs by that of a fixed decision.")] = None,
    partitions: Annotated[
        list[str] | None,
        Option("--partition", metavar="COLUMN", help="Weigh this column's values equally in the cost."),
    ] = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="Split by this column of the key.")] = None,
    identify: Annotated[
        bool, Option("--identify", help="Add the recognition rate of closed-set identification.")
    ] = False,
    report: Annotated[Path | None, Option(help="Write plots and intervals to this HTML file.")] = None,
    corpus: Annotated[
        Path | None, Option(help="The trials' recordings, whose speakers the report's intervals need.")
    ] = None,
    enroll: Annotated[Path | None, Option(help="With --corpus, each model's utterances.")] = None,
    collar: Annotated[
        float | None, Option(help="For RTTM files, the seconds not scored on each side of a turn's ends.")
    ] = None,
    overlap: Annotated[bool, Option(help="For RTTM files, whether overlapping speech is scored.")] = True,
    as_json: options.Json = False,
) -> None:
    """Measure error rates and costs of score files, or the diarization error rate of .rttm files."""
    if any(".rttm" in map(str.lower, path.suffixes) for path in [*scores, key] if path):
        others = priors, miss_cost, false_alarm_cost, partitions, by, identify, report, corpus, enroll
        if key is None or any(others) or normalise is not None or cost_name != "voxceleb":
            raise VoxatomError("RTTM files need --key, and take only --collar, --no-overlap and --json too.")
        return _evaluate_turns(scores, key, collar or 0, overlap, as_json)
    if collar is not None or not overlap:
        raise VoxatomError("--collar and --no-overlap are for files whose names end in .rttm.")

    from voxatom.report.evaluation import compare_scores
    from voxatom.report.tables import printable

    if (corpus and not report) or (enroll and not corpus):
        raise VoxatomError("--corpus serves only the intervals of --report, and --enroll goes with --corpus.")
    cost = _cost(cost_name, priors, miss_cost, false_alarm_cost, normalised=normalise, partitions=partitions)
    if report:
        from voxatom.report.page import REPORT

        check_output(report, REPORT, [*scores, key, corpus, enroll])
    evaluation = compare_scores(
        scores,
        key,
        cost=cost,
        by=by or (),
        intervals=report is not None,
        identify=identify,
        corpus=corpus,
        enroll=enroll,
    )
    if report:
        evaluation.write_report(report)
        print(printable(evaluation.on_speakers), file=sys.stderr)
    if as_json:
        summaries = evaluation.summaries()
        print_json(summaries[0] if len(scores) == 1 else summaries)
        return
    for table in evaluation.tables():
        print_table(table.text(), table.title if by else "")
    print(f"Cost: {evaluation.results[0].cost}.")


def fuse(
    scores: ScoreFiles,
    out: Annotated[Path, Option(help="The file of LLRs to write.")],
    key: Key = None,
    apply: Annotated[
        list[Path] | None, Option(help="Fuse these files in place of SCORES. Give one for each, in order.")
    ] = None,
    cost_name: CostName = "voxceleb",
    priors: Priors = None,
    miss_cost: MissCost = None,
    false_alarm_cost: FalseAlarmCost = None,
    layout: Layout = "tsv",
    as_json: options.Json = False,
) -> None:
    """Learn to combine several systems' scores into LLRs."""
    from voxatom.data.scores import SCORES, read_scores, write_scores
    from voxatom.report.fusion import train_fusion

    cost = _cost(cost_name, priors, miss_cost, false_alarm_cost)
    check_output(out, SCORES, [*scores, key, *(apply or ())])
    learned = [read_scores(path) for path in scores]
    fusion = train_fusion(learned, key, cost=cost)
    fused = fusion(apply or learned)
    write_scores(out, fused.trials, fused.values, layout=layout)
    weights, offset = fusion.logistic.weights.tolist(), fusion.logistic.offset
    if as_json:
        print_json({"weights": weights, "offset": offset} | fusion.results[-1].summary())
        return
    _print_results("On the trials that the map was learned from, which flatters it:", fusion.results)
    terms = [
        f"{weight:+.5g} * {result.name}" for weight, result in zip(weights, fusion.results, strict=False)
    ]
    print(f"LLR = {offset:.5g} {' '.join(terms)}")
    _print_errors(fusion.results[-1])
    print(f"Wrote {len(fused):,} LLRs to {out}.")


def calibrate(
    source: Annotated[
        Path, Argument(metavar="SCORES_OR_CORPUS", help="A score file, or recordings with speaker labels.")
    ],
    out: Annotated[Path, Option(help="The file of LLRs, or the model, to write.")],
    key: Key = None,
    apply: Annotated[Path | None, Option(help="Calibrate this score file in place of the first.")] = None,
    model: options.ModelPath = None,
    cost_name: CostName = "voxceleb",
    priors: Priors = None,
    miss_cost: MissCost = None,
    false_alarm_cost: FalseAlarmCost = None,
    layout: Layout = "tsv",
    skip_bad: options.SkipBad = False,
    run_commands: options.RunCommands = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Fit a model's LLRs to your own recordings or, with --key, turn a score file into LLRs."""
    if key or apply:
        if model:
            raise VoxatomError("--model goes with a corpus, and --key with a score file: give one of them.")
        applied = None if apply is None else [apply]
        return fuse(
            [source], out, key, applied, cost_name, priors, miss_cost, false_alarm_cost, layout, as_json
        )
    from voxatom.models.model import MODEL_FILE
    from voxatom.models.names import model_file
    from voxatom.report.forecast import forecast

    cost = _cost(cost_name, priors, miss_cost, false_alarm_cost)
    cost = replace(cost, known_share=None, partitions=(), second=None)
    check_output(out, MODEL_FILE, [source, model_file(model)])
    try:
        corpus = voxatom.read_corpus(source, run_commands=run_commands)
    except VoxatomError as error:
        raise type(error)(f"{error}{'' if model else ' If it is a score file, give --key too.'}") from None
    before = voxatom.load(model)
    with running(jobs) as run:
        run.pop("executor")
        after = voxatom.recalibrate(before, corpus, skip_bad=skip_bad, **run)
        after.save(out)
        (old, new), cross_session = forecast({"before": before, "after": after}, corpus, cost, **run)
    if as_json:
        print_json(new.summary() | {"cross_session": cross_session, "before": old.summary()})
        return
    trials = "cross-session trials" if cross_session else "trials that may be within one session,"
    _print_results(f"On {trials} drawn from the same speakers:", [old, new])
    _print_errors(new)
    print(f"Wrote {out}.")


def _evaluate_turns(files: list[Path], key: Path, collar: float, overlap: bool, as_json: bool) -> None:
    from voxatom.report.turns import error_table, evaluate_turns

    results = [evaluate_turns(file, key, collar=collar, overlap=overlap) for file in files]
    if as_json:
        summaries = [errors.to_dict() for errors in results]
        print_json(summaries[0] if len(files) == 1 else summaries)
        return
    print_table(error_table(list(map(str, files)), results))
    print(f"Collar: {collar:g} s on each side. Overlapping speech is {'' if overlap else 'not '}scored.")


def _cost(
    name: str, priors: list[float] | None, miss: float | None, false_alarm: float | None, **more: Any
) -> Cost:
    given = {"priors": priors, "miss": miss, "false_alarm": false_alarm} | more
    changes: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in given.items() if v is not None
    }
    return replace(find_cost(name), **changes)


def _print_results(title: str, results: list["Result"]) -> None:
    from voxatom.report.results import ResultTable

    print_table(ResultTable(title, results).text(), title)


def _print_errors(result: "Result") -> None:
    metrics, spans = result.metrics, result.intervals()

    def rate(figure: str) -> str:
        span = " ({:.2%} to {:.2%})".format(*spans[figure]) if any(spans.get(figure, ())) else ""
        return f"{getattr(metrics, figure):.2%}{span}"

    print(
        f"At the threshold {result.cost.threshold:.2f}, expect {rate('false_alarm_rate')} of impostors to be "
        f"accepted and {rate('miss_rate')} of true speakers to be missed."
    )
