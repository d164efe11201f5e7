"""Confidence intervals."""

import numpy as np

from parqour.arrays import Floats


def mean_interval(samples: Floats, resamples: int = 2000) -> tuple[Floats, Floats]:
    """Return the 95% bootstrap interval of the mean over the first axis. One sample gives NaN."""
    from scipy.stats import bootstrap

    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan), np.full(samples.shape[1:], np.nan)
    options = {"n_resamples": resamples, "batch": 100, "method": "percentile"}
    return tuple(bootstrap((samples,), np.mean, **options, rng=0).confidence_interval)


def interval_of(samples: Floats) -> tuple[float, float] | None:
    low, high = mean_interval(samples)
    return None if np.isnan(low) else (float(low), float(high))
