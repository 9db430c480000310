"""Learns how much each signal counts, for books and for people. Importing this loads SciPy."""

import numpy as np
from scipy import optimize

from social.recommendations.store import Floats

# How strongly a weight is pulled towards its default, in right answers.
REGULARIZATION = 3.0


def fit_blend(lists: list[Floats], answers: list[Floats], default: Floats) -> Floats:
    """The weights with which a softmax over each list gives its answers most probability."""
    if not lists:
        return default
    signals, right = np.concatenate(lists, dtype=np.float64), np.concatenate(answers)
    lengths = [len(answer) for answer in answers]
    starts = np.cumsum(lengths) - lengths
    sought = np.add.reduceat(right, starts)

    def loss(blend: Floats) -> tuple[float, Floats]:
        scores = signals @ blend
        scores -= np.repeat(np.maximum.reduceat(scores, starts), lengths)
        odds = np.exp(scores)
        totals = np.add.reduceat(odds, starts)
        away = blend - default
        value = sought @ np.log(totals) - right @ scores + REGULARIZATION * away @ away / 2
        gradient = (
            odds * np.repeat(sought / totals, lengths) - right
        ) @ signals + REGULARIZATION * away
        return value, gradient

    best = optimize.minimize(loss, default, jac=True, method="L-BFGS-B", tol=1e-7)
    return np.asarray(best.x)
