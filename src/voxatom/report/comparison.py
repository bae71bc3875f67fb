"""The public `compare`: a verdict on two recordings, and a report on it if one is asked for."""

from voxatom.audio.source import AudioLike, as_source
from voxatom.files import PathLike, check_output
from voxatom.metrics.costs import Cost
from voxatom.models.model import ModelLike, load
from voxatom.models.names import default_model
from voxatom.tasks.compare import Verdict, compare_sources
from voxatom.tasks.voices import chosen


def compare(
    first: AudioLike,
    second: AudioLike,
    *,
    model: ModelLike = None,
    rate: int | None = None,
    prior: float = 0.01,
    miss_cost: float = 1,
    false_alarm_cost: float = 1,
    limit_seconds: float | None = None,
    report: PathLike | None = None,
) -> Verdict:
    """Weigh the evidence that two recordings are the same voice, against the Bayes threshold.

    Args:
        first, second: Paths, the bytes of audio files, `(samples, rate)` pairs, or arrays with `rate`.
        prior: How often, before any evidence, the two are expected to be the same voice.
        limit_seconds: Refuse a longer recording.
        report: Where to write an HTML page with the strength of the evidence, and all that is needed to
            repeat the comparison. The page has no decision, so the prior and the costs do not affect it.
    """
    threshold = Cost((prior,), miss_cost, false_alarm_cost).threshold
    sources = [as_source(audio, rate=rate) for audio in (first, second)]
    if report is not None:
        from voxatom.report.page import REPORT

        check_output(report, REPORT, [model, *(source.origin for source in sources)])
    loaded, sources = load(model), [chosen(source, limit_seconds) for source in sources]
    verdict = compare_sources(sources, loaded, threshold, limit_seconds)
    if report is not None:
        from voxatom.report.case import write_case

        write_case(report, sources, verdict, loaded, model or default_model())
    return verdict
