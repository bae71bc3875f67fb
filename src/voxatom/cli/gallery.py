"""Commands that enrol speakers and recognise them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import voxatom
from voxatom.cli import options
from voxatom.cli.terminal import answer, print_json, running, sources, with_flags
from voxatom.errors import VoxatomError

if TYPE_CHECKING:
    from voxatom.gallery.results import Speaker

GalleryPath = Annotated[Path, Option("--gallery", help="The gallery's file.")]
Name = Annotated[str, Argument(metavar="NAME", help="The speaker's name.")]
Audio = Annotated[str, Argument(metavar="AUDIO", help='An audio file, or "-" for standard input.')]
NewModel = Annotated[Path | None, Option("--model", help="A new gallery's model: a name or a file.")]
Force = Annotated[bool, Option("--force", help="Go ahead in spite of objections to the voice or the name.")]
KeepAudio = Annotated[
    bool, Option("--keep-audio", help="Store the audio, to rebuild with a new model later.")
]


def enroll(
    gallery: GalleryPath,
    name: Annotated[str | None, Argument(metavar="NAME", help="The speaker's name.")] = None,
    audio: Annotated[list[str] | None, Argument(metavar="AUDIO...", help="Recordings of them.")] = None,
    corpus: Annotated[Path | None, Option(help="Enrol every speaker of this corpus instead.")] = None,
    model: NewModel = None,
    force: Force = False,
    keep_audio: KeepAudio = False,
    channels: options.Channels = None,
    starts: options.Starts = None,
    ends: options.Ends = None,
    voices: options.Voices = None,
    skip_bad: options.SkipBad = False,
    run_commands: options.RunCommands = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Add recordings of a speaker to a gallery, which is made if it does not exist."""
    if corpus is not None and name is None and not (channels or starts or ends or voices):
        with running(jobs) as run:
            everyone = voxatom.Gallery(gallery, model=model).enroll_corpus(
                voxatom.read_corpus(corpus, run_commands=run_commands),
                force=force,
                keep_audio=keep_audio,
                skip_bad=skip_bad,
                **run,
            )
        print_speakers(everyone, as_json)
        return
    if corpus is not None or name is None or not audio:
        raise VoxatomError(
            "Give a name and its recordings, or else --corpus with no name, channel, span or voice."
        )
    recordings = sources(audio, channels, starts, ends, voices)
    enrolled = voxatom.Gallery(gallery, model=model).enroll(
        name, list(recordings), force=force, keep_audio=keep_audio
    )
    if as_json:
        print_json(enrolled.to_dict())
        return
    print_speakers([enrolled], as_json)
    if enrolled.repeated:
        print(f"Already enrolled, and counted once: {enrolled.repeated} of the {len(audio)} given.")


def verify(
    name: Name,
    audio: Audio,
    gallery: GalleryPath,
    prior: options.Prior = 0.01,
    miss_cost: options.MissCost = 1,
    false_alarm_cost: options.FalseAlarmCost = 1,
    channels: options.Channels = None,
    starts: options.Starts = None,
    ends: options.Ends = None,
    voices: options.Voices = None,
    as_json: options.Json = False,
) -> None:
    """Tell whether a recording is an enrolled speaker's voice.

    Exits with 0 on accept, 1 on any other decision and 2 on an error.
    """
    (test,) = sources([audio], channels, starts, ends, voices)
    verdict = voxatom.Gallery(gallery, must_exist=True).verify(
        name, test, prior=prior, miss_cost=miss_cost, false_alarm_cost=false_alarm_cost
    )
    answer(verdict, as_json)


def identify(
    audio: Audio,
    gallery: GalleryPath,
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = 5,
    prior: Annotated[float, Option(help="How often the voice is expected to be enrolled.")] = 0.01,
    miss_cost: options.MissCost = 1,
    false_alarm_cost: options.FalseAlarmCost = 1,
    channels: options.Channels = None,
    starts: options.Starts = None,
    ends: options.Ends = None,
    voices: options.Voices = None,
    as_json: options.Json = False,
) -> None:
    """Tell which enrolled speaker a recording is of, if any.

    Exits with 0 if it names somebody, 1 if not and 2 on an error.
    """
    (test,) = sources([audio], channels, starts, ends, voices)
    found = voxatom.Gallery(gallery, must_exist=True).identify(
        test, top=top, prior=prior, miss_cost=miss_cost, false_alarm_cost=false_alarm_cost
    )
    if as_json:
        print_json(found.to_dict())
    else:
        nobody = f"Nobody. {with_flags(found.reason or 'No enrolled voice matches.')}"
        print(nobody if found.speaker is None else f"Speaker: {shown(found.speaker)}")
        print(f"Naming one of {found.gallery_size:,} enrolled needs an LLR of {found.threshold:.2f}")
        for candidate in found.candidates:
            score = candidate.raw_score if candidate.llr is None else candidate.llr
            print(f"{score:8.2f}  {shown(candidate.name)}")
    raise typer.Exit(0 if found else 1)


def serve(
    gallery: GalleryPath,
    model: NewModel = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="With 0, any free port.")] = 8000,
    allow_hosts: Annotated[
        list[str] | None, Option("--allow-host", help="A name under which a proxy passes requests on.")
    ] = None,
    keep_audio: KeepAudio = False,
    jobs: options.Jobs = None,
) -> None:
    """Offer a gallery over HTTP, with a page to try it.

    Calls need a token: the value of VOXATOM_TOKEN, or else a random one that is printed.
    """
    try:
        from voxatom.server.listener import listen
    except ModuleNotFoundError as error:
        raise VoxatomError(f'The service needs {error.name}: pip install "voxatom[serve]".') from None
    listen(
        gallery,
        model=model,
        host=host,
        port=port,
        allow_hosts=allow_hosts or (),
        keep_audio=keep_audio,
        jobs=jobs,
        announce=lambda line: print(line, flush=True),
    )


def print_speakers(speakers: Sequence["Speaker"], as_json: bool) -> None:
    if as_json:
        print_json([speaker.to_dict() for speaker in speakers])
        return
    for speaker in speakers:
        count, wanted = len(speaker.recordings), speaker.wanted_seconds
        if not count:
            print(f"{shown(speaker.name)}: not enrolled, as their recordings were left out.")
            continue
        print(
            f"{shown(speaker.name)}: {speaker.speech_seconds:.1f} s of speech in {count} "
            f"recording{'s' * (count != 1)}. "
            + (f"Wants {wanted:.1f} s more." if wanted else "That is enough.")
        )


def shown(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    from voxatom.data.text import quoted

    return text if text.isprintable() else quoted(text)
