"""The one rule for every output: it appears whole or not at all, and destroys nothing else.

Call `check_output` with the inputs before long work, and write inside `replacing` or `new_folder`.
"""

import errno
import os
import platform
import re
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from voxatom.errors import VoxatomError

PathLike: TypeAlias = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class FileKind:
    """A kind of output, which may replace only a file of the same kind.

    Attributes:
        name: What messages call it, such as "a score file".
        signature: A pattern that the first 4 KiB of such a file match, or a function that judges the file.
        private: It describes people's voices, so a new file is for its owner alone.
    """

    name: str
    signature: bytes | Callable[[Path], bool]
    private: bool = False

    def recognises(self, path: Path) -> bool:
        try:
            if callable(self.signature):
                return self.signature(path)
            with path.open("rb") as file:
                return bool(re.match(self.signature, file.read(4096), re.DOTALL))
        except (VoxatomError, OSError):
            return False


def check_output(path: PathLike, kind: FileKind, inputs: Iterable[object] = ()) -> None:
    """Refuse an output that cannot be written, is one of the inputs or is an existing file of another kind.

    Inputs that are not paths are passed over. An empty file, as `mktemp` makes, is of every kind.
    """
    path = Path(path)
    check_writable(path)
    if not path.exists():
        return
    files = (one for one in inputs if isinstance(one, str | os.PathLike) and os.path.exists(one))  # noqa: PTH110
    if any(map(path.samefile, files)):
        raise VoxatomError(f"{path} is one of the inputs, and would be lost. Choose another name to write.")
    if path.stat().st_size and not kind.recognises(path):
        raise VoxatomError(
            f"{path} exists and is not {kind.name} as voxatom writes one, so it would be lost. "
            "Choose another name to write, or remove it first."
        )


def check_writable(path: PathLike) -> None:
    """Refuse a place where no file can be written."""
    path = Path(path)
    if path.is_dir():
        raise VoxatomError(f"{path} is a folder: give the name of a file to write.")
    if path.exists() and not path.is_file():
        raise VoxatomError(f"{path} is a device or a pipe: give the name of a file to write.")
    if path.exists() and not os.access(path, os.W_OK):
        raise VoxatomError(f"{path} is read-only. Choose another name to write, or remove it first.")
    _check_parent(path)


def check_new_folder(path: PathLike) -> None:
    """Refuse an output folder unless it is new or empty."""
    path = Path(path)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise VoxatomError(f"{path} exists already, and is never overwritten: name a new or empty folder.")
    _check_parent(path)


@contextmanager
def replacing(path: PathLike, kind: FileKind) -> Iterator[Path]:
    """Give a path to write, in a folder of its own, which becomes `path` only if the block succeeds."""
    check_output(path, kind)
    target = Path(path).resolve()
    with scratch(target.parent, for_output=path) as folder:
        try:
            yield (draft := folder / target.name)
        except VoxatomError as error:  # The draft's name means nothing to the user.
            error.args = (str(error).replace(str(draft), str(path)),)
            raise
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave neither the old content nor the new
        if target.exists():
            _inherit_access(draft, target.stat())
        elif kind.private:
            draft.chmod(0o600)
        draft.replace(target)


@contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """Give a folder to fill, which becomes `path` only if the block succeeds. It is for its owner alone."""
    check_new_folder(path)
    target = Path(path).resolve()
    with scratch(target.parent, for_output=path) as draft:
        yield draft
        check_new_folder(path)
        parts = sorted(draft.iterdir())
        for part in parts:
            part.chmod(0o700 if part.is_dir() else 0o600)
        if target.exists():  # It may be someone's working directory, so it is filled, not replaced.
            for part in parts:
                part.rename(target / part.name)
        else:
            draft.rename(target)


@contextmanager
def scratch(
    parent: Path | None = None, *, for_output: PathLike | None = None, sweeping: bool = True
) -> Iterator[Path]:
    """A private folder for unfinished work, in `parent` or the system's temporary folder.

    It is removed when the block ends. It stays locked until then, so that `sweep` can tell a killed
    process's folder from one that is in use.

    Args:
        for_output: The name to report if the disk fills up.
        sweeping: First sweep the parent, which takes a listing of it.
    """
    parent = parent or Path(tempfile.gettempdir())
    if sweeping:
        sweep(parent)
    with tempfile.TemporaryDirectory(prefix=_prefix(), dir=parent) as holder, ExitStack() as stack:
        with suppress(OSError):  # Without locks, the folder is never swept.
            Path(holder, "lock").touch()
            stack.enter_context(_locked(Path(holder, "lock")))
        folder = Path(holder, "work")
        try:
            folder.mkdir(0o700)
            yield folder
        except VoxatomError:
            raise
        except Exception as error:
            if reason := _lack_of_room(error, folder):
                remedy = "Free some space, or choose another disk."
                raise VoxatomError(f"{for_output or parent}: cannot write ({reason}). {remedy}") from None
            raise


def sweep(parent: Path) -> None:
    """Remove the scratch folders that killed processes of this machine left in a folder."""
    for work in parent.glob(f"{_prefix()}*/work"):
        with suppress(OSError):
            if sys.platform == "win32":
                work.with_name("lock").unlink()  # which fails while any process has it open
            else:
                with _locked(work.with_name("lock")):
                    pass
            shutil.rmtree(work.parent)


def _prefix() -> str:
    """Names the machine, since on a shared disk one machine may not see another's locks."""
    return f".voxatom-{zlib.crc32(platform.node().encode()):08x}-"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with path.open("r+b") as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def _check_parent(path: Path) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise VoxatomError(f"{path}: the folder {folder} does not exist. Create it first.")
    if not os.access(folder, os.W_OK):
        raise VoxatomError(f"{path}: no permission to write in {folder}. Choose another folder.")


def _inherit_access(draft: Path, old: os.stat_result) -> None:
    """Take the old file's mode and group. If the group cannot be had, its rights go to no other."""
    mode = stat.S_IMODE(old.st_mode)
    if sys.platform != "win32" and draft.stat().st_gid != old.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG
    draft.chmod(mode)


def _lack_of_room(error: Exception, folder: Path) -> str | None:
    """Polars, HDF5 and libsndfile each hide the system's reason for a failed write, so the disk is asked."""
    if getattr(error, "errno", None) not in _NO_ROOM:
        try:
            files = filter(Path.is_file, folder.rglob("*"))
            with max(files, key=os.path.getsize, default=folder / "probe").open("ab") as file:
                file.write(os.urandom(1 << 20))
        except OSError as refusal:
            error = refusal
    return os.strerror(code) if (code := getattr(error, "errno", 0)) in _NO_ROOM else None
