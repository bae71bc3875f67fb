"""Every preset on a tenth of a corpus and on all of it: `python -m benchmarks.presets CORPUS [WORD ...]`.

The front end and the UBM that presets share are cached beforehand, so training is timed from there on.
"""

import argparse
import os
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import workloads
from benchmarks.commands import in_python, in_shell
from voxatom import presets, read_corpus

TRAIN = "train corpus.tsv --out model.voxatom --jobs 1 --skip-bad --system"
COMPARE = "compare short.wav short.wav --model model.voxatom"
SCORE = "score corpus.tsv --trials trials.tsv --model ../model.voxatom --out out/s.tsv --jobs 1 --skip-bad"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=read_corpus)
    parser.add_argument("words", nargs="*", default=[""], help="run only the presets that hold one of these")
    options = parser.parse_args()
    names = [name for name in presets() if name != "neural" and any(word in name for word in options.words)]
    with TemporaryDirectory() as root, chdir(root):
        os.environ["VOXATOM_CACHE"] = str(Path(root, "cache"))
        (tenth := Path(root, "tenth")).mkdir()
        workloads.write_recording(Path("short.wav"), options.corpus, 10)
        folders = {tenth: 10, Path(root): 1}
        for folder, every in folders.items():
            workloads.write_corpus(folder, options.corpus, every)
            with chdir(folder):
                in_shell([*TRAIN.split(), "supervector-cds"])
        print("| Preset | Train on a tenth | On all | Score a tenth | Compare | In Python |")
        print("|---" * 6 + "|")
        for name in names:
            costs = []
            for folder in folders:
                with chdir(folder):
                    costs.append(in_shell([*TRAIN.split(), name]))
            with chdir(tenth):
                costs.append(in_shell(SCORE.split()))
            cells = ["{:.1f} s, {} MB".format(*cost) for cost in [*costs, in_shell(COMPARE.split())]]
            print(f"| `{name}` |", " | ".join(cells), f"| {in_python(COMPARE.split()):.2f} s |", flush=True)


if __name__ == "__main__":
    main()
