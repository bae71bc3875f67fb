"""What a key says about its trials, in the form that the metrics take."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, number
from voxatom.data.columns import Column
from voxatom.data.scores import Scores, align, read_scores
from voxatom.data.text import quoted
from voxatom.data.trials import Trials, read_trials
from voxatom.errors import VoxatomError
from voxatom.files import PathLike
from voxatom.metrics.costs import COSTS, Cost
from voxatom.metrics.detection import Truth


def as_scores(scores: Scores | PathLike) -> Scores:
    return scores if isinstance(scores, Scores) else read_scores(scores)


def keyed(files: Sequence[Scores | PathLike], key: Trials | PathLike | None) -> tuple[Trials, list[Floats]]:
    """The key, and each file's scores in its order. With no key, the first file's own labels serve."""
    trials = read_trials(key) if isinstance(key, str | os.PathLike) else key
    columns = []
    for file in files:
        scores = as_scores(file)
        trials = scores.trials if trials is None else trials
        columns.append(align(scores, trials))
        if key is None:
            _check_labels(scores.trials, trials)
    if trials is None:
        raise VoxatomError("Give at least one score file.")
    return trials, columns


def by_heading(key: Trials) -> dict[str, Column]:
    """The key's further columns, under their headings in lower case."""
    return {heading.lower(): values for heading, values in key.columns.items()}


def column(key: Trials, name: str) -> Column:
    """A column of the key by its heading, in any case."""
    sides = {"model": Column(key.model_ids, key.models), "test": Column(key.test_ids, key.tests)}
    columns = by_heading(key) | sides
    if name.lower() not in columns:
        have = ", ".join(map(quoted, columns))
        raise VoxatomError(f"{key.name} has no column {quoted(name)}. Choose from: {have}.")
    return columns[name.lower()]


def truth_of(key: Trials, cost: Cost) -> tuple[Truth, Cost]:
    """The key's labels, and the cost with those of its customary partitions that the key has."""
    if key.targets is None:
        raise VoxatomError(
            f'{key.name} does not say which trials are targets. Give a key (`key=`) with "target" or '
            '"nontarget" in a column named label.'
        )
    known = None if cost.known_share is None else key.known()
    if known is None and cost.known_share is not None:
        raise VoxatomError(
            f'{key.name}: this cost weighs enrolled impostors apart. Add a column test_speaker with "known" '
            'or "unknown", or count all alike with a cost that has just the priors 0.01 and 0.001.'
        )
    cost, parts = _parts(key, key.targets, cost)
    if any(cost.partitions == named.partitions for named in COSTS.values()):
        _check_rule(key, key.targets, cost)
        cost = replace(cost, partitions=tuple(name for name in cost.partitions if name in by_heading(key)))
    partitions = None if parts is None else parts + 1
    for name in cost.partitions:
        values = column(key, name)
        codes = values.codes if parts is None else values.codes * (parts == 0)  # the second has none
        partitions = codes if partitions is None else number(partitions * len(values.names) + codes)
        partitions = partitions.astype(np.int64)
    try:
        truth = Truth(key.targets, key.weights, known, partitions, parts)
    except VoxatomError as error:
        raise VoxatomError(f"{key.name}: {error}") from None
    return truth, cost


def _parts(key: Trials, targets: Mask, cost: Cost) -> tuple[Cost, Indices | None]:
    """The cost of those data sources that the key has, and which of them judges each trial (SRE 2018)."""
    if not cost.source:
        return cost, None
    sources = [_holds(key, "data_source", part.source) for part in cost.parts]
    if "data_source" not in by_heading(key):
        sources[0] = ~_holds(key, "source_type", "afv")
    if (others := ~np.any(sources, axis=0)).any():
        names = " or ".join(quoted(part.source) for part in cost.parts)
        raise _no_rule(key, others, f"trials whose data_source is not {names}")
    present = [part for part, rows in zip(cost.parts, sources, strict=True) if rows.any()]
    parts = np.argmax([rows for rows in sources if rows.any()], axis=0)
    parts[sources[0] & _holds(key, "phone_num_match", "y") & ~targets] = -1  # as NIST's scorer does
    return cost if len(present) > 1 else present[0], parts


def _check_rule(key: Trials, targets: Mask, cost: Cost) -> None:
    """Refuse a key on which one of NIST's costs with partitions might differ from NIST's own figure."""
    if not cost.partitions or "partition" in by_heading(key):
        return
    missing = [name for name in cost.partitions if name not in ("partition", *by_heading(key))]
    if missing and key.layout == "sre16":
        priors = " and ".join(f"{prior:g}" for prior in cost.priors)
        raise VoxatomError(
            f"{key.name} lacks the columns by which NIST divides the trials of this cost: "
            f"{', '.join(missing)}. Add them, or pool the trials with a cost of just the priors {priors}."
        )
    if cost.source:
        return
    if (rows := _holds(key, "phone_num_match", "y") & ~targets).any():
        raise _no_rule(key, rows, "non-targets from the same telephone number")
    if "num_enroll_segs" not in cost.partitions and (rows := _holds(key, "num_enroll_segs", "3")).any():
        raise _no_rule(key, rows, "models that are enrolled on three segments")
    if (rows := _holds(key, "data_source", "vast")).any():
        raise _no_rule(key, rows, 'trials whose data_source is "vast"')
    # Only NIST's name for the file tells the tracks apart.
    if "audio-visual" in Path(key.name).name and (rows := _holds(key, "source_type_match", "y")).any():
        raise _no_rule(key, rows, "audio-visual trials whose source_type_match is Y")


def _no_rule(key: Trials, rows: Mask, what: str) -> VoxatomError:
    return VoxatomError(
        f"{key.place(int(rows.argmax()))}: this cost has no rule for {what} ({rows.sum():,} such trials). "
        "Remove them from the key, or choose another cost."
    )


def _holds(key: Trials, name: str, value: str) -> Mask:
    """Which trials have this value, in any case. None do if the key lacks the column."""
    if (values := by_heading(key).get(name)) is None:
        return np.zeros(len(key), bool)
    return np.array([own.lower() == value for own in values.names])[values.codes]


def _check_labels(scored: Trials, key: Trials) -> None:
    """Where a score file's own labels serve as the key, another's must not contradict them."""
    if scored is key or scored.targets is None or key.targets is None:
        return
    differ = align(Scores(scored, scored.targets.astype(np.float32)), key) != key.targets
    if differ.any():
        first = int(differ.argmax())
        raise VoxatomError(
            f"{key.place(first)}: {' against '.join(map(quoted, key.pair(first)))} has the other label in "
            f"{scored.name} ({differ.sum():,} such trials). Correct the labels, or give a key (`key=`)."
        )
