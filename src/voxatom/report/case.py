"""The report on one comparison: the strength of the evidence, its grounds, and how to repeat it."""

import math
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from voxatom.audio.decode import native_rate
from voxatom.audio.source import WHOLE, Source
from voxatom.files import PathLike
from voxatom.metrics.strength import SCALE, SCALE_SOURCE, Strength
from voxatom.metrics.validation import Validation
from voxatom.models.model import Model, ModelLike
from voxatom.models.names import model_file
from voxatom.report import case_plots, page
from voxatom.report.drawing import svg
from voxatom.systems.stage import Pairs
from voxatom.systems.values import take
from voxatom.tasks.compare import Side, Verdict
from voxatom.version import __version__

_MEANING = (
    "The likelihood ratio (LR) says how many times more probable the two recordings are if one person speaks "
    "in both than if two people do. It is not the probability that they are one person, which depends on the "
    "other evidence too. This report gives no verdict."
)
_CALIBRATE = "voxatom calibrate CORPUS --model OLD --out NEW"


def write_case(
    path: PathLike, sources: Sequence[Source], verdict: Verdict, model: Model, given: ModelLike
) -> None:
    """Write the page on a verdict that `model`, which was loaded from `given`, reached on two sources."""
    sections = [("Strength of the evidence", _finding(verdict))]
    for letter, source, side in zip("AB", sources, verdict.quality, strict=True):
        sections.append((f"Recording {letter}", _recording(letter, source, side, model)))
    if verdict.strength is not None:
        sections.append(("Validation", _validation(_validation_of(model, sources), verdict.strength, model)))
    sections.append(("Model and software", _method(sources, model, given)))
    page.write_page(path, "Comparison of two voice recordings", sections)


def _finding(verdict: Verdict) -> Iterator[Element]:
    if (strength := verdict.strength) is None:
        yield page.tag("p", "No likelihood ratio can be given.", class_="finding")
        yield page.tag("p", verdict.reason or "")
        return
    yield page.tag("p", f"{strength}.", class_="finding")
    figures = {}
    if strength.supported is not None:
        figures["LR to quote"] = f"log10 LR = {strength.supported:.2f}, or {_odds(strength.supported)}"
        if strength.supported != strength.log10_lr:
            figures["LR to quote"] += ". This is the most that the validation can support."
    figures["The model's own LR"] = f"log10 LR = {strength.log10_lr:.2f}"
    if strength.interval:
        figures["Its 95 % interval"] = "{:.2f} to {:.2f}".format(*strength.interval)
    elif strength.bounds:
        figures["Its 95 % interval"] = "Not known: the validation has no errors to estimate it from."
    else:
        figures["The model's own LR"] += ". It is not validated, so do not quote it."
    yield page.facts(figures)
    yield page.tag("p", _MEANING)
    grades = ", ".join(f"{word} from {start:,}" for start, word in SCALE.items())
    yield page.note(
        f"The words follow the {SCALE_SOURCE}, whose grades of support by LR are: {grades}. An LR under 1 is "
        "read as 1 / LR in favour of different speakers."
    )


def _odds(log10_lr: float) -> str:
    """Two digits, rounded down so that the number is never stronger than its word."""
    decimals = 1 - math.floor(abs(log10_lr))
    ratio = math.floor(10 ** (abs(log10_lr) + decimals)) / 10**decimals
    return f"about {ratio:,.{max(decimals, 0)}f} to 1 for {'one speaker' if log10_lr > 0 else 'two speakers'}"


def _recording(letter: str, source: Source, side: Side, model: Model) -> Iterator[Element]:
    speech = case_plots.find_speech(source, model)
    end = source.turns[-1][1] if source.turns else source.start + speech.seconds
    whole = not source.start and source.end is None and not source.turns
    about = _identity(source) | {
        "Span": f"{source.start:g} s to {end:.2f} s" + (", the whole recording" if whole else ""),
        "Voice": source.voice
        + (f", in {len(source.turns)} turns that are joined below" if source.turns else ""),
        "Channel": "" if source.channel is None else f"{source.channel}, counted from 0",
        "Sample rate": f"{native_rate(source):,} Hz",
        "Speech used": f"{side.speech_seconds:g} s",
    }
    if side.speech_seconds:
        about["Quality"] = (
            f"Signal-to-noise ratio {side.snr_db:.0f} dB. Speech from {side.low_edge_hz:,.0f} to "
            f"{side.bandwidth_hz:,.0f} Hz. {100 * side.clipping:.2f} % of the samples are clipped."
        )
    yield page.facts(about)
    yield page.figures(
        [svg(case_plots.speech(f"The speech used from recording {letter}", speech, source.start))]
    )


