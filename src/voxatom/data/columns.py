"""Tables of many millions of rows, read a chunk at a time into compact columns."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from voxatom.arrays import Floats, Indices, Labels
from voxatom.data.tables import BLANKS, Table

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Column:
    """Text that repeats: row i holds `names[codes[i]]`. Names are in order of first appearance."""

    names: tuple[str, ...]
    codes: Indices

    @staticmethod
    def of(values: Iterable[str]) -> "Column":
        numbers: dict[str, int] = {}
        codes = np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.int32)
        return Column(tuple(numbers), codes)

    def labels(self) -> Labels:
        """The text of every row."""
        return np.array(self.names, dtype=object)[self.codes]

    def renamed(self, rename: Callable[[str], str]) -> "Column":
        """Names that become equal are merged."""
        if (names := tuple(map(rename, self.names))) == self.names:
            return self
        merged = Column.of(names)
        same = len(merged.names) == len(self.names)
        return Column(merged.names, self.codes if same else merged.codes[self.codes])

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


@dataclass(frozen=True, eq=False)
class Columns:
    """A table's text and numbers by column name (an empty number is NaN), and each row's line."""

    texts: dict[str, Column]
    numbers: dict[str, Floats]
    lines: Indices


def read_columns(table: Table, *, numbers: Collection[str], skipped: Collection[str] = ()) -> Columns:
    """Regular chunks go through polars. Any other goes through `Table.rows`, which has the rules."""
    import polars as pl

    kept = {name: index for index, name in enumerate(table.columns) if name and name not in skipped}
    schema = pl.Schema({name: pl.Float64() if name in numbers else pl.Categorical() for name in kept})
    frames, lines = [pl.DataFrame(schema=schema)], [np.empty(0, np.int32)]
    for first, text in table.chunks():
        frame = _regular(table, text, kept, schema)
        if frame is not None:
            lines.append(np.arange(first, first + len(frame), dtype=np.int32))
        else:
            rows = dict(table.rows((first, text)))
            cells = {name: [row[index] for row in rows.values()] for name, index in kept.items()}
            values = {name: table.numbers(cells[name], list(rows), name) for name in kept if name in numbers}
            frame = pl.DataFrame(cells | values, schema)
            lines.append(np.fromiter(rows, np.int32))
        frames.append(frame)
    whole = pl.concat(frames, rechunk=False)
    del frames
    texts = {name: _column(whole.drop_in_place(name)) for name in kept if name not in numbers}
    return Columns(texts, {series.name: series.to_numpy() for series in whole}, np.concatenate(lines))


def _regular(table: Table, text: str, kept: dict[str, int], schema: "pl.Schema") -> "pl.DataFrame | None":
    """Parse a chunk that has no quotes, remarks, padding, empty cells or stray cells. None for any other."""
    import polars as pl

    mark, width = table.delimiter, len(table.columns)
    if any(odd in text for odd in '"#\0' + BLANKS if odd not in (mark, " ")) or (
        "'" in text and _shielded(text)
    ):
        return None
    text = "\n" + text.rstrip("\n") + "\n"
    if table.header and f"\n{table.header[0]}{mark}" in text:
        return None
    if mark != " " and " " in text and any(pad in text for pad in (" " + mark, mark + " ", " \n", "\n ")):
        return None
    names = [str(index) for index in range(width + 1)]
    types = dict.fromkeys(names, pl.String()) | {str(index): schema[name] for name, index in kept.items()}
    try:
        frame = pl.read_csv(
            (mark.join(names) + text).encode(),
            separator=mark,
            quote_char=None,
            schema=types,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.ComputeError:
        return None
    empty = frame.null_count().row(0)
    needed = range(width) if mark == " " else [table.columns.index(name) for name in table.form.required]
    if any(empty[index] for index in needed) or (table.header and empty[width] < len(frame)):
        return None
    if any(series.is_nan().any() for series in frame if series.dtype == pl.Float64):
        return None
    return pl.DataFrame({name: frame[:, index] for name, index in kept.items()})


def _shielded(text: str) -> bool:
    return any("'" + sign in text for sign in "=+-@")


def _column(series: "pl.Series") -> Column:
    series = series.fill_null("")
    distinct = series.unique(maintain_order=True)
    codes = distinct.to_physical().to_numpy()
    renumbered = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
    renumbered[codes] = np.arange(len(codes))
    return Column(tuple(distinct.to_list()), renumbered[series.to_physical().to_numpy()])
