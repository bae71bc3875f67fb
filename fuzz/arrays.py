"""Kaldi archives, HTK, npz and Parquet files, and BOSARIS HDF5. The first byte picks the format."""

import struct
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from voxatom.data.archives import htk
from voxatom.data.archives.loading import load
from voxatom.data.archives.writing import write_archive
from voxatom.data.corpus import read_corpus
from voxatom.data.scores import read_scores, write_scores
from voxatom.data.trials import Trials

SUFFIXES = [".ark", ".htk", ".npz", ".parquet", ".h5"]
_numbers = count()


def seeds() -> Iterator[bytes]:
    frames = np.arange(6, dtype=np.float32).reshape(3, 2)
    yield b"\0a [ 1 2 ]\nb [\n 1 2\n 3 4 ]\n"
    yield b"\0a \0BCM " + struct.pack("<ffii", 0, 1, 3, 2) + bytes(22)
    yield b"\0a \0BCM2 " + struct.pack("<ffii", 0, 1, 3, 2) + bytes(12)
    yield b"\1" + htk.to_bytes(frames)
    yield b"\1" + struct.pack(">iihh4f", 5, 1, 4, 0o12006, 1, 1, 0, 0) + bytes(6)
    with tempfile.TemporaryDirectory() as folder:
        for index in (0, 2, 3):
            for array in (frames, frames[0]):
                write_archive(path := Path(folder, "a" + SUFFIXES[index]), [({"utterance": "a"}, array)])
                yield bytes([index]) + path.read_bytes()
        write_scores(path, Trials.from_pairs([("a", "b")]), np.ones(1), layout="bosaris")
        yield b"\4" + path.read_bytes()


def attempt(data: bytes, folder: Path) -> None:
    path = folder / f"{next(_numbers)}{SUFFIXES[int.from_bytes(data[:1]) % len(SUFFIXES)]}"
    path.write_bytes(data[1:])
    try:
        if path.suffix == ".h5":
            read_scores(path)
        else:
            assert all(np.isfinite(load(one.stored)).all() for one in read_corpus(path) if one.stored)
    finally:
        path.unlink()
