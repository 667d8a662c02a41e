"""What a map drawn over a grid says about each cell, as one array."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fastqa.core.arrays import Int64s

Cell = tuple[int, int]  # row and column, from 0 at the top left
Meaning = TypeVar("Meaning")


class Layer(Mapping[Cell, Meaning]):
    """A cell means `meanings[number[cell] - 1]`, or nothing where its number is 0."""

    def __init__(self, meanings: Sequence[Meaning] = (), number: Int64s | None = None) -> None:
        self.meanings = meanings
        self.number = np.zeros((0, 0), np.int64) if number is None else number

    def numbers_at(self, cells: Int64s) -> Int64s:
        return self.number[cells[:, 0], cells[:, 1]] if self.number.size else np.zeros(len(cells), np.int64)

    def __getitem__(self, cell: Cell) -> Meaning:
        if not (self.number.size and self.number[cell]):
            raise KeyError(cell)
        return self.meanings[self.number[cell] - 1]

    def __iter__(self) -> Iterator[Cell]:
        return zip(*(axis.tolist() for axis in np.nonzero(self.number)), strict=True)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.number))


def symbol_array(rows: Sequence[str]) -> NDArray[np.str_]:
    """Rows of one length, as a character for each cell."""
    return np.array(rows).view("U1").reshape(len(rows), -1)
