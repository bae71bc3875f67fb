"""Values and models on disk, under the digest of what made them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from voxatom.errors import VoxatomError
from voxatom.files import scratch, sweep
from voxatom.systems.values import Batch, pack, unpack

_ENTRY = re.compile(r"[0-9a-f]{32}\.(values|model|task|download)")


def default_folder() -> Path:
    """$VOXATOM_CACHE, or else `voxatom` in the user's cache folder."""
    if chosen := os.environ.get("VOXATOM_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "voxatom"


def size_limit() -> int:
    """Bytes kept between runs: $VOXATOM_CACHE_GB gigabytes, or 20."""
    text = os.environ.get("VOXATOM_CACHE_GB", "20")
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise VoxatomError(f'VOXATOM_CACHE_GB is "{text}": set it to a number, such as 20.') from None


@dataclass(frozen=True)
class Cache:
    """A folder that only its owner can read, since what it holds describes people's voices."""

    folder: Path

    @classmethod
    def open(cls, folder: Path) -> "Cache":
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise VoxatomError(f"No cache in {folder}: {error.strerror}. Set VOXATOM_CACHE.") from None
        return cls(folder.resolve())

    def path(self, key: str, suffix: str) -> Path:
        return self.folder / f"{key}.{suffix}"

    def write(self, key: str, suffix: str, content: bytes) -> None:
        with self._writing(key, suffix) as file:
            file.write(content)

    def find(self, key: str, suffix: str) -> Path | None:
        """An entry's path, marked as just used, if it is there."""
        path = self.path(key, suffix)
        try:
            os.utime(path)
        except FileNotFoundError:
            return None
        return path

    def save(self, key: str, batch: Batch[Any]) -> None:
        arrays = pack(batch)
        with self._writing(key, "values") as file:  # one array after another: a zip would cost a checksum
            for array in (np.array(list(arrays)), *arrays.values()):
                np.save(file, array)

    def load(self, key: str) -> Batch[Any] | None:
        """None if the entry is missing or cut short, so that it is made again."""
        if path := self.find(key, "values"):
            with suppress(FileNotFoundError, EOFError, ValueError), path.open("rb") as file:
                return unpack({name: np.load(file) for name in np.load(file).tolist()})
        return None

    def size(self) -> int:
        return sum(status.st_size for _, status in self._entries())

    def trim(self, limit: int) -> None:
        """Remove the entries used longest ago until at most `limit` bytes are left."""
        sweep(self.folder)
        kept = 0
        for path, status in sorted(self._entries(), key=lambda entry: -entry[1].st_mtime):
            kept += status.st_size
            if kept > limit or not limit:
                path.unlink(missing_ok=True)

    @contextmanager
    def _writing(self, key: str, suffix: str) -> Iterator[BinaryIO]:
        with scratch(self.folder, sweeping=False) as folder:  # `trim` sweeps, once for the whole run
            (draft := folder / "entry").touch(0o600)
            with draft.open("wb") as file:
                yield file
            draft.replace(self.path(key, suffix))

    def _entries(self) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self.folder.glob("*"):
            if _ENTRY.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    yield path, path.stat()
