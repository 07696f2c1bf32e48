"""Reads a CSV or TSV file. What could be read in two ways is refused."""

from __future__ import annotations

import csv
from typing import Sequence

import numpy as np
from numpy import ndarray

from ..errors import DataError, FileError

ENDINGS = (".csv", ".tsv")
_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}


def read_table(name: str) -> ndarray:
    """Reads a table: with a header as a structured array of numbers and text, and without one as a matrix."""
    separator = "\t" if name.lower().endswith(".tsv") else ","
    rows = _rows(name, separator)
    if not rows:
        raise DataError(f"{name!r} has no rows. Pass at least one.")
    _require_separator(name, rows, separator)
    while all(len(row) > 1 and not row[-1] for row in rows.values()):  # a separator at the end of every line
        rows = {line: row[:-1] for line, row in rows.items()}
    lines = list(rows)
    first = rows[lines[0]]
    for line, row in rows.items():
        if len(row) != len(first):
            raise DataError(
                f"{name!r} has {len(first)} column(s) in line {lines[0]}, but {len(row)} in line {line}. "
                "Give every row the same columns, with no title above them and no decimal commas."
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
                "Write numbers with a decimal point, number the classes, or take the column out."
            )
    return np.stack([table[name] for name in table.dtype.names], 1)


def _rows(name: str, separator: str) -> dict[int, list[str]]:
    """Those that are not empty, by line."""
    try:
        with open(name, encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise FileError(f"{name!r} is not a table in the encoding UTF-8 ({error}). Save it as CSV UTF-8.") from error
    return {line: row for line, row in rows if any(row)}


def _require_separator(name: str, rows: dict[int, list[str]], separator: str) -> None:
    texts = ["".join(row) for row in rows.values()]
    others = [
        word
        for other, word in _SEPARATORS.items()
        if other != separator and all(other in text for text in texts[:1] + texts[-1:])
    ]
    last = texts[-1].split()
    if len(last) > 1 and all(map(_is_number, last)) and all(len(row) == 1 for row in rows.values()):
        others.append("spaces")
    if others:
        raise DataError(
            f"The separator in {name!r} seems to be {others[0]}, but it is read with {_SEPARATORS[separator]}. "
            "Save it with commas as .csv, or with tabs as .tsv."
        )


def _header(name: str, cells: Sequence[str]) -> list[str]:
    header = [cells[0].lstrip("# "), *cells[1:]]  # numpy.savetxt writes it as a comment
    for at, title in enumerate(header):
        if not title or title in header[:at]:
            raise DataError(
                f"Column {at + 1} of {name!r} has {f'the name {title!r} again' if title else 'no name'}. "
                "The first line must be the header, with no title above it. Name the column, or take it out: "
                "pandas leaves its index out with index=False."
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
