"""What a benchmark row is, and how it is timed."""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

SHARED = Path(os.environ.get("VOXATOM_SHARED", Path(__file__).parents[2] / "shared"))
VOXATOM = sys.executable, "-m", "voxatom"

_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Timing:
    """CPU seconds for the same work on one thread, taken after checking that the answers agree."""

    ours: float
    peer: float
    flops: float | None = None
    """Floating-point operations that the work needs, where that is known."""
    note: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    peer: str
    goal: float
    run: Callable[[], Timing]


class MissingPeerError(Exception):
    """The peer, or the speech that the row needs, is not on this machine."""


ROWS: list[Row] = []


def row(name: str, *, peer: str, goal: float) -> Callable[[Callable[[], Timing]], Callable[[], Timing]]:
    """Register a function that times one piece of work beside its peer."""

    def register(run: Callable[[], Timing]) -> Callable[[], Timing]:
        ROWS.append(Row(name, peer, goal, run))
        return run

    return register


def seconds(work: Callable[[], object], *, repeats: int = 3) -> float:
    """The least CPU time of several runs, child processes included."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    def once() -> float:
        start = now()
        work()
        return now() - start

    return min(once() for _ in range(repeats))


def beside(
    ours: Callable[[], object],
    theirs: Callable[[], object],
    *,
    overhead: Callable[[], object] = lambda: None,
    repeats: int = 3,
    flops: float | None = None,
) -> Timing:
    """Time the two by turns, so that both meet the same load. The peer is not charged for its `overhead`."""
    turns = [[seconds(work, repeats=1) for work in (ours, theirs, overhead)] for _ in range(repeats)]
    own, peer, spared = np.min(turns, axis=0).tolist()
    return Timing(own, peer - spared, flops)


def footprint(*command: object) -> tuple[float, int]:
    """A program's seconds by the clock, and the most megabytes that it holds.

    A child starts at its parent's size, so a small process runs it. Status 1 is a decision, and no failure.
    """
    done = subprocess.run([sys.executable, "-c", _WATCH, *map(str, command)], capture_output=True, text=True)
    status, elapsed, peak = done.stdout.split()
    if int(status) not in (0, 1) or "Traceback" in done.stderr:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return float(elapsed), int(peak) * (1 if sys.platform == "darwin" else 1024) // 1_000_000


def check_close(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> None:
    difference = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    assert difference < tolerance, f"the answers differ by {difference:.2g}"


def peer_module(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise MissingPeerError(name) from error


def peer_program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise MissingPeerError(name)
