"""Every command on a small, a usual and a large input: `python -m benchmarks.commands CORPUS [WORD ...]`.

The corpus is one speaker, a tenth of the speakers, and all. The score files have 1,000, 5 million and 50
million trials. The recording lasts 10 s, 10 minutes and 10 hours. Needs 10 GB of disk.
"""

import argparse
import io
import shlex
import shutil
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import workloads
from benchmarks.harness import VOXATOM, footprint
from voxatom import Gallery, read_corpus
from voxatom.cli import app

SIZES = {"small": (10**6, 1000, 10), "usual": (10, 5_000_000, 600), "large": (1, 50_000_000, 36_000)}
"""One speaker in how many, the trials, and the recording's seconds."""

COMMANDS = """
compare long.wav short.wav
check corpus.tsv --trials trials.tsv --jobs 1
features corpus.tsv --out out/features.ark --jobs 1
embed corpus.tsv --out out/vectors.parquet --jobs 1
score corpus.tsv --trials trials.tsv --out out/scores.tsv --jobs 1
augment corpus.tsv --out out/copy --set room=simulated --set noise=hvac --set snr=10 --jobs 1
enroll --corpus corpus.tsv --gallery out/voices.db --force --jobs 1
verify {speaker} short.wav --gallery voices.db
identify short.wav --gallery voices.db
speakers list --gallery voices.db
speakers export out/voices.db --gallery voices.db
speakers import voices.db --gallery out/voices.db --force
eval a.tsv --key key.tsv
eval a.tsv b.tsv --key key.tsv --report out/report.html
calibrate a.tsv --key key.tsv --out out/llrs.tsv
fuse a.tsv b.tsv --key key.tsv --out out/llrs.tsv
info
systems
cache
""".strip().splitlines()


def in_python(arguments: list[str]) -> float:
    """The seconds of a command's library calls, in a process that has made them before."""
    for _ in range(2):
        clear_output()
        start = time.perf_counter()
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            app(arguments, standalone_mode=False)
    return time.perf_counter() - start


def in_shell(arguments: list[str]) -> tuple[float, int]:
    clear_output()
    return footprint(*VOXATOM, *arguments)


def clear_output() -> None:
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=read_corpus)
    parser.add_argument("words", nargs="*", default=[""], help="run only the commands that hold one of these")
    options = parser.parse_args()
    speaker = min(utterance.speaker for utterance in options.corpus)
    lines = [line for line in COMMANDS if any(word in line for word in options.words)]
    needed = " ".join(lines)
    with TemporaryDirectory() as root:
        for size, (every, trials, seconds) in SIZES.items():
            (folder := Path(root, size)).mkdir()
            workloads.write_corpus(folder, options.corpus, every)
            workloads.write_recording(folder / "short.wav", options.corpus, 10)
            if "long.wav" in needed:
                workloads.write_recording(folder / "long.wav", options.corpus, seconds)
            if "key.tsv" in needed:
                workloads.write_score_files(folder, trials)
            if "--gallery" in needed:
                Gallery(folder / "voices.db").enroll_corpus(folder / "corpus.tsv", force=True)
        print("| Command | Small, in Python | Small | Usual | Large |\n|---|---|---|---|---|")
        for line in lines:
            arguments, cells = shlex.split(line.format(speaker=shlex.quote(speaker))), []
            for size in SIZES:
                with chdir(Path(root, size)):
                    cells += [f"{in_python(arguments):.2f} s"] if size == "small" else []
                    cells.append("{:.1f} s, {} MB".format(*in_shell(arguments)))
            print(f"| `{line}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
