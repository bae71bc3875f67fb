"""Inputs of any size for whole commands: parts of a real corpus, long recordings and simulated scores."""

from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl
import soundfile

from voxatom.audio.decode import read
from voxatom.data.corpus import Corpus
from voxatom.data.scores import write_scores
from voxatom.data.trials import Trials

RATE, TRIALS_OF_A_TEST = 16_000, 20


def write_corpus(folder: Path, corpus: Corpus, every: int) -> None:
    """`corpus.tsv` has one speaker in `every`, and `trials.tsv` has each recording meet 20 others."""
    speakers = set(sorted({utterance.speaker for utterance in corpus})[::every])
    rows = [
        (u.id, str(u.audio.origin), u.speaker, u.session, u.gender) for u in corpus if u.speaker in speakers
    ]
    table = pl.DataFrame(rows, ["utterance", "path", "speaker", "session", "gender"], orient="row")
    table.write_csv(folder / "corpus.tsv", separator="\t")
    ids, rng = table["utterance"], np.random.default_rng(0)
    tests = np.repeat(np.arange(len(ids)), TRIALS_OF_A_TEST)
    models = rng.integers(max(len(ids) // 10, 1), size=len(tests))
    pl.DataFrame({"model": ids[models], "test": ids[tests]}).write_csv(folder / "trials.tsv", separator="\t")


def write_recording(path: Path, corpus: Corpus, seconds: int) -> None:
    """The first speaker's recordings, over and over."""
    first = corpus.utterances[0].speaker
    clips = cycle([read(utterance.audio, RATE) for utterance in corpus if utterance.speaker == first])
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        while left := seconds * RATE - file.frames:
            file.write(next(clips)[:left])


def write_score_files(folder: Path, count: int) -> None:
    """`key.tsv`, and two systems' scores: `a.tsv` in the key's order, and `b.tsv` in another."""
    rng, size = np.random.default_rng(0), int(np.sqrt(count / 5))
    tests, models = np.divmod(np.arange(count, dtype=np.int32), size)
    names = tuple(f"model{n}" for n in range(size)), tuple(f"test{n}" for n in range(tests[-1] + 1))
    targets = models == tests % size
    sides = {
        "model": pl.Series(names[0], dtype=pl.Categorical)[models],
        "test": pl.Series(names[1], dtype=pl.Categorical)[tests],
    }
    pl.DataFrame(sides | {"label": targets.astype(np.int8)}).write_csv(folder / "key.tsv", separator="\t")
    for name, order in {"a.tsv": slice(None), "b.tsv": rng.permutation(count)}.items():
        scores = 3 * rng.standard_normal(count, np.float32) + np.where(targets, 5, -5).astype(np.float32)
        write_scores(folder / name, Trials(*names, models[order], tests[order]), scores[order])
