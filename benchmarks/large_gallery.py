"""What each call costs as a gallery grows: `python -m benchmarks.large_gallery [SIZE ...]`.

The voiceprints are simulated, and times are CPU time on one thread. The gallery is made in the temporary
folder, which needs 8 GB for 100,000 speakers, or less with `--with-vectors`.
"""

import argparse
import json
import math
import os
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

import voxatom
from benchmarks.harness import VOXATOM, footprint, seconds
from benchmarks.voiceprints import fill, ten_seconds

COPIED_UP_TO = 10_000
"""Larger galleries are not exported and imported, which takes three times their room."""


def from_the_shell(commands: dict[str, list[object]], repeats: int) -> dict[str, dict[str, float]]:
    """Each command's least time and greatest memory. They run by turns, so that all meet the same load."""
    runs = defaultdict(list)
    for name, arguments in [*commands.items()] * repeats:
        before = sum(os.times()[2:4])
        peak = footprint(*VOXATOM, *arguments)[1]
        runs[name].append((sum(os.times()[2:4]) - before, peak))
    return {
        name: {"seconds": round(min(one)[0], 2), "mb": max(mb for _, mb in one)} for name, one in runs.items()
    }


def measure(path: Path, test: Path, newcomer: Path, again: Path, other: Path) -> dict[str, object]:
    gallery, option = voxatom.Gallery(path), ("--gallery", path)
    figures: dict[str, object] = {"speakers": len(gallery), "file_mb": path.stat().st_size // 1_000_000}
    questions = {
        "compare": ["compare", test, newcomer],
        "verify": ["verify", "john", test, *option],
        "identify": ["identify", test, *option],
    }
    figures |= from_the_shell(questions, repeats=3)
    assert gallery.verify("john", test) and gallery.identify(test).candidates[0].name == "john"
    calls = [
        ("other_voice_ms", lambda: gallery.verify("john", other), 1),
        ("warm_identify_ms", lambda: gallery.identify(test), 5),
        ("warm_verify_ms", lambda: gallery.verify("john", test), 5),
        ("enrol_ms", lambda: gallery.enroll("cori", newcomer), 1),
        ("verify_after_enrol_ms", lambda: gallery.verify("cori", again), 1),
    ]
    figures |= {name: round(1000 * seconds(call, repeats=repeats)) for name, call, repeats in calls}
    removed, start = gallery.speakers("synthetic", limit=1)[0].name, time.perf_counter()
    figures["remove_ms"] = round(1000 * seconds(lambda: gallery.remove(removed), repeats=1))
    figures["remove_by_the_clock_ms"] = round(1000 * (time.perf_counter() - start))
    gallery.remove("cori")
    if len(gallery) <= COPIED_UP_TO:
        with TemporaryDirectory() as name:
            exported, imported = Path(name, "exported.db"), Path(name, "imported.db")
            copies = {
                "export": ["speakers", "export", exported, *option],
                "import": ["speakers", "import", exported, "--force", "--gallery", imported],
            }
            figures |= from_the_shell(copies, repeats=1)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10, 31, 33, 2000, 100_000])
    parser.add_argument("--with-vectors", type=int, default=math.inf, help="how many speakers have vectors")
    options = parser.parse_args()
    threadpool_limits(1)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with TemporaryDirectory() as name:
        first, *clips = (
            ten_seconds(clip, Path(name)) for clip in ("john-1", "john-2", "cori-1", "cori-2", "lj-2")
        )
        gallery = voxatom.Gallery(Path(name, "voices.db"))
        gallery.enroll("john", first)
        for size in sorted(options.sizes):
            fill(gallery, size, options.with_vectors)
            print(json.dumps(measure(gallery.path, *clips)), flush=True)


if __name__ == "__main__":
    main()
