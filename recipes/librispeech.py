"""Lay out OpenSLR's LibriSpeech for experiments/thesis.toml: three corpus tables and two protocols.

    python recipes/librispeech.py /data/LibriSpeech lists
    voxatom experiment experiments/thesis.toml --data lists

No audio is copied. A chapter is a session, and every trial is same-gender and cross-session.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import soundfile

from voxatom.data import librispeech
from voxatom.data.cells import as_cell
from voxatom.data.text import numbered_lines
from voxatom.errors import VoxatomError
from voxatom.files import FileKind, replacing

ENROLMENT_SECONDS = 30
SHORTEST_TEST_SECONDS = 3


class Clip(NamedTuple):
    utterance: str
    path: Path
    speaker: str
    session: str
    gender: str
    seconds: float


def read_clips(root: Path, subsets: Sequence[str], each_session: int | None = None) -> list[Clip]:
    genders, clips = librispeech.genders(line for _, line in numbered_lines(root / "SPEAKERS.TXT")), []
    for subset in subsets:
        paths = sorted((root / subset).glob("*/*/[0-9]*.flac"))
        if not paths:
            raise VoxatomError(f"{root / subset} holds no speaker/chapter/*.flac. Unpack {subset}.tar.gz.")
        for files in grouped(paths, lambda path: path.parent).values():
            speaker, chapter = files[0].parts[-3:-1]
            if speaker not in genders:
                raise VoxatomError(f"{root / 'SPEAKERS.TXT'} does not list the speaker {speaker}.")
            labels = speaker, chapter, genders[speaker]
            clips += [Clip(f.stem, f, *labels, soundfile.info(f).duration) for f in files[:each_session]]
    return clips


def grouped(items: Iterable, key) -> dict:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    lines = ("\t".join(as_cell(str(cell), "\t") for cell in row) + "\n" for row in [header.split(), *rows])
    with replacing(path, FileKind("a table", rb"\w+\t")) as draft:
        draft.write_text("".join(lines), encoding="utf-8")


def write_protocol(folder: Path, name: str, models: dict[str, list[Clip]], tests: list[Clip]) -> None:
    enrolled = {clips[0].speaker for clips in models.values()}
    trials = [
        (
            model,
            test.utterance,
            "target" if test.speaker == clips[0].speaker else "nontarget",
            "known" if test.speaker in enrolled else "unknown",
        )
        for model, clips in models.items()
        for test in tests
        if test.gender == clips[0].gender
        and test.seconds >= SHORTEST_TEST_SECONDS
        and (test.speaker, test.session) != (clips[0].speaker, clips[0].session)
    ]
    write(folder / f"{name}.trials.tsv", "model test label test_speaker", trials)
    rows = ((model, clip.utterance) for model, clips in models.items() for clip in clips)
    write(folder / f"{name}.enroll.tsv", "model utterance", rows)


def write_protocols(folder: Path, clips: list[Clip]) -> None:
    """`open` has a short model of each session. `known` enrols all but the last session of a speaker."""
    short: dict[str, list[Clip]] = defaultdict(list)
    for clip in clips:
        model = short[f"{clip.speaker}_{clip.session}"]
        if sum(earlier.seconds for earlier in model) < ENROLMENT_SECONDS:
            model.append(clip)
    write_protocol(folder, "open", short, clips)
    last = {clip.speaker: clip.session for clip in clips}
    earlier = grouped(
        (clip for clip in clips if clip.session != last[clip.speaker]), lambda clip: clip.speaker
    )
    write_protocol(folder, "known", earlier, [clip for clip in clips if clip.session == last[clip.speaker]])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path, help="the folder that holds SPEAKERS.TXT")
    parser.add_argument("out", type=Path, help="a new or empty folder for the tables")
    parser.add_argument("--train", nargs="+", default=["train-clean-100"], metavar="SUBSET")
    parser.add_argument(
        "--each-session",
        type=int,
        default=8,
        metavar="N",
        help="training files kept of each chapter (0: all)",
    )
    options = parser.parse_args(arguments)
    if options.each_session < 0 or {"dev-clean", "test-clean"} & set(options.train):
        parser.error(
            "--each-session must be 0 or more, and dev-clean and test-clean are kept out of training"
        )
    if options.out.exists() and any(options.out.iterdir()):
        raise VoxatomError(f"{options.out} is not empty. Give a new folder.")
    root = options.root.resolve()
    parts = {
        "train": read_clips(root, options.train, options.each_session or None),
        "dev": read_clips(root, ["dev-clean"]),
        "eval": read_clips(root, ["test-clean"]),
    }
    for part, clips in parts.items():
        (options.out / part).mkdir(parents=True)
        write(options.out / part / "utterances.tsv", " ".join(Clip._fields), clips)
        if part != "train":
            write_protocols(options.out / part, clips)
        print(f"{part}: {len(clips):,} files, {sum(clip.seconds for clip in clips) / 3600:.1f} hours")


if __name__ == "__main__":
    try:
        main()
    except (VoxatomError, OSError, soundfile.LibsndfileError) as error:
        sys.exit(f"Error: {error}")
