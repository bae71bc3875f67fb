"""Training and extraction on one core and on two: `python -m benchmarks.cores TRAIN DEV`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import VOXATOM, footprint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    options = parser.parse_args()
    print("| Command | One core | Two | Gain |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        model, vectors = Path(folder, "model"), Path(folder, "vectors.ark")
        for system in ("jld-sr", "ivector-plda"):
            training = options.train, "--dev", options.dev, "--system", system, "--no-cache", "--out", model
            embedding = options.train, "--model", model, "--out", vectors
            for command, arguments in {"train": training, "embed": embedding}.items():
                one, two = (footprint(*VOXATOM, command, *arguments, "--jobs", jobs)[0] for jobs in (1, 2))
                print(
                    f"| `{command}`, `{system}` | {one:.1f} s | {two:.1f} s | {one / two:.2f} |", flush=True
                )


if __name__ == "__main__":
    main()
