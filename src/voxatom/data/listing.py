"""Corpora that are a table of files, or just the files in their speakers' folders."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from voxatom.audio.source import Source, channel_number, without_audio_suffix
from voxatom.data.cells import check_spelling, composed
from voxatom.data.stored import SINGLE_SUFFIXES, Stored
from voxatom.data.tables import Form, open_table
from voxatom.data.text import quoted
from voxatom.data.utterances import Utterance, gender_of
from voxatom.errors import VoxatomError

SPELLINGS = {
    "path": "path filepath audiopath wavpath audio audiofile wav file filename",
    "utterance": "utterance utteranceid utt uttid segmentid id",
    "speaker": "speaker speakerid spk spkid speakername subjectid clientid",
    "session": "session sessionid",
    "gender": "gender sex",
    "condition": "condition",
    "channel": "channel side",
    "start": "start starttime begin",
    "end": "end endtime",
    "interviewer": "interviewer",
}
_CORPUS_TABLE = Form("corpus table", SPELLINGS, ("path",))


def read_table(path: Path) -> list[Utterance]:
    """Paths are relative to the table."""
    with open_table(path, _CORPUS_TABLE) as table:
        rows = {line: dict(zip(table.columns, cells, strict=False)) for line, cells in table.rows()}
    starts, ends = (
        table.numbers([row.get(name, "") for row in rows.values()], list(rows), name)
        for name in ("start", "end")
    )
    folder = path.absolute().parent
    paths = [row["path"].replace("\\", "/") for row in rows.values()]
    utterances: dict[str, tuple[int, Utterance]] = {}
    for (line, row), file, stem, start, end in zip(
        rows.items(), paths, _ids(paths), starts, ends, strict=True
    ):
        try:
            channel = channel_number(row["channel"]) if row.get("channel") else None
            audio = Source(_located(file, folder), None, channel, start or 0.0, None if end == -1 else end)
            utterance = Utterance(
                row.get("utterance") or stem + _part(audio),
                audio,
                composed(row.get("speaker", "")),
                _label(row, "session"),
                gender_of(row.get("gender", "")),
                _label(row, "condition"),
                _interviewer(row.get("interviewer", ""), audio, folder),
                Stored(_located(file, folder)) if _is_array(file) else None,
            )
        except VoxatomError as error:
            raise VoxatomError(f"{table.place(line)}: {error}") from None
        earlier, same = utterances.setdefault(utterance.id, (line, utterance))
        if same != utterance:
            raise VoxatomError(
                f"{table.place(line)}: the utterance {quoted(utterance.id)} is also on line {earlier}, with "
                'other details. Remove one, or give each its own id in a column "utterance".'
            )
    check_spelling(((line, one.speaker) for line, one in utterances.values()), "speaker", table.place)
    return [utterance for _, utterance in utterances.values()]


def table_in(folder: Path) -> Path | None:
    """The folder's corpus table: the one called `utterances`, or else the only one with a column of paths."""
    files = [
        folder / name
        for name in _visible(folder)
        if name.lower().removesuffix(".gz").endswith((".tsv", ".csv"))
    ]
    tables = [file for file in files if file.name.lower().startswith("utterances.")]
    tables = tables or [file for file in files if _lists_audio(file)]
    if len(tables) > 1:
        raise VoxatomError(
            f"{folder} holds several corpus tables ({tables[0].name}, {tables[1].name}). Name one."
        )
    return tables[0] if tables else None


def read_tree(folder: Path) -> list[Utterance]:
    """The first level of folders names the speakers, and any below it the sessions."""
    root = folder.absolute()
    files = list(_audio_files(root, (), frozenset()))
    paths = ["/".join(parts) for parts in files]
    return [
        Utterance(name, Source(root / path), parts[0] if len(parts) > 1 else "", "/".join(parts[1:-1]))
        for name, path, parts in zip(_ids(paths), paths, files, strict=True)
    ]


def _audio_files(folder: Path, parts: tuple[str, ...], above: frozenset[Path]) -> Iterator[tuple[str, ...]]:
    """Links are followed, since corpora are often put together from them, but not round in circles."""
    if (real := folder.resolve()) in above:
        return
    for name in _visible(folder):
        if without_audio_suffix(name) != name:
            yield (*parts, name)
        elif (folder / name).is_dir():
            yield from _audio_files(folder / name, (*parts, name), above | {real})


def _visible(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (several times faster on a large corpus)
    except OSError as error:
        raise VoxatomError(f"{folder}: cannot list it ({error.strerror}).") from None
    return sorted(name for name in names if not name.startswith((".", "~$", "__MACOSX", "@eaDir")))


def _lists_audio(file: Path) -> bool:
    try:
        with open_table(file, replace(_CORPUS_TABLE, guess=lambda rows: [])) as table:
            return bool(table.header)
    except VoxatomError:  # An unreadable table may be the corpus, whose labels must not be passed over.
        return file.stat().st_size > 0


def _ids(paths: list[str]) -> list[str]:
    """File names where those tell the files apart, and otherwise paths."""
    stems = [path.rpartition(".")[0] if _is_array(path) else without_audio_suffix(path) for path in paths]
    names = [stem.rpartition("/")[2] for stem in stems]
    return next(ids for ids in (names, stems, paths) if len(set(ids)) == len(set(paths)))


def _is_array(path: str) -> bool:
    return path.lower().endswith(SINGLE_SUFFIXES)


def _part(audio: Source) -> str:
    span = f"-{audio.start:.10g}-{audio.end or 'end'}" if audio.start or audio.end else ""
    side = "" if audio.channel is None else f":{'ab'[audio.channel] if audio.channel < 2 else audio.channel}"
    return span + side


def _label(row: dict[str, str], column: str) -> str:
    """pandas writes 3.0 for 3 in a column that has an empty cell."""
    return re.sub(r"^(\d+)\.0+$", r"\1", composed(row.get(column, "")))


def _located(file: str, folder: Path) -> Path:
    return folder / (os.path.expanduser(file) if file.startswith("~/") else file)  # noqa: PTH111


def _interviewer(cell: str, audio: Source, folder: Path) -> Source | None:
    """The cell is a channel of the same file, or another file that runs in step with it."""
    if not cell:
        return None
    if len(cell) <= 2:
        return replace(audio, channel=channel_number(cell))
    return replace(audio, origin=_located(cell.replace("\\", "/"), folder), channel=None)