def _identity(source: Source) -> dict[str, str]:
    origin = source.origin
    if isinstance(origin, np.ndarray):
        name = source.name or f"An array of {origin.dtype} samples, of shape {origin.shape}"
        return {"Audio": name, "SHA-256": f"{page.sha256(origin.tobytes())}, of the samples' bytes"}
    name = source.name or (str(origin) if isinstance(origin, Path) else "Given without a name")
    return {"File": name, "SHA-256": page.sha256(origin) if isinstance(origin, Path | bytes) else ""}


def _validation_of(model: Model, sources: Sequence[Source]) -> Validation | None:
    both, zero = model.extract(sources), np.array([0])
    enrolled = model.output.enrol(take(both, zero), zero)
    return model.output.validation(enrolled, take(both, zero + 1), Pairs(zero, zero))


def _validation(trials: Validation | None, strength: Strength, model: Model) -> Iterator[Element]:
    if trials is None or strength.bounds is None:
        yield page.tag(
            "p",
            "This model holds no validation trials, since the release that made it kept none. So there is no "
            "interval, no Tippett plot and no known limit to what it can support. To get them, calibrate it "
            "on labelled recordings like those of the case, and compare again with the new model:",
        )
        yield page.tag("pre", _CALIBRATE)
        return
    whose = "the model's own trials, drawn from the speech that it was calibrated on when it was trained"
    if model.provenance.recalibrated:
        whose = "the analyst's trials, drawn from the recordings that were given to voxatom calibrate"
    fitted = (
        "The calibration was fitted on these same trials, so they are not an independent test and flatter it."
        if trials.fitted
        else "The calibration was not fitted on these trials."
    )
    yield page.tag("p", f"These are {whose}. {fitted}")
    llr = strength.log10_lr * math.log(10)
    miss, false_alarm = (np.interp(llr, trials.llrs, rates) for rates in (trials.miss, trials.false_alarm))
    yield page.facts(
        {
            "Trials": f"{trials.targets:,} same-speaker and {trials.nontargets:,} different-speaker trials "
            f"of {trials.speakers:,} speakers, whose recordings serve in many trials each. "
            f"Their Cllr is {trials.cllr:.3f}.",
            "They can support": "log10 LRs from {:.2f} to {:.2f}".format(*strength.bounds),
            "This comparison": f"{100 * miss:.3g} % of the same-speaker trials had a lower LR, and "
            f"{100 * false_alarm:.3g} % of the different-speaker trials had one as high or higher.",
        }
    )
    yield page.figures([svg(case_plots.tippett(trials, strength))])
    yield page.note(
        "The limits are the empirical lower and upper bounds of Vergeer and others (2016), with all the "
        "trials of one speaker, or of one pair of speakers, counted as one. The interval shows how the LR "
        "moves when the calibration's slope and offset are refitted on 1,000 draws of these speakers. "
        "Neither allows for a case whose speakers, language or recording conditions are unlike those of the "
        f"trials. To validate on recordings like the case's, run: {_CALIBRATE}"
    )


def _method(sources: Sequence[Source], model: Model, given: ModelLike) -> Iterator[Element]:
    made = model.provenance
    if isinstance(given, Model | bytes):
        file, digest = (
            "Given from Python",
            page.sha256(given if isinstance(given, bytes) else given.to_bytes()),
        )
    else:
        file, digest = str(given or "The built-in model"), page.sha256(model_file(given))

    def counted(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {what}" for what, count in counts.items())

    yield page.facts(
        {
            "Model": ": ".join(filter(None, [made.system, made.description])),
            "File": file,
            "SHA-256": digest,
            "Trained on": counted(made.trained_on),
            "Calibrated on": counted(made.calibrated_on),
            "Notes": "\n".join(made.notes),
            "Software": f"voxatom {__version__}",
        }
    )
    if command := _command(sources, given):
        yield page.tag("p", "To repeat the comparison, check the files' SHA-256 and run:")
        yield page.tag("pre", command)
    else:
        yield page.tag(
            "p", "To repeat the comparison, give the same audio, spans and model to voxatom.compare."
        )


def _command(sources: Sequence[Source], model: ModelLike) -> str | None:
    """The command that does the same, if there is one: its options take a value for both sides or neither."""
    if isinstance(model, Model | bytes) or not all(isinstance(source.origin, Path) for source in sources):
        return None
    names = [str(source.origin) for source in sources]
    lines = [["voxatom", "compare"], *([f"./{name}" if name.startswith("-") else name] for name in names)]
    for option, unset in ("channel", None), ("start", 0), ("end", None):
        values = [getattr(source, option) for source in sources]
        if values != [unset, unset]:
            if None in values:
                return None
            lines.append([f"--{option}={value}" for value in values])
    if any(source.voice for source in sources):
        lines.append([f"--voice={source.voice or WHOLE}" for source in sources])
    lines += [] if model is None else [[f"--model={model}"]]
    return " \\\n  ".join(map(shlex.join, lines))
