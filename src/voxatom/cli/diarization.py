"""The command that finds who spoke when."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import voxatom
from voxatom.cli import options
from voxatom.cli.outputs import print_table
from voxatom.cli.terminal import print_json, progress_bar, sources
from voxatom.errors import VoxatomError
from voxatom.files import check_output

if TYPE_CHECKING:
    from voxatom.tasks.conversation import Diarization


def diarize(
    audio: Annotated[list[str], Argument(metavar="AUDIO...", help='Audio files, or "-" for standard input.')],
    gallery: Annotated[Path | None, Option(help="Name the voices that are enrolled in this gallery.")] = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Let this model judge which voices are one person."),
    ] = None,
    speakers: Annotated[int | None, Option(help="How many people speak, if you know.")] = None,
    min_speakers: Annotated[int | None, Option(help="The fewest people that may speak.")] = None,
    max_speakers: Annotated[int | None, Option(help="The most people that may speak.")] = None,
    prior: Annotated[float, Option(help="How often a voice is expected to be enrolled.")] = 0.01,
    miss_cost: options.MissCost = 1,
    false_alarm_cost: options.FalseAlarmCost = 1,
    channels: options.Channels = None,
    starts: options.Starts = None,
    ends: options.Ends = None,
    out: Annotated[Path | None, Option(help="Write the turns to this RTTM file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find who spoke when."""
    from voxatom.data.rttm import RTTM, as_field
    from voxatom.data.text import quoted
    from voxatom.tasks.diarize import recording_name

    recordings = sources(audio, channels, starts, ends)
    if out:
        check_output(out, RTTM, [*audio, gallery, model])
        name, count = Counter(as_field(recording_name(one)) for one in recordings).most_common(1)[0]
        if count > 1:
            raise VoxatomError(f"{count} recordings would be {quoted(name)} in {out}. Write a file for each.")
    find, judge = partial(voxatom.diarize), voxatom.load(model) if model else None
    if gallery:
        opened = voxatom.Gallery(gallery, must_exist=True)
        find = partial(opened.diarize, prior=prior, miss_cost=miss_cost, false_alarm_cost=false_alarm_cost)
    with progress_bar() as progress:
        results = [
            find(
                one,
                model=judge,
                speakers=speakers,
                min_speakers=min_speakers,
                max_speakers=max_speakers,
                progress=progress,
            )
            for one in recordings
        ]
    if out:
        results[0].write_rttm(out, *results[1:])
    if as_json:
        summaries = [found.to_dict() for found in results]
        print_json(summaries[0] if len(audio) == 1 else summaries)
        return
    for source, found in zip(recordings, results, strict=True):
        if found.turns and not out:
            _print_turns(found)
        _print_voices(str(source), found)


def _print_turns(found: "Diarization") -> None:
    rows = [["Voice", "Start", "End"]]
    for turn in found.turns:
        voice = found.voices[turn.voice - 1]
        rows.append([f"{voice.number} {voice.name or ''}", f"{turn.start:.2f}", f"{turn.end:.2f}"])
    print_table(rows, found.recording)


def _print_voices(title: str, found: "Diarization") -> None:
    voices = found.voices
    columns = {"--voice": [voice.choice for voice in voices], "Seconds": [f"{v.seconds:.1f}" for v in voices]}
    if any(voice.channel is not None for voice in voices):
        columns["Channel"] = [str(voice.channel) for voice in voices]
    title += f": {len(voices) or 'no'} voice{'s' * (len(voices) != 1)}."
    if found.threshold is not None:
        columns["Name"] = [voice.name or "-" for voice in voices]
        columns["LLR"] = ["-" if voice.llr is None else f"{voice.llr:.2f}" for voice in voices]
        title += f" A name needs an LLR of {found.threshold:.2f}."
    print_table([list(columns), *zip(*columns.values(), strict=True)] if voices else [[""]], title)
