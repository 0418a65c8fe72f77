"""How well probabilities predict yes/no labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import rankdata

from entscore.stats.arrays import Floats, Labels

CALIBRATION_BINS = 10


def quality(probabilities: Floats, labels: Labels) -> dict[str, float]:
    """F1 of "yes", accuracy and AUC in per cent, and the expected calibration error."""
    probabilities, labels = probabilities.ravel(), labels.ravel()
    answers = probabilities >= 0.5
    yes, no = labels.sum(), (~labels).sum()
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    wins = rankdata(probabilities)[labels].sum() - yes * (yes + 1) / 2
    return {
        "f1": float(200 * (answers & labels).sum() / (answers.sum() + yes)),
        "accuracy": float(100 * (answers == labels).mean()),
        "auc": float(100 * wins / (yes * no)),
        "ece": float(np.abs(np.bincount(bins, probabilities - labels)).sum() / len(labels)),
    }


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
