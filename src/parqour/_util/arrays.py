"""Arrays by their element type. Shapes are in the docstrings."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.integer]
Bools: TypeAlias = NDArray[np.bool_]
Image: TypeAlias = NDArray[np.uint8]  # [rows, columns, 3]
RandomState: TypeAlias = NDArray[np.uint64]  # See `rng`.
Weights: TypeAlias = dict[str, NDArray[np.number]]
Info: TypeAlias = dict[str, NDArray[np.generic]]  # One entry of each array for each env.
