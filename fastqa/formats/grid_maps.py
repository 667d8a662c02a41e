"""The maps and legends that both kinds of world file draw a grid with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np

from fastqa.core.arrays import Floats
from fastqa.core.distributions import row_totals
from fastqa.core.errors import InputError, check_choice, check_number, file_error
from fastqa.core.files import FilePath
from fastqa.core.grid import DIRECTIONS, DOOR, FLOOR, START, TILES, WALL, Cell

MAX_BYTES = 16 * 2**20
DOT = "."  # a blank that survives at the edge of a row

Meaning = TypeVar("Meaning")


class Line(NamedTuple):
    number: int | None
    text: str


@contextmanager
def located(path: FilePath, line: int | None = None, where: str = "") -> Iterator[None]:
    """Whatever the block finds wrong names this place."""
    try:
        yield
    except InputError as error:
        raise file_error(path, f"{where}: {error}" if where else str(error), line) from error


def read_layout(path: FilePath, rows: Sequence[Line]) -> tuple[str, ...]:
    if not rows:
        raise file_error(path, "the layout is missing or empty")
    layout = tuple(row.text.replace(DOT, FLOOR) for row in rows)
    _check_shape(path, "layout", rows, layout)
    starts = 0
    for row, text in zip(rows, layout, strict=True):
        if strange := set(text).difference(TILES):
            cause = f"unknown tile {min(strange)!r}; a layout has only the symbols {TILES + DOT!r}"
            raise file_error(path, cause, row.number)
        if (starts := starts + text.count(START)) > 1:
            raise file_error(path, f"the layout has a second start ({START})", row.number)
    if not starts:
        raise file_error(path, f"the layout has no start ({START})", rows[0].number)
    return layout


def read_map(
    path: FilePath,
    kind: str,
    rows: Sequence[Line],
    layout: tuple[str, ...],
    legend: Mapping[str, Meaning],
) -> dict[Cell, Meaning]:
    """The meaning of each marked cell in which one can stand. A map may repeat the layout's tiles."""
    if rows:
        _check_shape(path, f"{kind} map", rows, layout)
    meanings = {}
    for row, line in enumerate(rows):
        for column, symbol in enumerate(line.text):
            if layout[row][column] in (WALL, DOOR):
                continue
            if symbol in legend:
                meanings[row, column] = legend[symbol]
            elif symbol not in TILES:
                raise file_error(path, f"the {kind} legend has no entry for {symbol!r}", line.number)
    return meanings


def symbols_of(rows: Sequence[Line]) -> set[str]:
    return {symbol for row in rows for symbol in row.text} - {FLOOR}


def digit_rewards() -> dict[str, float]:
    """Without a legend entry, a digit pays its own value."""
    return {str(digit): float(digit) for digit in range(10)}


def check_symbol(symbol: str) -> str:
    if len(symbol) != 1 or symbol == FLOOR:
        raise InputError(f"a map's symbol is one character, not {symbol!r}")
    return symbol


def no_slip() -> Floats:
    return np.eye(len(DIRECTIONS))


def set_slip(rule: Floats, action: str, chances: Sequence[tuple[str, object]]) -> None:
    """Give one action of `rule` these chances of each direction."""
    order = list(DIRECTIONS)
    row = np.zeros(len(order))
    for direction, chance in chances:
        row[order.index(check_choice("direction", direction, order))] += check_number(
            "a probability", chance, 0, 1
        )
    total = row_totals(row, np.zeros(len(row), np.int64), 1, lambda _: f"action {action!r}")
    rule[order.index(check_choice("action", action, order))] = row / total


def _check_shape(path: FilePath, kind: str, rows: Sequence[Line], layout: tuple[str, ...]) -> None:
    width = len(layout[0])
    for row in rows[: len(layout)]:
        if len(row.text) != width:
            cause = (
                f"this row of the {kind} has {len(row.text)} cells, but the layout's first row has {width}"
            )
            raise file_error(path, cause, row.number)
    if len(rows) != len(layout):
        cause = f"the {kind} has {len(rows)} rows, but the layout has {len(layout)}"
        raise file_error(path, cause, rows[-1].number)
