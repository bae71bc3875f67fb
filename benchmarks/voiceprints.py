"""Galleries of any size: three example voices among synthetic voiceprints."""

import math
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

import voxatom
from voxatom.gallery.recordings import Recording, encode
from voxatom.gallery.register import BLOCK, write_block
from voxatom.gallery.sketches import sketch
from voxatom.systems.values import Batch

EXAMPLES = Path(__file__).parents[1] / "examples"
VOICES = "john", "lj", "cori"
_POOL = 1000


def ten_seconds(clip: str, folder: Path) -> Path:
    """The start of an example, as a 16-bit WAV file."""
    samples, rate = soundfile.read(EXAMPLES / f"{clip}.opus")
    soundfile.write(path := folder / f"{clip}.wav", np.resize(samples, 10 * rate), rate)
    return path


def crowded(path: Path, size: int) -> voxatom.Gallery:
    """The built-in model's gallery of `VOICES` and as many synthetic speakers as make up the size."""
    gallery = voxatom.Gallery(path)
    for name in VOICES:
        gallery.enroll(name, EXAMPLES / f"{name}-1.opus")
    fill(gallery, size)
    return gallery


def fill(gallery: voxatom.Gallery, size: int, with_vectors: float = math.inf) -> None:
    """Add speakers with one recording each, a block at a time.

    Their vectors are drawn from a pool of an example's, with the signs flipped at random. The sketch of such
    a vector is random bits, so each speaker gets random bits of their own.

    Args:
        with_vectors: Later speakers than this have no vectors, to save disk space. Their sketch is the
            opposite of a real voice's, so they are searched like the others but never shortlisted.
    """
    rng, model = np.random.default_rng(len(gallery)), gallery.model
    example = model.extract([EXAMPLES / "lj-1.opus"])
    seconds, distant = float(model.output.rows(example).seconds[0]), (~sketch(example).bits).tobytes()
    pool = [
        encode({leaf: Batch(batch.rows, _scrambled(batch.value, rng)) for leaf, batch in example.items()})
        for _ in range(min(size, _POOL))
    ]
    with gallery._store.writing(model) as tables:
        first = tables.register.next_number()
        for block, numbers in groupby(range(first, first + size - tables.count()), lambda n: n // BLOCK):
            entries = tables.register._read(block)
            for number in numbers:
                whole = number <= with_vectors
                values = pool[number % len(pool)] if whole else b""
                tables._insert(number, Recording(rng.bytes(8).hex(), "", seconds, "", values))
                entries[number] = f"synthetic {number}", rng.bytes(len(distant)) if whole else distant
            write_block(tables.connection, block, entries)


def _scrambled(vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return vectors * (2 * rng.integers(0, 2, vectors.shape, np.int8) - 1)
