"""Probability distributions stored as the rows of a ragged array."""

from collections.abc import Callable

import numpy as np

from fastqa.core.arrays import Floats, Int64s, row_of_entries, sums_by
from fastqa.core.errors import InputError

ROW_TOLERANCE = 1e-4  # files round their probabilities


def row_totals(probability: Floats, row: Int64s, n_rows: int, name_row: Callable[[int], str]) -> Floats:
    """Each row's sum, once every row is known to be a distribution up to rounding."""
    if (probability < 0).any():
        raise InputError(f"{name_row(int(row[np.argmax(probability < 0)]))}: a probability is negative")
    totals = sums_by(row, probability, n_rows)
    if len(wrong := np.flatnonzero(np.abs(totals - 1) > ROW_TOLERANCE)):
        raise InputError(f"{name_row(int(wrong[0]))}: probabilities sum to {totals[wrong[0]]:.6g}, not 1")
    return totals


def cumulate(probability: Floats, row_start: Int64s) -> Floats:
    """Running sums within each row, ending at exactly 1, as `draw_entry` needs them."""
    running = np.cumsum(probability)
    cumulative = running - np.concatenate(([0.0], running))[row_start[:-1]][row_of_entries(row_start)]
    cumulative[row_start[1:][np.diff(row_start) > 0] - 1] = 1.0
    return cumulative
