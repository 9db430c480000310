"""The statistical test that tells a pattern from chance."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special  # scipy.stats gives the same figures, and is slow to import.

# The chance that traffic with no pattern yields any finding of one kind.
SIGNIFICANCE_LEVEL = 0.01


def p_value(seen: ArrayLike, trials: ArrayLike, rate: ArrayLike, tests: int) -> NDArray[np.float64]:
    """The exact one-sided binomial test, with Bonferroni's correction for `tests` of them."""
    tail = special.bdtrc(
        np.asarray(seen, np.int64) - 1, np.asarray(trials, np.int64), np.clip(rate, 0, 1)
    )
    return np.asarray(np.minimum(tail * tests, 1), np.float64)


def highest_rate(seen: ArrayLike, trials: ArrayLike) -> NDArray[np.float64]:
    """The upper 95% Clopper-Pearson bound, since a rate to compare with is an estimate too."""
    hits = np.asarray(seen, np.float64)
    misses = np.asarray(trials, np.float64) - hits
    return np.where(misses > 0, special.betaincinv(hits + 1, np.maximum(misses, 1), 0.95), 1.0)
