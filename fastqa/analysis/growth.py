"""Room for kernels to append to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def at_least(array: NDArray[Any], size: int, axis: int = 0) -> NDArray[Any]:
    """`array`, or a copy padded with zeros to at least `size` and twice its length."""
    if array.shape[axis] >= size:
        return array
    shape = list(array.shape)
    shape[axis] = max(size, 2 * shape[axis])
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
