"""Kaldi data folders."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from msgspec import structs

from voxatom.audio.source import Command, Source, channel_number
from voxatom.data.text import numbered_lines, quoted
from voxatom.data.utterances import Utterance, gender_of
from voxatom.errors import VoxatomError

# Commands that only decode a file, which is done here without them.
_SPH2PIPE = re.compile(
    r"sph2pipe( -f (wav|rif)| -p| -c (?P<side>[12])| -t (?P<start>[\d.]*):(?P<end>[\d.]*))* FILE"
)
_DECODERS = re.compile(
    r"cat FILE|flac( -[cds]+| --(decode|stdout|silent))+ FILE|sox( -t \w+)? FILE( -b 16| -t wav)+ -"
    r"|ffmpeg( -(v|loglevel) \w+| -nostdin)* -i FILE( -f wav| -acodec pcm_s16le)+ -"
)
_WINDOWS_PATH = re.compile(r"""(^|[\s"'])([A-Za-z]:\\|\\\\\w)""")


def read_folder(folder: Path, *, run_commands: bool) -> list[Utterance]:
    """Read wav.scp, and segments, utt2spk and spk2gender where they exist."""
    recordings = {
        name: Source(locate(entry, folder))
        if not entry.endswith("|")
        else command_source(entry[:-1].strip(), folder, place, run_commands=run_commands)
        for name, (place, entry) in read_entries(folder / "wav.scp").items()
    }
    if not (folder / "segments").exists():
        return labelled([Utterance(name, audio) for name, audio in recordings.items()], folder)
    segments = read_entries(folder / "segments").items()
    utterances = [_segment(name, place, entry, recordings) for name, (place, entry) in segments]
    return labelled(with_true_sessions(utterances), folder)


def with_true_sessions(utterances: list[Utterance]) -> list[Utterance]:
    """Recordings serve as sessions, unless each is one utterance, as when they were cut from longer ones."""
    if len({one.session for one in utterances}) < len(utterances):
        return utterances
    return [structs.replace(one, session="") for one in utterances]


def labelled(utterances: list[Utterance], folder: Path) -> list[Utterance]:
    """Add what the folder's utt2spk and spk2gender say."""
    if not (folder / "utt2spk").exists():
        return utterances
    speakers = {name: speaker for name, (_, speaker) in read_entries(folder / "utt2spk").items()}
    genders = read_entries(folder / "spk2gender") if (folder / "spk2gender").exists() else {}
    if missing := [utterance.id for utterance in utterances if utterance.id not in speakers]:
        raise VoxatomError(
            f"{folder / 'utt2spk'} has no speaker for {quoted(missing[0])} ({len(missing):,} have none). "
            "Add them, or run Kaldi's utils/fix_data_dir.sh."
        )
    return [
        structs.replace(
            one, speaker=speakers[one.id], gender=gender_of(genders.get(speakers[one.id], ("", ""))[1])
        )
        for one in utterances
    ]


def read_entries(path: Path) -> dict[str, tuple[str, str]]:
    """The place of each key's line, and the rest of that line, which may hold spaces."""
    entries: dict[str, tuple[str, str]] = {}
    for place, line in numbered_lines(path):
        key, *rest = line.split(maxsplit=1)
        if not rest:
            raise VoxatomError(f"{place}: nothing follows {quoted(key)}. Complete the line or remove it.")
        if entries.setdefault(key, (place, rest[0]))[1] != rest[0]:
            raise VoxatomError(f"{place}: {quoted(key)} is listed twice. Remove one line.")
    return entries


def locate(file: str, folder: Path) -> Path:
    """Toolkits mean a relative path from where they run: try there, then the folder and those above it."""
    path = Path(file)
    if path.is_absolute():
        return path
    bases = (Path.cwd(), folder.absolute(), *folder.absolute().parents[:3])
    return next((base / path for base in bases if os.path.exists(base / path)), path.absolute())  # noqa: PTH110


def command_source(line: str, folder: Path, place: str, *, run_commands: bool) -> Source:
    """The file that a command merely decodes, or else the command itself, if the user allows that."""
    try:
        program, *words = _words(line)
        name = PureWindowsPath(program).name.removesuffix(".exe")  # which splits at either slash
        for index, word in enumerate(words):
            shape = " ".join([name, *words[:index], "FILE", *words[index + 1 :]])
            if call := _SPH2PIPE.fullmatch(shape):
                channel = int(call["side"]) - 1 if call["side"] else None
                end = float(call["end"]) if call["end"] else None
                return Source(locate(word, folder), None, channel, float(call["start"] or 0), end)
            if _DECODERS.fullmatch(shape):
                return Source(locate(word, folder))
    except ValueError:
        pass
    if not run_commands:
        raise VoxatomError(
            f"{place}: the audio comes from the shell command {quoted(line)}. If you trust this corpus to "
            "run commands, pass `run_commands=True`."
        )
    return Source(Command(line))


def _words(line: str) -> list[str]:
    """The words of a command, or none if it takes a shell. In a Windows path, a backslash escapes nothing."""
    of_windows = os.name == "nt" or _WINDOWS_PATH.search(line)
    if re.search(r"[|&;<>`*?%]|\$(?!\\)" if of_windows else r"[|&;<>$`*?~]", line):
        return []
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", "" if of_windows else "\\"
    return list(words)


def cut(recording: Source, start: float, end: float | None) -> Source:
    """A span of a recording that may itself be a span."""
    Source(recording.origin, start=start, end=end, name="the segment")  # only to check the span
    return replace(
        recording, start=recording.start + start, end=recording.end if end is None else recording.start + end
    )


def _segment(name: str, place: str, entry: str, recordings: dict[str, Source]) -> Utterance:
    """A recording serves as the session."""
    recording, *numbers = entry.split()
    if recording not in recordings:
        raise VoxatomError(
            f"{place}: wav.scp has no recording {quoted(recording)}. Add it, or remove the line."
        )
    try:
        start, end, *channel = map(float, numbers)
        audio = cut(recordings[recording], start, None if end == -1 else end)
        if channel and audio.channel is None:
            audio = replace(audio, channel=channel_number(numbers[2]))
    except ValueError:
        raise VoxatomError(
            f"{place}: a segment is an id, a recording, a start and a later end in seconds (or -1 for the "
            f"recording's end), not {quoted(entry)}."
        ) from None
    return Utterance(name, audio, session=recording)
