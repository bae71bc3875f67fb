"""PLDA beside Kaldi, on simulated vectors of 400 dimensions: the cost does not depend on the data."""

import logging
import runpy
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import voxatom
from benchmarks import kaldi_files as kaldi
from benchmarks.harness import (
    VOXATOM,
    MissingPeerError,
    Timing,
    check_close,
    footprint,
    peer_program,
    row,
    seconds,
)
from voxatom.arrays import members
from voxatom.scoring.plda import Plda, train_plda

DIMENSIONS, MODELS, TESTS, TRIALS = 400, 1_931, 69_000, 1_380_000


def simulate(speakers: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    voices = rng.normal(size=(speakers.max() + 1, DIMENSIONS)) * np.geomspace(3, 0.3, DIMENSIONS)
    mixing = np.eye(DIMENSIONS) + rng.normal(size=(DIMENSIONS, DIMENSIONS)) / 50
    return ((voices[speakers] + rng.normal(size=(len(speakers), DIMENSIONS))) @ mixing).astype(np.float32)


@row("PLDA training, 20,000 x 400", peer="Kaldi", goal=5)
def training() -> Timing:
    speakers = (np.linspace(0, 1, 20_000, endpoint=False) ** 1.5 * 2000).astype(int)  # 6 to 126 each
    vectors = simulate(speakers)
    with TemporaryDirectory() as name:
        archive = kaldi.write_archive(Path(name, "vectors"), "u", map(kaldi.array, vectors))
        lines = (f"s{i} {' '.join(f'u{row}' for row in rows)}\n" for i, rows in enumerate(members(speakers)))
        Path(name, "spk2utt").write_text("".join(lines))
        arguments = f"ark:{name}/spk2utt", archive, f"{name}/plda"
        peer = seconds(lambda: kaldi.run("ivector-compute-plda", *arguments), repeats=2)
        model = Path(name, "plda").read_bytes()
    theirs, _ = kaldi.read_array(model, model.rindex(b"DV "))
    ours = train_plda(vectors, speakers)[0].speaker_variances
    check_close(ours[:200], theirs[:200], 0.01)  # both are still converging on the weakest
    return Timing(seconds(lambda: train_plda(vectors, speakers)), peer)


def write_trials(folder: Path) -> Plda:
    """A model, an archive of vectors, and a list in which each test meets 20 models."""
    rng, speakers = np.random.default_rng(1), np.arange(4000) // 4
    kaldi.write_archive(folder / "train.ark", "u", map(kaldi.array, simulate(speakers)))
    (folder / "utt2spk").write_text("".join(f"u{row} s{speaker}\n" for row, speaker in enumerate(speakers)))
    (folder / "plda.toml").write_text("[audio]\n[speech]\n[mfcc]\n[ubm]\n[ivector]\n[plda]\nbits = 32\n")
    logging.getLogger("voxatom").setLevel(logging.ERROR)  # that this model is not calibrated
    model = voxatom.train(
        folder / "train.ark", folder / "plda.toml", out=folder / "model", cache=False, jobs=1
    )
    (folder / "utt2spk").unlink()
    vectors = simulate(np.arange(MODELS + TESTS) % MODELS)
    np.save(folder / "vectors.npy", vectors)
    kaldi.write_archive(folder / "vectors.ark", "u", map(kaldi.array, vectors))
    tests = np.arange(TRIALS) % TESTS
    models = (rng.integers(MODELS, size=TESTS)[tests] + np.arange(TRIALS) // TESTS) % MODELS
    pairs = pl.DataFrame({"model": models, "test": MODELS + tests}).sort("model", "test")
    named = pairs.select(pl.all().cast(str).str.replace("^", "u"))
    named.write_csv(folder / "trials", separator=" ", include_header=False)
    return model.output.model.plda


def score_trials(folder: Path) -> np.ndarray:
    return voxatom.score(
        folder / "vectors.ark", folder / "trials", model=folder / "model", out=folder / "ours", jobs=1
    )


def trials_beside(peer: Callable[[Path, Plda], None]) -> Timing:
    """The peer leaves its scores in the file "theirs"."""
    with TemporaryDirectory() as name:
        plda = write_trials(folder := Path(name))
        theirs = seconds(lambda: peer(folder, plda), repeats=2)
        expected = pl.read_csv(folder / "theirs", separator=" ", has_header=False)[:, 2].to_numpy()
        check_close(score_trials(folder), expected, 1e-4)
        arguments = folder / "vectors.ark", "--trials", folder / "trials", "--model", folder / "model"
        _, held = footprint(*VOXATOM, "score", *arguments, "--out", folder / "ours")
        return Timing(seconds(lambda: score_trials(folder), repeats=2), theirs, note=f"in {held} MB")


@row("PLDA, 1.38M trials from files to a file", peer="Kaldi", goal=4)
def trials_beside_kaldi() -> Timing:
    def score(folder: Path, plda: Plda) -> None:
        parts = plda.transform.mean, plda.transform.matrix, plda.speaker_variances
        arrays = b"".join(kaldi.array(part.astype(float)) for part in parts)
        (folder / "plda").write_bytes(kaldi.BINARY + b"<Plda> " + arrays + b"</Plda> ")
        enrolled = map(kaldi.array, np.load(folder / "vectors.npy", mmap_mode="r")[:MODELS])
        archives = kaldi.write_archive(folder / "enrolled.ark", "u", enrolled), f"ark:{folder}/vectors.ark"
        options = "--normalize-length=false", folder / "plda", *archives
        kaldi.run("ivector-plda-scoring", *options, folder / "trials", folder / "theirs")

    peer_program("ivector-plda-scoring")
    return trials_beside(score)


@row("PLDA, 1.38M trials from files to a file", peer="SpeechBrain", goal=4)
def trials_beside_speechbrain() -> Timing:
    """Its scorer reads no files, so it gets the vectors as one array, and polars for the lists."""
    if (package := find_spec("speechbrain")) is None:
        raise MissingPeerError("speechbrain")
    peer = runpy.run_path(Path(package.origin).parent / "processing/PLDA_LDA.py")  # which needs no PyTorch

    def score(folder: Path, plda: Plda) -> None:
        vectors = np.load(folder / "vectors.npy")
        trials = pl.read_csv(folder / "trials", separator=" ", has_header=False)
        models, tests = trials.select(pl.all().str.slice(1).cast(int)).to_numpy().T
        sides = []
        for part in np.split(vectors, [MODELS]):
            names, nothing = np.arange(len(part)).astype(str).astype(object), np.full(len(part), None)
            sides.append(peer["StatObject_SB"](names, names, nothing, nothing, np.ones((len(part), 1)), part))
        mixing = np.linalg.inv(plda.transform.matrix)
        model = plda.transform.mean, mixing * np.sqrt(plda.speaker_variances), mixing @ mixing.T
        table = peer["fast_PLDA_scoring"](*sides, peer["Ndx"](), *model, check_missing=False).scoremat
        scored = trials.with_columns(score=table[models, tests - MODELS])
        scored.write_csv(folder / "theirs", separator=" ", include_header=False)

    return trials_beside(score)
