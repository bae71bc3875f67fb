"""Precomputed features or vectors as a corpus."""

import os
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from msgspec.structs import replace

from voxatom.audio.source import Source
from voxatom.data import kaldi
from voxatom.data.archives import ark, npz
from voxatom.data.archives.binary import FormatError
from voxatom.data.archives.loading import named
from voxatom.data.cells import read_numbers
from voxatom.data.listing import SPELLINGS
from voxatom.data.stored import MEASURES, Stored
from voxatom.data.tables import Form, open_table
from voxatom.data.text import open_bytes, quoted
from voxatom.data.utterances import Utterance, gender_of
from voxatom.errors import VoxatomError

SUFFIXES = (".ark", ".scp", ".npz", ".parquet", ".htk")
_OWN_HEADINGS = {name: name.replace("_", "") for name in (*MEASURES, "made_by")}
_LABELS = Form(
    "table of labels",
    SPELLINGS | _OWN_HEADINGS | {"utterance": SPELLINGS["utterance"] + " key"},
    ("utterance",),
)
_ENTRY = re.compile(
    r"(.+?)(?::(\d{1,15}))?(?:\[(?:(\d{1,9}):(\d{1,9})|:)?(?:,(?:(\d{1,9}):(\d{1,9})|:))?\])?"
)

Labels = dict[str, str]


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.name != "wav.scp"


def script_in(folder: Path) -> Path | None:
    """The vectors or features of a Kaldi folder that has no audio."""
    scripts = (folder / name for name in ("xvector.scp", "ivector.scp", "feats.scp"))
    return next((script for script in scripts if script.exists()), None)


def labels_path(path: Path) -> Path:
    """The table that stands beside an archive and labels its utterances."""
    archive = path.with_suffix(".ark") if path.suffix.lower() == ".scp" else path
    return archive.with_name(archive.name + ".tsv")


def read_archive(path: Path) -> list[Utterance]:
    """Labels come from the file itself (Parquet), from the table beside it, or else from Kaldi's utt2spk."""
    with named(path):
        entries, labels = _entries(path.absolute())
    table = labels_path(path)
    if not labels and os.path.exists(table):  # noqa: PTH110
        with open_table(table, _LABELS) as opened:
            rows = (dict(zip(opened.columns, cells, strict=False)) for _, cells in opened.rows())
            labels = {row["utterance"]: row for row in rows}
    source = cache(lambda file, form: Source(file, name=str(path) if form else ""))
    utterances = [
        Utterance(name, source(stored.path, stored.form), stored=stored) for name, stored in entries
    ]
    return _labelled(utterances, labels) if labels else kaldi.labelled(utterances, path.parent)


def _entries(path: Path) -> tuple[list[tuple[str, Stored]], dict[str, Labels]]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        from voxatom.data.archives import parquet

        headings, rows = parquet.read_labels(path)
        columns = _LABELS.standard_names(headings)
        if "utterance" not in columns:
            raise FormatError('it has no column "utterance"')
        labels = [dict(zip(columns, row, strict=True)) for row in rows]
        entries = [(row["utterance"], Stored(path, "parquet", number)) for number, row in enumerate(labels)]
        return entries, {row["utterance"]: row for row in labels}
    if suffix == ".npz":
        return [(name, Stored(path, "npz", name)) for name in npz.members(path)], {}
    if suffix == ".htk":
        files = sorted(path.glob("[!.]*.htk")) if path.is_dir() else [path]
        return [(unquote(file.stem), Stored(file)) for file in files], {}
    if suffix == ".scp":
        locate = cache(partial(_located, folder=path.parent))
        return [(name, _scripted(*line, locate)) for name, line in kaldi.read_entries(path).items()], {}
    with open_bytes(path) as file, np.errstate(all="ignore"):
        return [(name, Stored(path, "ark", offset)) for name, offset in ark.entries(file)], {}


def _scripted(place: str, entry: str, locate: Callable[[str], Path]) -> Stored:
    """An entry is file[:offset][[rows[,columns]]], with ranges that include their ends."""
    if entry.endswith("|") or not (parts := _ENTRY.fullmatch(entry)):
        raise VoxatomError(
            f"{place}: {quoted(entry)} is a command, and none is run for features. Write an archive with "
            "Kaldi's copy-feats first."
        )
    file, offset, *ends = parts.groups()
    spans = (ends[:2], ends[2:]) if any(ends) else ()
    part = tuple((int(first), int(last) + 1) if first else (0, None) for first, last in spans)
    return Stored(locate(file), "ark", int(offset or 0), part)


def _located(file: str, folder: Path) -> Path:
    """An archive is where its script file says or, if the pair was moved, beside it."""
    path = kaldi.locate(file, folder)
    moved = not os.path.exists(path) and os.path.exists(folder / path.name)  # noqa: PTH110
    return folder / path.name if moved else path


def _labelled(utterances: list[Utterance], labels: dict[str, Labels]) -> list[Utterance]:
    rows = [labels.get(utterance.id, {}) for utterance in utterances]
    columns = []
    for measure in MEASURES:
        values = read_numbers(
            [row.get(measure, "") for row in rows], measure, lambda at: utterances[at].place
        )
        if wild := [at for at, value in enumerate(values) if not abs(value or 0) < 1e9]:
            raise VoxatomError(f"{utterances[wild[0]].place}: its {measure} is out of range. Correct it.")
        columns.append(values)
    return [_with_labels(*each) for each in zip(utterances, rows, zip(*columns, strict=True), strict=True)]


def _with_labels(utterance: Utterance, labels: Labels, values: tuple[float | None, ...]) -> Utterance:
    assert utterance.stored
    measures = tuple((name, value) for name, value in zip(MEASURES, values, strict=True) if value is not None)
    return Utterance(
        utterance.id,
        utterance.audio,
        labels.get("speaker", ""),
        labels.get("session", ""),
        gender_of(labels.get("gender", "")),
        labels.get("condition", ""),
        stored=replace(utterance.stored, measures=measures, made_by=labels.get("made_by", "")),
    )
