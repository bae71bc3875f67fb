"""Recognising the layouts of trial lists and score files, by their headings or else by what columns hold."""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

from voxatom.data.cells import composed
from voxatom.data.tables import Form, Table
from voxatom.errors import VoxatomError

Layout: TypeAlias = Literal["tsv", "csv", "kaldi", "voxceleb", "sre08", "sre12", "sre16", "bosaris"]

_TARGET_WORDS = "target tgt tar true yes same genuine client"
_NONTARGET_WORDS = "nontarget nontgt nontar non false no different impostor imposter imp"
_WORDS = dict.fromkeys(_TARGET_WORDS.split(), True) | dict.fromkeys(_NONTARGET_WORDS.split(), False)
_SIGNS = {"1": True, "+1": True, "1.0": True, "0": False, "-1": False, "0.0": False, "-1.0": False}
_NUMBER = re.compile(r"[-+\u2212]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf(inity)?|nan)")
SIDES = {"a": "a", "b": "b", "0": "a", "1": "b"}

_SPELLINGS = {
    "model": "model modelid enroll enrol enrollid enrolid enrollment enrolment path1 utt1 file1 speaker",
    "test": "test testid segmentid segment testsegment testutterance path2 utt2 file2 utterance",
    "side": "side channel",
    "label": "label targettype trialstatus target istarget key truth",
    "score": "score llr scores",
    "weight": "weight",
    "test_speaker": "testspeaker",
}


def is_target(label: str) -> bool | None:
    """None if the label means neither target nor nontarget."""
    return _SIGNS.get(label, _word(label))


def sided(segment: str, side: str) -> str:
    """The id of one side of a call, spelt the same whichever of NIST's layouts it came in."""
    return f"{segment.removesuffix('.sph')}:{SIDES[side.lower()]}"


def standard_id(name: str) -> str:
    """Spell "segment.sph:A" as `sided` does. Any other id keeps its letters."""
    name = composed(name)
    return sided(name[:-2], name[-1]) if name.endswith((".sph:A", ".sph:B", ".sph:a", ".sph:b")) else name


def layout_of(table: Table) -> Layout:
    columns, headings = table.columns, [heading.lower() for heading in table.header]
    if "modelid" in headings and {"segmentid", "segment"} & set(headings):  # the second in 2016
        return "sre16"
    if "model_id" in headings and "side" in columns:
        return "sre12"
    if headings:
        return "csv" if table.delimiter in ",;" else "tsv"
    if columns[0] != "model":
        return "voxceleb"
    return "sre08" if columns[1] == "gender" else "sre12" if "side" in columns else "kaldi"


def _word(label: str) -> bool | None:
    return _WORDS.get(re.sub(r"[-_ ]", "", label.lower()))


class _Sample:
    """Columns are judged by most of their cells, so that a bad cell is later reported at its own line."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.width = min(sorted(map(len, rows))[len(rows) // 2], 16)

    def holds(self, column: int, test: Callable[[str], object]) -> bool:
        passed = sum(bool(test(row[column].lower())) for row in self.rows if column < len(row))
        return column < self.width and 2 * passed > len(self.rows)

    def words(self, column: int) -> bool:
        return self.holds(column, lambda cell: _word(cell) is not None)

    def signs(self, column: int) -> bool:
        return self.holds(column, _SIGNS.__contains__)

    def numbers(self, column: int) -> bool:
        return self.holds(column, _NUMBER.fullmatch)

    def fractions(self, column: int) -> bool:
        return self.numbers(column) and not self.holds(column, lambda cell: cell.lstrip("-").isdecimal())


def _leading_columns(sample: _Sample, scored: bool) -> list[str]:
    """The columns up to the test's id."""
    later = range(2, sample.width)
    if sample.holds(1, ("m", "f").__contains__) and sample.holds(2, lambda cell: ":" in cell):
        return ["model", "gender", "test"]
    sides = sample.holds(2, ("a", "b").__contains__) and sample.holds(1, lambda cell: len(cell) > 1)
    if sides and sample.width > 2 + scored:
        return ["model", "test", "side"]
    if scored and sample.fractions(0) and sample.fractions(2):
        raise VoxatomError("the first column or the third may be the score. Add a header: model test score.")
    if not scored and sample.signs(0) and sample.signs(2):
        raise VoxatomError("the first column or the third may be the label. Add a header: model test label.")
    if scored and sample.fractions(2):
        return ["model", "test"]
    if scored and (sample.fractions(0) or (sample.numbers(0) and not any(map(sample.numbers, later)))):
        return ["score", "model", "test"]
    if (
        (sample.signs(0) or sample.words(0))
        and sample.width > 2 + scored
        and not any(map(sample.words, later))
    ):
        return ["label", "model", "test"]
    return ["model", "test"]


def _guess(rows: list[list[str]], *, scored: bool) -> list[str]:
    sample = _Sample(rows)
    names = _leading_columns(sample, scored)
    following = len(names)
    for column in range(following, sample.width):
        is_label = sample.words(column) or (not scored and column == following and sample.signs(column))
        if is_label and "label" not in names:
            names.append("label")
        else:
            names.append("score" if "score" not in names and sample.numbers(column) else "")
    if scored and "score" not in names:
        raise VoxatomError("no column holds scores. Each line needs a model, a test and a number.")
    last = sample.width - 1
    if (
        scored
        and names[-2:] == ["score", ""]
        and not sample.fractions(last - 1)
        and sample.holds(last, str.isdecimal)
    ):
        raise VoxatomError("the scores seem to be split at a decimal comma. Use points, or add a header.")
    return names


TRIAL_LIST = Form("trial list", _SPELLINGS, ("model", "test"), partial(_guess, scored=False))
SCORE_FILE = Form("score file", _SPELLINGS, ("model", "test", "score"), partial(_guess, scored=True))
