"""95% confidence intervals."""

import numpy as np

from parqour._util.arrays import Floats

Z = 1.959963984540054  # The normal distribution's 97.5th percentile.
DRAWS_AT_ONCE = 2_000_000


def mean_interval(samples: Floats, resamples: int = 2000) -> tuple[Floats, Floats]:
    """Return the percentile bootstrap interval of the mean over the first axis (Efron, 1979).

    One sample gives NaN. SciPy's would add half a second of imports to every grade.
    """
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan), np.full(samples.shape[1:], np.nan)
    random, size = np.random.default_rng(0), int(np.clip(DRAWS_AT_ONCE // samples.size, 1, 100))
    means = [
        samples[random.integers(len(samples), size=(size, len(samples)))].mean(axis=1)
        for _ in range(-(-resamples // size))
    ]
    low, high = np.percentile(np.concatenate(means), (2.5, 97.5), axis=0)
    return low, high


def interval_of(samples: Floats) -> tuple[float, float] | None:
    low, high = mean_interval(samples)
    return None if np.isnan(low) else (float(low), float(high))


def share_interval(samples: Floats) -> tuple[float, float] | None:
    """Return Wilson's interval (1927) for the mean p of n samples from 0 to 1.

    It is (p + z^2 / 2n +- z sqrt(p (1 - p) / n + z^2 / 4n^2)) / (1 + z^2 / n), which, unlike a
    bootstrap, has some width when every sample is 1.
    """
    share, spread = float(samples.mean()), Z**2 / len(samples)
    if np.isnan(share):
        return None
    half = (max(0, share * (1 - share)) * spread + spread**2 / 4) ** 0.5
    low, high = ((share + spread / 2 + side * half) / (1 + spread) for side in (-1, 1))
    return max(0.0, low) if share > 0 else 0.0, min(1.0, high) if share < 1 else 1.0
