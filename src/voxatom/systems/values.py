"""The typed values that flow between stages, and how rows of them are chosen, joined and pooled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from functools import cache, cached_property
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from voxatom.arrays import Floats, Indices, Mask, Statistics, group_means, group_sums, members
from voxatom.products.quantised import unit_rows
from voxatom.systems.rows import Rows

V = TypeVar("V")


class Kind(StrEnum):
    """What a stage takes or gives."""

    AUDIO = "audio"  # list[Waveform]
    SPEECH = "speech"  # list[Speech]: spectra, and which frames hold speech
    FRAMES = "frames"  # list of arrays, each of shape (t, f)
    STATISTICS = "statistics"  # Statistics
    VECTORS = "vectors"  # one array of shape (n, d); sparse codes are vectors too
    SCORES = "scores"


GROWING = frozenset({Kind.AUDIO, Kind.SPEECH, Kind.FRAMES})
"""Kinds whose size grows with a recording's length. Stages that take them work piece by piece."""


@dataclass(frozen=True)
class Waveform:
    """Mono samples in [-1, 1]."""

    samples: Floats
    rate: int


@dataclass(frozen=True)
class Batch(Generic[V]):
    """One stage's value for some recordings. A stage with several inputs sees a tuple of values."""

    rows: Rows
    value: V

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def lengths(self) -> Floats:
        """Of the vectors, shape (n,)."""
        return np.sqrt(np.vecdot(self.value, self.value))  # type: ignore[call-overload]

    @cached_property
    def directions(self) -> Floats:
        """The vectors at length one, which several scorers need."""
        return unit_rows(self.value)  # type: ignore[arg-type]

    def pooled(self, groups: Indices) -> "Batch[V]":
        """Merge each of the groups 0, 1, 2...: frames are joined, statistics added, vectors averaged."""
        return Batch(self.rows.pooled(groups), _pool(self.value, groups, self.rows.seconds + 1e-9))


ScorerInputs: TypeAlias = Mapping[str, Batch[Any]]
"""All that a system's scorers need of some recordings, under the name of the stage that gave it."""


def take(tree: V, chosen: Indices | Mask) -> V:
    """Choose rows from arrays and lists, and from every member of dataclasses, tuples and dicts of them."""
    if isinstance(tree, np.ndarray):
        return tree[chosen]  # type: ignore[return-value]
    if isinstance(tree, list):
        return [tree[row] for row in np.arange(len(tree))[chosen]]  # type: ignore[return-value]
    return _rebuild(tree, [take(member, chosen) for member in _members(tree)])


def concatenate(trees: Sequence[Any]) -> Any:
    """Join trees of one shape, row after row."""
    first = trees[0]
    if len(trees) == 1:
        return first
    if isinstance(first, np.ndarray):
        return np.concatenate(trees)
    if isinstance(first, list):
        return [row for tree in trees for row in tree]
    return _rebuild(first, [concatenate(alike) for alike in zip(*map(_members, trees), strict=True)])


def size_of(tree: Any) -> int:
    """The bytes in all of a tree's arrays."""
    return tree.nbytes if isinstance(tree, np.ndarray) else sum(map(size_of, _members(tree)))


def pack(batch: Batch[Any]) -> dict[str, NDArray[Any]]:
    """Frames, statistics or vectors, with their rows, as named arrays that can be stored."""
    value, columns = batch.value, batch.rows.columns()
    if isinstance(value, Statistics):
        return columns | {"counts": value.counts, "sums": value.sums}
    if isinstance(value, list):
        return columns | {"frames": np.concatenate(value), "ends": np.cumsum([len(row) for row in value])}
    return columns | {"vectors": value}


def unpack(arrays: Mapping[str, NDArray[Any]]) -> Batch[Any]:
    """The inverse of `pack`. A column that the arrays were stored without is blank."""
    columns = {field.name: arrays[field.name] for field in fields(Rows) if field.name in arrays}
    rows = Rows.from_stored(len(arrays["id"]), **columns)
    if "counts" in arrays:
        return Batch(rows, Statistics(arrays["counts"], arrays["sums"]))
    if "frames" in arrays:
        return Batch(rows, np.split(arrays["frames"], arrays["ends"][:-1]))
    return Batch(rows, arrays["vectors"])


def _pool(value: Any, groups: Indices, weights: Floats) -> Any:
    if isinstance(value, Statistics):
        return Statistics(group_sums(value.counts, groups), group_sums(value.sums, groups))
    if isinstance(value, list):
        return [concatenate([value[row] for row in rows]) for rows in members(groups)]
    return group_means(value, groups, weights)


@cache
def _field_names(cls: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(cls)) if is_dataclass(cls) else ()


def _members(tree: Any) -> list[Any]:
    if names := _field_names(tree.__class__):
        return [getattr(tree, name) for name in names]
    return list(tree.values() if isinstance(tree, dict) else tree)


def _rebuild(tree: Any, parts: list[Any]) -> Any:
    if _field_names(tree.__class__):
        return type(tree)(*parts)
    return dict(zip(tree, parts, strict=True)) if isinstance(tree, dict) else tuple(parts)
