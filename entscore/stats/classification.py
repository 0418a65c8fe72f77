"""How well probabilities predict yes/no labels."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np

from entscore.stats.arrays import Estimate, Floats, Integers, Labels
from entscore.stats.intervals import Scale, score_interval
from entscore.stats.resampling import bootstrap_totals, bootstrap_weights, interval

CALIBRATION_BINS = 10
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


def quality(probabilities: Floats, labels: Labels) -> dict[str, float]:
    """F1 of "yes", accuracy and AUC in per cent, and the expected calibration error."""
    probabilities, labels = probabilities.ravel(), labels.ravel()
    answers = probabilities >= 0.5
    return {
        "f1": float(200 * (answers & labels).sum() / (answers.sum() + labels.sum())),
        "accuracy": float(100 * (answers == labels).mean()),
        "auc": auc(probabilities, labels),
        "ece": float(np.abs(_calibration_gaps(probabilities, labels)).sum()),
    }


def auc(scores: Floats, labels: Labels) -> float:
    """How often, in per cent, a yes scores above a no. A tie counts half."""
    yes, no = scores[labels], np.sort(scores[~labels])
    wins = sum(np.searchsorted(no, yes, side).sum() for side in _SIDES)
    return float(50 * wins / (len(yes) * len(no)))


def auc_interval(
    scores: Floats, labels: Labels, owners: Floats, resamples: int, seed: int
) -> Estimate:
    """Scores of one owner, such as an ending's sentences, are resampled together."""
    distinct, owner = np.unique(owners, return_inverse=True)
    no = np.flatnonzero(~labels)[np.argsort(scores[~labels])]
    sides = [np.searchsorted(scores[no], scores[labels], side) for side in _SIDES]
    resampled = []
    for weights in bootstrap_weights(len(distinct), resamples, seed, len(scores)):
        of_yes, below = weights[:, owner[labels]], weights[:, owner[no]].cumsum(1)
        below = np.pad(below, ((0, 0), (1, 0)))
        wins = (of_yes * (below[:, sides[0]] + below[:, sides[1]])).sum(1)
        with np.errstate(invalid="ignore"):
            resampled.append(50 * wins / (of_yes.sum(1) * below[:, -1]))
    return interval(auc(scores, labels), np.concatenate(resampled))


def share_interval(values: Floats, resamples: int, seed: int) -> Estimate:
    """The mean of values from 0 to 1, in per cent."""
    [totals] = bootstrap_totals([values[:, None]], resamples, seed)
    scale = Scale(0, 100, is_rate=bool(np.isin(values, (0, 1)).all()))
    return score_interval(100 * values.mean(), 100 * totals[:, 0] / len(values), len(values), scale)


def quality_intervals(
    probabilities: Floats, labels: Labels, draws: Sequence[Integers]
) -> dict[str, Estimate]:
    """`quality` with 95% intervals. Each draw is one resample's row numbers."""
    resampled = [quality(probabilities[draw], labels[draw]) for draw in draws]
    estimates = {
        name: interval(value, np.array([figures[name] for figures in resampled]))
        for name, value in quality(probabilities, labels).items()
    }
    gaps = _calibration_gaps(probabilities, labels)
    noise = np.array([_calibration_gaps(probabilities[d], labels[d]) for d in draws]) - gaps
    return {**estimates, "ece": _calibration_interval(estimates["ece"].value, noise)}


def _calibration_gaps(probabilities: Floats, labels: Labels) -> Floats:
    """How far each bin's probabilities exceed its labels, weighted by the bin's share."""
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = np.bincount(bins.ravel(), (probabilities - labels).ravel(), CALIBRATION_BINS)
    return gaps / labels.size


def _calibration_interval(error: float, noise: Floats) -> Estimate:
    """Noise inflates a sum of absolute gaps, so a percentile interval would lie too high.

    Noise adds at most its own absolute sum. It takes away at most its sum under the true gaps'
    signs, which are unknown, so the worst signs are used.
    """
    signs = np.array(list(product((-1, 1), repeat=noise.shape[1])))
    added = interval(0, np.abs(noise).sum(1)).high
    taken = interval(0, noise @ signs[(noise @ signs.T).std(0).argmax()]).high
    return Estimate(error, max(0.0, error - added), min(1.0, error + taken))


def fit_calibration(logits: Floats, labels: Labels) -> tuple[float, float]:
    """Platt's scale and bias. His smoothed targets keep them finite on separable data."""
    from scipy.optimize import minimize
    from scipy.special import expit

    yes, no = labels.sum(), (~labels).sum()
    targets = np.where(labels, (yes + 1) / (yes + 2), 1 / (no + 2))

    def loss(line: Floats) -> tuple[float, Floats]:
        scaled = line[0] * logits + line[1]
        error = expit(scaled) - targets
        value = np.mean(np.logaddexp(0, scaled) - targets * scaled)
        return float(value), np.array([np.mean(error * logits), error.mean()])

    # A positive scale keeps the order of the scores, and so the AUC.
    fit = minimize(loss, [1.0, 0.0], jac=True, bounds=[(1e-3, None), (None, None)])
    return float(fit.x[0]), float(fit.x[1])
