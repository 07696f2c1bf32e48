"""Reads a CSV or TSV file. What could be read in two ways is refused."""

from __future__ import annotations

import csv
import itertools
import re
from typing import Dict, Iterable, List, Sequence

import numpy as np
from numpy import ndarray

from ..errors import DataError, FileError

ENDINGS = (".csv", ".tsv")
_SEPARATORS = "\t;|, "  # a later one may also stand inside the cells of an earlier one
# By the decimal mark. The other mark may group the thousands.
_NUMBERS = {
    mark: re.compile(rf"(?=.*\d)[+-]?(\d*|[1-9]\d?\d?(\{other}\d\d\d)+)(\{mark}\d*)?([eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}
_Rows = Dict[int, List[str]]  # by line


def read_table(name: str) -> ndarray:
    """Reads a table: with a header as a structured array of numbers and text, and without one as a matrix."""
    separator, rows = _separated(name)
    if not rows:
        raise DataError(f"{name!r} has no rows. Pass at least one.")
    rows = _with_decimal_points(name, _without_title(rows), separator)
    while all(len(row) > 1 and not row[-1] for row in rows.values()):  # a separator at the end of every line
        rows = {line: row[:-1] for line, row in rows.items()}
    lines = list(rows)
    first = rows[lines[0]]
    for line, row in rows.items():
        if len(row) != len(first):
            raise DataError(
                f"{name!r} has {len(first)} column(s) in line {lines[0]}, but {len(row)} in line {line}. "
                "Give every row the same columns, and put numbers with a decimal comma in quotes."
            )
    if len(first) > 1 and first == [str(at) for at in range(len(first))]:
        raise DataError(
            f"Line {lines[0]} of {name!r} counts from 0, so it may be a header of pandas or a row of data. "
            "Give the file a header of names."
        )
    has_header = not any(map(_is_number, first))
    header = _header(name, first) if has_header else [str(at + 1) for at in range(len(first))]
    lines = lines[has_header:]
    if not lines:
        raise DataError(f"{name!r} has a header, but no rows. Pass at least one.")
    cells = zip(*(rows[line] for line in lines))
    columns = [_column(name, *each, lines, may_be_text=has_header) for each in zip(header, cells)]
    return np.asarray(np.rec.fromarrays(columns, names=header)) if has_header else np.stack(columns, 1)  # type: ignore[call-overload]


def as_matrix(table: ndarray) -> ndarray:
    """The columns side by side, which must all be numbers."""
    if table.dtype.names is None:
        return table
    for name in table.dtype.names:
        if table[name].dtype.kind in "US":
            raise DataError(
                f"The column {name!r} holds text, such as {str(table[name][0])!r}, where numbers are needed. "
                "Write numbers without a unit, number the classes, or take the column out."
            )
    return np.stack([table[name] for name in table.dtype.names], 1)


def column_called(wanted: str, columns: Sequence[str]) -> str | None:
    """In any letter case, unless that leaves several."""
    alike = [column for column in columns if column.casefold() == wanted.casefold()]
    return wanted if wanted in alike else alike[0] if len(alike) == 1 else None


def _separated(name: str) -> tuple[str, _Rows]:
    """The separator that cuts the most lines at the file's end into equally many cells, and the rows that it gives."""
    try:
        with open(name, encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
        last = next((line for line in reversed(lines) if line.strip(f"{_SEPARATORS}\r\n")), "")
        has_spaces = all(map(_is_number, last.split()))  # in text, a space separates nothing
        candidates = [each for each in _SEPARATORS if each in last and (each != " " or has_spaces)]
        tables = {each: _rows(lines, each) for each in candidates or ","}
    except (UnicodeDecodeError, csv.Error) as error:
        raise FileError(f"{name!r} is not a table in the encoding UTF-8 ({error}). Save it as CSV UTF-8.") from error
    return max(tables.items(), key=lambda table: _even_rows(table[1]))


def _rows(lines: Iterable[str], separator: str) -> _Rows:
    """Those that are not empty."""
    if separator == " ":
        lines = (line.strip().lstrip("# ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return {line: row for line, row in rows if any(row)}


def _even_rows(rows: _Rows) -> int:
    widths = [len(row) for row in rows.values()][::-1]
    return sum(1 for _ in itertools.takewhile(lambda width: width == widths[0] > 1, widths))


def _without_title(rows: _Rows) -> _Rows:
    """A title is the lines above a header that have fewer cells. Above numbers, they may be a header themselves."""
    filled = {line: sum(map(bool, row)) for line, row in rows.items()}
    width = max(filled.values())
    start = next(line for line, count in filled.items() if count == width)
    if any(map(_is_number, (cell.replace(",", "") for cell in rows[start]))):
        return rows
    return {line: row for line, row in rows.items() if line >= start}


def _with_decimal_points(name: str, rows: _Rows, separator: str) -> _Rows:
    """A number that only one decimal mark can explain, such as 0,5 or 1,200.5, shows the mark of the whole file."""
    # Semicolons go with decimal commas, and there 1.200 may be more than a thousand.
    unsure = ",." if separator == ";" else ","
    if not any(mark in "".join(row) for row in rows.values() for mark in unsure):
        return rows
    marks = {
        cell: [mark for mark, form in _NUMBERS.items() if form.fullmatch(cell)] for row in rows.values() for cell in row
    }
    shown = {possible[0] for possible in marks.values() if len(possible) == 1}
    if separator == "," and any("." in cell and "." in possible for cell, possible in marks.items()):
        shown.add(".")  # between commas, a point hardly groups thousands
    if not shown:
        for line, cell in ((line, cell) for line, row in rows.items() for cell in row):
            if marks[cell] and any(mark in cell for mark in unsure):
                raise DataError(
                    f"Line {line} of {name!r} has {cell!r}, whose mark may be a decimal one or may group thousands. "
                    "Save the numbers without grouping, with a decimal point and commas between them."
                )
    mark, other = ",." if shown == {","} else ".,"
    plain = {cell: cell.replace(other, "").replace(mark, ".") for cell, possible in marks.items() if mark in possible}
    return {line: [plain.get(cell, cell) for cell in row] for line, row in rows.items()}


def _header(name: str, cells: Sequence[str]) -> list[str]:
    header = [cells[0].lstrip("# "), *cells[1:]]  # numpy.savetxt writes it as a comment
    for at, title in enumerate(header):
        if not title or title in header[:at]:
            raise DataError(
                f"Column {at + 1} of {name!r} has {f'the name {title!r} again' if title else 'no name'}. "
                "Name the column, or take it out: pandas leaves its index out with index=False."
            )
    return header


def _column(name: str, title: str, cells: Sequence[str], lines: Sequence[int], *, may_be_text: bool) -> ndarray:
    try:
        numbers = np.array(cells, np.float64)
    except ValueError:
        if may_be_text and all(cells) and not any(map(_is_number, cells)):
            return np.array(cells)
    else:
        if np.isfinite(numbers).all():
            return numbers
    line, cell = next(each for each in zip(lines, cells) if not _is_number(each[1]) or not np.isfinite(float(each[1])))
    if not cell:
        raise DataError(f"Line {line} of {name!r} has an empty cell in column {title}. Fill it, or take the row out.")
    raise DataError(
        f"Line {line} of {name!r} has {cell!r} in column {title}, which is not a finite number. Write numbers as in "
        "-1234.5, with no unit, or take the row out."
    )


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
