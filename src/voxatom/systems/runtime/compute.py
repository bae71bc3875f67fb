"""The values of some nodes for one block of recordings: the one path that training and scoring share."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from voxatom.arrays import Labels, members, number
from voxatom.errors import AudioError
from voxatom.systems.graph import ancestry
from voxatom.systems.keys import digest
from voxatom.systems.recordings import Block
from voxatom.systems.rows import Rows
from voxatom.systems.runtime.cache import Cache
from voxatom.systems.runtime.processes import offload
from voxatom.systems.stage import Node, gather
from voxatom.systems.values import GROWING, Batch, concatenate

Known = dict[str, Batch[Any]]

NO_SPEECH = "no speech was found in it."

_FOLD = 16  # pieces that may wait to be pooled
_HELD = 2  # pieces that may wait to learn which nodes are wanted

log = logging.getLogger("voxatom")


@dataclass(frozen=True)
class Begun:
    """A block that has been taken as far as one node, so that its rows can decide what else is wanted.

    Attributes:
        pieces: Each piece's values so far and its row's number. They can be read once.
        rows: The node's rows, or None if the block is too long to hold.
    """

    origin: Node
    pieces: Iterator[tuple[Known, int]]
    rows: Rows | None


def begin(node: Node, block: Block) -> Begun:
    pieces = _through(ancestry([node]), _read(node.origin, block))
    held, rows = list(islice(pieces, _HELD + 1)), None
    if len(held) <= _HELD:
        groups = [group + row for known, group in held for row in range(len(known[node.name]))]
        rows = concatenate([known[node.name].rows for known, _ in held]).pooled(number(np.array(groups)))
    # Pieces leave the list as they are read, to free their memory.
    return Begun(node.origin, chain((held.pop(0) for _ in range(len(held))), pieces), rows)


def compute(
    wanted: Sequence[Node],
    block: Block,
    cache: Cache | None = None,
    *,
    keep: bool = False,
    begun: Begun | None = None,
) -> Known:
    """Work out each wanted node's value, starting from whatever the cache holds.

    Stages that take audio or frames see one piece of one recording at a time, and their results are
    pooled, so memory does not grow with a recording's length. Later stages see the whole block.

    Args:
        keep: Cache the wanted values. The first values of fixed size are always cached.
        begun: Work on this block to go on from.
    """
    known: Known = {}
    missing: dict[Node, None] = {}
    _find(wanted, block, cache, known, missing)

    # Audio, spectra and frames are never held for a whole block unless they are wanted themselves.
    held = [node for node in missing if node in wanted or node.kind not in GROWING]
    early = [node for node in held if not node.inputs or node.stage.takes in GROWING]
    unread = [node for node in early if not node.inputs or any(n.name not in known for n in node.inputs)]
    for origin in dict.fromkeys(node.origin for node in unread):
        nodes = [node for node in unread if node.origin is origin]
        stream = partial(_stream, nodes, block)
        if begun and begun.origin is origin:
            known |= stream(begun.pieces)
        else:
            here = any(node.stage.prefers_threads for node in ancestry(nodes))
            known |= stream() if here else offload(stream)
    for node in held:
        if node.name not in known:
            known[node.name] = node.apply(gather(node.inputs, known))
        if cache and ((keep and node in wanted) or (node in early and node.kind not in GROWING)):
            cache.save(digest(node.key, block.key), known[node.name])
    return {node.name: known[node.name] for node in wanted}


@dataclass
class Screen:
    """Stops a run at recordings that cannot be used, naming them all, unless they are to be skipped."""

    skip: bool
    skipped: set[str] = field(default_factory=set)

    def check(self, problems: Labels) -> None:
        lines = [line for problem in problems.tolist() for line in problem.splitlines()]
        fresh = [line for line in dict.fromkeys(lines) if line not in self.skipped]
        if fresh and not self.skip:
            count = "1 recording" if len(fresh) == 1 else f"{len(fresh)} recordings"
            remedy = "Mend or remove them, or pass `skip_bad=True` to go on without them."
            raise AudioError(
                "\n".join([f"{count} cannot be used:", *(f"  {line}" for line in fresh), remedy])
            )
        for line in fresh:
            log.warning("Skipped %s", line)
        self.skipped.update(fresh)


def _find(
    nodes: Sequence[Node], block: Block, cache: Cache | None, known: Known, missing: dict[Node, None]
) -> None:
    """Load what the cache has, and list the other nodes after their inputs.

    As a closure this would refer to itself, and hold each block's values until the next garbage collection.
    """
    for node in nodes:
        if node.name in known or node in missing:
            continue
        if cache and (batch := cache.load(digest(node.key, block.key))) is not None:
            known[node.name] = batch
        else:
            _find(node.inputs, block, cache, known, missing)
            missing[node] = None


def _stream(wanted: list[Node], block: Block, pieces: Iterator[tuple[Known, int]] | None = None) -> Known:
    """Pass each piece of audio through the nodes, which share an origin, and pool the results into rows."""
    pools = {node.name: _Pool(folds=node.kind not in GROWING) for node in wanted}
    for known, group in _through(ancestry(wanted), pieces or _read(wanted[0].origin, block)):
        for name, pool in pools.items():
            pool.add(known[name], group)
    return {name: pools.pop(name).pooled(block) for name in list(pools)}


def _read(origin: Node, block: Block) -> Iterator[tuple[Known, int]]:
    return (({origin.name: piece}, group) for piece, group in origin.reader.read(block))


def _through(steps: list[Node], pieces: Iterator[tuple[Known, int]]) -> Iterator[tuple[Known, int]]:
    for known, group in pieces:
        for node in steps:
            if node.name not in known:
                known[node.name] = node.apply(gather(node.inputs, known))
        yield known, group


@dataclass
class _Pool:
    """One node's values for the pieces so far, and the row that each piece belongs to.

    Attributes:
        folds: Pool values as they come, so that those of a long recording do not pile up.
    """

    folds: bool
    batches: list[Batch[Any]] = field(default_factory=list)
    batch_groups: list[int] = field(default_factory=list)
    pieces: list[Rows] = field(default_factory=list)
    piece_groups: list[int] = field(default_factory=list)
    unfolded: int = 0

    def add(self, batch: Batch[Any], group: int) -> None:
        groups = range(group, group + len(batch))
        self.unfolded += group in self.batch_groups
        self.batches.append(batch)
        self.batch_groups += groups
        self.pieces.append(batch.rows)
        self.piece_groups += groups
        if self.folds and self.unfolded > max(_FOLD, len(self.batch_groups) // 2):
            self._fold()

    def pooled(self, block: Block) -> Batch[Any]:
        self._fold()
        whole = self.batches[0]
        problems = _problems(
            whole.rows if self.piece_groups == self.batch_groups else concatenate(self.pieces), block
        )
        named = np.full(len(whole), "")
        if (problems != "").any():
            grouped = members(number(np.array(self.piece_groups)))
            named = np.array(["\n".join(dict.fromkeys(filter(None, problems[rows]))) for rows in grouped])
        return Batch(replace(whole.rows, count=np.ones(len(whole), np.int64), problem=named), whole.value)

    def _fold(self) -> None:
        whole, groups = concatenate(self.batches), sorted(set(self.batch_groups))
        if groups != self.batch_groups:
            whole = whole.pooled(number(np.array(self.batch_groups)))
        self.batches, self.batch_groups, self.unfolded = [whole], groups, 0


def _problems(pieces: Rows, block: Block) -> Labels:
    """Each piece's problem, where an utterance without speech in any piece or copy has one too."""
    if (pieces.seconds > 0).all():
        return pieces.problem
    spoken = set(pieces.id[(pieces.seconds > 0) | (pieces.problem != "")].tolist())
    silent = {u.id: f"{u.place}: {NO_SPEECH}" for u in block.utterances if u.id not in spoken}
    return np.array(list(map(silent.get, pieces.id.tolist(), pieces.problem.tolist())))
