"""Estimators and tests on arrays. This package is independent of τ²-bench."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ALPHA = 0.05
