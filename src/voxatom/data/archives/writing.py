"""Writing features or vectors in the format that the output's name asks for."""

import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from voxatom.arrays import Floats
from voxatom.data.archives import ark, htk
from voxatom.data.archives.reading import SUFFIXES, labels_path
from voxatom.data.cells import as_cell
from voxatom.data.text import quoted
from voxatom.errors import VoxatomError
from voxatom.files import FileKind, PathLike, check_new_folder, check_output, new_folder, replacing

Entry = tuple[dict[str, Any], Floats]
"""An utterance's labels, of which the first is "utterance", and its array."""

_ARK = FileKind("a Kaldi archive", rb"\S+ (\0B| ?\[)", private=True)
_SCP = FileKind("a Kaldi script file", rb"\S+ [^\n]+:\d+\r?\n", private=True)
_NPZ = FileKind("a file of arrays", rb"PK\x03\x04.{26}[^\0]+\.npy", private=True)
_LABELS = FileKind("a table of labels", rb"utterance\t[^\n]*made_by", private=True)


def _is_parquet(path: Path) -> bool:
    from voxatom.data.archives import parquet

    return parquet.holds_arrays(path)


_PARQUET = FileKind("a Parquet table of features or vectors", _is_parquet, private=True)


def check_archive(path: PathLike, ids: Iterable[str], inputs: Collection[object]) -> None:
    """Refuse an output that cannot hold these ids or would do harm, before anything is computed."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise VoxatomError(f"{path}: end the name in .ark (Kaldi), .htk (a folder), .npz or .parquet.")
    files = {path: _PARQUET} if suffix == ".parquet" else {labels_path(path): _LABELS}
    if suffix == ".htk":
        check_new_folder(path)
    elif suffix == ".npz":
        files = {path: _NPZ} | files
    elif suffix in (".ark", ".scp"):
        _check_kaldi(path, ids)
        files = dict(zip(_kaldi_pair(path), (_ARK, _SCP), strict=True)) | files
    for file, kind in files.items():
        check_output(file, kind, inputs)


def _check_kaldi(path: Path, ids: Iterable[str]) -> None:
    if path.stem == "wav":
        raise VoxatomError(f"{path}: wav.scp is where Kaldi lists audio. Choose another name.")
    if not path.exists() and (partner := next(filter(Path.exists, _kaldi_pair(path)), None)):
        raise VoxatomError(f"Writing {path} would replace {partner}. Remove that, or choose another name.")
    if spaced := [one for one in ids if one.split() != [one]]:
        raise VoxatomError(
            f"Kaldi cannot hold the space in the id {quoted(spaced[0])}. Rename it, or write .npz."
        )


def _kaldi_pair(path: Path) -> tuple[Path, Path]:
    """The archive and its script file, given either."""
    is_script = path.suffix.lower() == ".scp"
    return (path.with_suffix(".ark"), path) if is_script else (path, path.with_suffix(".scp"))


def write_archive(path: PathLike, entries: Iterable[Entry]) -> None:
    """Write the arrays as they come. Their labels go into a table beside the file, or into it if Parquet."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        from voxatom.data.archives import parquet

        with replacing(path, _PARQUET) as draft:
            return parquet.write(draft, entries)
    with (
        replacing(labels_path(path), _LABELS) as draft,
        draft.open("w", encoding="utf-8", newline="") as table,
    ):

        def arrays() -> Iterator[tuple[str, Floats]]:
            for number, (labels, array) in enumerate(entries):
                for row in [labels.keys()] * (number == 0) + [labels.values()]:
                    table.write("\t".join(as_cell(str(cell), "\t") for cell in row) + "\n")
                yield labels["utterance"], array

        {".npz": _write_npz, ".htk": _write_htk}.get(suffix, _write_kaldi)(path, arrays())


def _write_kaldi(path: Path, arrays: Iterable[tuple[str, Floats]]) -> None:
    archive, script_path = _kaldi_pair(path)
    with (
        replacing(script_path, _SCP) as script_draft,
        replacing(archive, _ARK) as archive_draft,
        script_draft.open("w", encoding="utf-8", newline="") as script,
        archive_draft.open("wb") as file,
    ):
        for name, array in arrays:
            script.write(f"{name} {archive.absolute()}:{ark.write_entry(file, name, array)}\n")


def _write_npz(path: Path, arrays: Iterable[tuple[str, Floats]]) -> None:
    with replacing(path, _NPZ) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in arrays:
            with archive.open(name + ".npy", "w", force_zip64=True) as member:
                np.save(member, array.astype(np.float32))


def _write_htk(path: Path, arrays: Iterable[tuple[str, Floats]]) -> None:
    """An id is escaped as in a URL, so that it names one file inside the folder."""
    with new_folder(path) as draft:
        for name, array in arrays:
            escaped = re.sub(r"^\.", "%2E", quote(name, safe=""))
            with (draft / f"{escaped}.htk").open("xb") as file:
                file.write(htk.to_bytes(array))
