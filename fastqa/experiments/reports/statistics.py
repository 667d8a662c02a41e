"""Robust estimates over seeds."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from fastqa.core.arrays import Floats
from fastqa.core.errors import InputError, check_number

CONFIDENCE = 0.95
_RESAMPLES, _FEWEST_RESAMPLES = 2_000, 200
_MANY_VALUES = 1_000  # larger samples get fewer resamples, in proportion
_VALUES_AT_ONCE = 2**22


class Estimate(NamedTuple):
    """Numbers, or arrays of them. An interval that cannot be estimated is NaN."""

    value: Any
    low: Any
    high: Any


def iqm(values: ArrayLike) -> Any:
    """The interquartile mean along the last axis: the mean without the lowest and the highest quarter."""
    return _trimmed_mean(_sample(values))


def iqm_interval(values: ArrayLike, confidence: float = CONFIDENCE, seed: int = 0) -> Estimate:
    """`iqm` and its percentile-bootstrap interval. The order of the values does not matter."""
    sample, confidence = np.sort(_sample(values)), _check_confidence(confidence)
    centre, size = _trimmed_mean(sample), sample.shape[-1]
    if size == 1:
        return Estimate(centre, centre * np.nan, centre * np.nan)
    resamples = max(min(_RESAMPLES, _RESAMPLES * _MANY_VALUES // size), _FEWEST_RESAMPLES)
    rows = sample.reshape(-1, size)
    low, high = rows[:, 0].copy(), rows[:, -1].copy()
    varying, step = np.flatnonzero(low != high), max(_VALUES_AT_ONCE // (size * resamples), 1)
    for first in range(0, len(varying), step):
        chosen = varying[first : first + step]
        low[chosen], high[chosen] = stats.bootstrap(
            (rows[chosen],),
            _trimmed_mean,
            n_resamples=resamples,
            batch=max(_VALUES_AT_ONCE // size, 1),
            axis=-1,
            confidence_level=confidence,
            method="percentile",
            rng=seed,
        ).confidence_interval
    return Estimate(centre, low.reshape(np.shape(centre))[()], high.reshape(np.shape(centre))[()])


def success_rate(solved: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    """The share that is true, with its exact (Clopper-Pearson) interval."""
    flags = _sample(solved)
    return _share(int(np.count_nonzero(flags)), flags.size, _check_confidence(confidence))


def median_steps(steps: ArrayLike) -> float:
    """The steps by which half of all runs had solved. Give infinity for a run that never did."""
    sample = np.sort(_sample(steps), axis=None)
    return float(sample[(len(sample) - 1) // 2])


@cache
def _share(count: int, total: int, confidence: float) -> Estimate:
    return Estimate(count / total, *map(float, stats.binomtest(count, total).proportion_ci(confidence)))


def _trimmed_mean(values: Floats, axis: int = -1) -> Any:
    return stats.trim_mean(values, 0.25, axis=axis)


def _sample(values: ArrayLike) -> Floats:
    sample = np.atleast_1d(np.asarray(values, float))
    if not sample.size:
        raise InputError("there are no values to estimate from")
    if np.isnan(sample).any():
        raise InputError("some values are missing (NaN), as those of failed runs are; leave them out first")
    return sample


def _check_confidence(confidence: float) -> float:
    return check_number("confidence", confidence, 0, 1, above=True)
