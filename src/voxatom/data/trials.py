"""Trial lists, keys and enrolment lists."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from voxatom.arrays import Floats, Indices, Mask
from voxatom.data import bosaris
from voxatom.data.cells import check_spelling, composed
from voxatom.data.columns import Column, Columns, read_columns
from voxatom.data.layouts import SIDES, TRIAL_LIST, Layout, is_target, layout_of, sided, standard_id
from voxatom.data.tables import Form, Table, open_table
from voxatom.data.text import quoted
from voxatom.errors import VoxatomError
from voxatom.files import PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """Pairs of a model and a test, in the order of their list.

    Attributes:
        model_ids: Each model once. Trial i is `model_ids[models[i]]` against `test_ids[tests[i]]`.
        test_ids: Each test once. One side of a call is "segment:a" or "segment:b".
        targets: Whether the two are the same speaker, if the list is a key.
        weights: From the column `weight`.
        columns: Every other column of the list, by name.
        lines: Each trial's line in the file `name`.
    """

    model_ids: tuple[str, ...]
    test_ids: tuple[str, ...]
    models: Indices
    tests: Indices
    targets: Mask | None = None
    weights: Floats | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    layout: Layout = "tsv"
    name: str = "the trials"
    lines: Indices | None = None

    @staticmethod
    def from_pairs(pairs: Iterable[Sequence[str]], targets: Iterable[bool] | None = None) -> "Trials":
        """Trials from (model, test) pairs, and optionally whether each is a target."""
        listed = list(pairs)
        if not listed or any(isinstance(pair, str) or len(pair) != 2 for pair in listed):
            raise VoxatomError("Trials are one or more pairs of ids: (model, test).")
        models, tests = (Column.of(str(pair[side]) for pair in listed) for side in (0, 1))
        labels = None if targets is None else np.array(list(targets))
        if labels is not None and (labels.shape != (len(listed),) or not np.isin(labels, (0, 1)).all()):
            raise VoxatomError(f"{len(listed)} trials need as many labels, each True or False.")
        return Trials(
            models.names, tests.names, models.codes, tests.codes, None if labels is None else labels == 1
        )

    def __len__(self) -> int:
        return len(self.models)

    def __repr__(self) -> str:
        return f"<{len(self):,} trials of {len(self.model_ids):,} models, from {self.name}>"

    def pair(self, trial: int) -> tuple[str, str]:
        return self.model_ids[self.models[trial]], self.test_ids[self.tests[trial]]

    def renumbered(self, models: Indices, tests: Indices) -> "Trials":
        """The same trials, with their ids taken in these orders."""
        return replace(
            self,
            model_ids=tuple(np.array(self.model_ids, object)[models]),
            test_ids=tuple(np.array(self.test_ids, object)[tests]),
            models=np.argsort(models).astype(np.int32)[self.models],
            tests=np.argsort(tests).astype(np.int32)[self.tests],
        )

    def place(self, trial: int) -> str:
        """Where a trial stands, to begin a message."""
        return f"{self.name}, " + (
            f"trial {trial + 1}" if self.lines is None else f"line {self.lines[trial]}"
        )

    def model_place(self, model: int) -> str:
        """The place of the first trial of `model_ids[model]`."""
        return self.place(int(np.argmax(self.models == model)))

    def test_place(self, test: int) -> str:
        """The place of the first trial of `test_ids[test]`."""
        return self.place(int(np.argmax(self.tests == test)))

    def known(self) -> Mask | None:
        """Whether each trial's test voice is enrolled, from SRE 2012's column `test_speaker`."""
        if (column := self.columns.get("test_speaker")) is None:
            return None
        for code, name in enumerate(column.names):
            if name.lower() not in ("known", "unknown"):
                place = self.place(column.first_row(code))
                raise VoxatomError(f'{place}: test_speaker is {quoted(name)}. Write "known" or "unknown".')
        return np.array([name.lower() == "known" for name in column.names])[column.codes]


def read_trials(path: PathLike) -> Trials:
    """Read a trial list or a key in any layout of docs/formats.md."""
    if bosaris.is_hdf5(path):
        models, tests, targets = bosaris.read_key(path)
        return Trials(
            models.names, tests.names, models.codes, tests.codes, targets, layout="bosaris", name=str(path)
        )
    with open_table(path, TRIAL_LIST) as table:
        return trials_of(table, read_columns(table, numbers=["weight"], skipped=["score"]))


def trials_of(table: Table, content: Columns) -> Trials:
    """The trials that a trial list or a score file names."""
    texts, lines = dict(content.texts), content.lines
    if not len(lines):
        raise VoxatomError(f"{table.path}: the {table.form.what} has a header and no rows.")
    models, tests = texts.pop("model").renamed(standard_id), texts.pop("test").renamed(composed)
    if "side" in texts and all(side.lower() in SIDES for side in texts["side"].names):
        texts["segment"] = tests
        tests = _sided_tests(tests, texts["side"])
    elif (standard := tests.renamed(standard_id)).names != tests.names or layout_of(table) == "sre08":
        texts["segment"] = tests
        tests = standard
    elif "side" in texts and not table.header:
        side = next(code for code, name in enumerate(texts["side"].names) if name.lower() not in SIDES)
        raise VoxatomError(f"{table.place(lines[texts['side'].first_row(side)])}: the side must be A or B.")
    elif "side" in texts:  # Not the side of a call, but a label such as "telephone".
        texts[table.header[table.columns.index("side")]] = texts.pop("side")
    targets = _targets(texts.pop("label"), table, lines) if "label" in texts else None
    weights = content.numbers.get("weight")
    if weights is not None and (bad := ~((weights >= 0) & np.isfinite(weights))).any():
        raise VoxatomError(f"{table.place(lines[bad.argmax()])}: the weight must be a number, 0 or more.")
    ids = (models.names, tests.names, models.codes, tests.codes)
    return Trials(*ids, targets, weights, texts, layout_of(table), str(table.path), lines)


def _sided_tests(segments: Column, sides: Column) -> Column:
    count = len(sides.names)
    both = segments.codes * np.int32(count) + sides.codes
    used = np.zeros(len(segments.names) * count, bool)
    used[both] = True
    names = [sided(segments.names[code // count], sides.names[code % count]) for code in np.flatnonzero(used)]
    merged = Column.of(names)
    return Column(merged.names, merged.codes[np.cumsum(used) - 1][both])


def _targets(labels: Column, table: Table, lines: Indices) -> Mask | None:
    if labels.names == ("",):
        return None
    meanings = [is_target(name) for name in labels.names]
    if None in meanings:
        code = meanings.index(None)
        raise VoxatomError(
            f"{table.place(lines[labels.first_row(code)])}: the label is {quoted(labels.names[code])}. "
            'Write "target" or "nontarget".'
        )
    if {"-1", "0"} <= set(labels.names):
        raise VoxatomError(f'{table.path}: the labels include both 0 and -1. Write "target" or "nontarget".')
    return np.array(meanings, bool)[labels.codes]


def _guess_enrolments(rows: list[list[str]]) -> list[str]:
    if all(len(row) == 3 and row[2].lower() in ("a", "b") and row[1].lower() not in SIDES for row in rows):
        return ["model", "utterance", "side"]
    return ["model", "utterance"]


_SRE08_MODEL = re.compile(r"(?i)(\S+)\s[mf]\s(\S+:[ab])")
_ENROLMENT_LIST = Form(
    "enrolment list",
    {
        "model": "model modelid speaker speakerid",
        "utterance": "utterance utteranceid utt uttid utterances segmentid segment path file",
        "side": "side channel",
    },
    ("model", "utterance"),
    _guess_enrolments,
)


def read_enrolments(path: PathLike) -> dict[str, list[str]]:
    """The utterances of each model. One that is listed twice counts once.

    A row holds a model and an utterance or, with no header, any number of them, as Kaldi's spk2utt does.
    """
    enrolments: dict[str, dict[str, None]] = {}
    first_lines: dict[str, int] = {}
    with open_table(path, _ENROLMENT_LIST) as table:
        for line, cells in table.rows():
            row = dict(zip(table.columns, cells, strict=False))
            if row.get("side", "").lower() in SIDES:
                names = [sided(row["utterance"], row["side"])]
            elif not table.header and (index := _SRE08_MODEL.fullmatch(table.delimiter.join(cells))):
                row["model"], names = index[1], index[2].split(",")
            else:
                names = [row["utterance"]] if table.header else cells[1:]
            model = standard_id(row["model"])
            first_lines.setdefault(model, line)
            enrolments.setdefault(model, {}).update(dict.fromkeys(map(standard_id, filter(None, names))))
    check_spelling(((line, model) for model, line in first_lines.items()), "model", table.place)
    if not enrolments:
        raise VoxatomError(f"{path}: the enrolment list has a header and no rows.")
    return {model: list(names) for model, names in enrolments.items()}
