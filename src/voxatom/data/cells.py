"""What single cells of a table mean: numbers as any locale writes them, and names."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from voxatom.data.text import quoted
from voxatom.errors import VoxatomError

_QUOTED = re.compile('["\n\r]')
_FORMULA = re.compile(r"'*(=|[-+@].*[(|!])", re.DOTALL)
_NOT_PLAIN = re.compile(r"[^-+.e0-9]")
_WITH_POINT = re.compile(r"[-+]?([1-9]\d{0,2}([, ]\d{3})+|\d*)(\.\d*)?(e[-+]?\d+)?|[-+]?inf(inity)?")
_WITH_COMMA = re.compile(r"[-+]?([1-9]\d{0,2}([. ]\d{3})+|\d*)(,\d*)?(e[-+]?\d+)?|[-+]?inf(inity)?")


def read_numbers(
    cells: Sequence[str], column: str, place: Callable[[int], str], *, comma_if_unsure: bool = False
) -> list[float | None]:
    """A column of numbers, with None for an empty cell. The whole column shows which mark is the decimal one.

    Args:
        place: Where the cell at a position stands.
        comma_if_unsure: Take "1,234" for a decimal if nothing in the column decides it. Otherwise stop.
    """
    if not _NOT_PLAIN.search("".join(cells)):
        with suppress(ValueError):
            return [float(cell) if cell else None for cell in cells]
    plain = [unicodedata.normalize("NFKC", cell).lower().replace("\u2212", "-") for cell in cells]
    commas = [row for row, cell in enumerate(plain) if "," in cell]
    pattern, dropped = _WITH_POINT, str.maketrans("", "", ", ")
    if commas:
        by_point = sum(bool(_WITH_POINT.fullmatch(cell)) for cell in plain)
        by_comma = sum(bool(_WITH_COMMA.fullmatch(cell)) for cell in plain)
        if by_point == by_comma == len(plain) and not comma_if_unsure:
            raise VoxatomError(
                f"{place(commas[0])}: the comma in the {column} {quoted(cells[commas[0]])} may mark "
                "thousands or decimals. Write numbers with a decimal point and no separators."
            )
        if by_comma >= by_point:
            pattern, dropped = _WITH_COMMA, str.maketrans(",", ".", ". ")
    values: list[float | None] = []
    for row, cell in enumerate(plain):
        try:
            if not pattern.fullmatch(cell):
                raise ValueError
            values.append(float(cell.translate(dropped)) if cell else None)
        except ValueError:
            raise VoxatomError(
                f"{place(row)}: the {column} {quoted(cells[row])} is not a number like the others. "
                "Write each like 12.5."
            ) from None
    return values


def composed(name: str) -> str:
    """An accent is one character from most programs and two from some. Both are the same name."""
    return unicodedata.normalize("NFC", name)


def check_spelling(names: Iterable[tuple[int, str]], what: str, place: Callable[[int], str]) -> None:
    """Stop at names, each given after its line, that may be one person typed in two ways."""
    first: dict[str, tuple[int, str]] = {}
    for line, name in names:
        loose = " ".join(
            unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").rstrip(".").split()
        )
        earlier, spelt = first.setdefault(loose, (line, name))
        if spelt != name:
            raise VoxatomError(
                f"{place(line)}: is the {what} {quoted(name)} the {quoted(spelt)} of line {earlier}? "
                "If so, spell them alike. If not, give them names that differ more."
            )


def as_cell(text: str, delimiter: str) -> str:
    """Write text so that it is read back the same, and a spreadsheet does not take it for a formula."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if delimiter in text or _QUOTED.search(text) else text


def as_cells(texts: Sequence[str], delimiter: str) -> Sequence[str]:
    """The same for many, most often none of which needs a change."""
    whole = "".join(texts)
    risky = any(mark in whole for mark in '=(|!"\n\r' + delimiter)
    return [as_cell(text, delimiter) for text in texts] if risky else texts


def unshielded(cell: str) -> str:
    """Undo what `as_cell` does to a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
