"""How well probabilities predict yes/no labels."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import rankdata

from entscore.stats.arrays import Estimate, Floats, Integers, Labels
from entscore.stats.resampling import interval

CALIBRATION_BINS = 10


def quality(probabilities: Floats, labels: Labels) -> dict[str, float]:
    """F1 of "yes", accuracy and AUC in per cent, and the expected calibration error."""
    probabilities, labels = probabilities.ravel(), labels.ravel()
    answers = probabilities >= 0.5
    yes, no = labels.sum(), (~labels).sum()
    wins = rankdata(probabilities)[labels].sum() - yes * (yes + 1) / 2
    return {
        "f1": float(200 * (answers & labels).sum() / (answers.sum() + yes)),
        "accuracy": float(100 * (answers == labels).mean()),
        "auc": float(100 * wins / (yes * no)),
        "ece": float(np.abs(_calibration_gaps(probabilities, labels)).sum()),
    }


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
