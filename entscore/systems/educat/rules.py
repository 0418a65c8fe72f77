"""EDUCAT's formulas: the target, where to edit, and when to accept."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, softmax

from entscore.settings import check_choice, check_count
from entscore.stats.arrays import Floats
from entscore.support.spelling import option

TOP_K = 100
_LEAST_RATIO = math.log(0.1)
# Any ratio past e**50 already has all of a softmax's or a sigmoid's mass.
_LARGEST_LOG = 50.0


class Likelihood(NamedTuple):
    """Log-probabilities after a context: of each token, and of the text ending there."""

    tokens: Floats
    end: float


@dataclass(frozen=True)
class Rules:
    """The defaults are those of the authors' code."""

    steps: int = 100
    conflict: bool = True
    coherence: str = "lm"
    formulas: str = "code"
    cooling: float = 0.95

    def __post_init__(self) -> None:
        check_count(option("steps"), self.steps)
        check_choice(option("coherence"), self.coherence, ("lm", "entscore", "none"))
        check_choice(option("formulas"), self.formulas, ("code", "paper"))

    @property
    def is_exact(self) -> bool:
        """Whether the accept step uses the true probabilities of its proposals."""
        return self.formulas == "paper"

    @property
    def burn_in(self) -> int:
        return self.steps * 3 // 5

    @property
    def reads_initial(self) -> bool:
        return self.conflict or self.coherence == "lm"

    @property
    def most_coherence(self) -> float:
        """A bound on log coherence, by which a proposal can be rejected on its fluency alone."""
        is_bounded = self.coherence == "none" or (self.coherence == "lm" and not self.is_exact)
        return 0.0 if is_bounded else math.inf

    def temperature(self, step: int) -> float:
        return max(self.cooling ** (step // 5), 1e-12)

    def log_fluency(self, counterfactual: Likelihood) -> float:
        return float(counterfactual.tokens.sum()) + (0.0 if self.is_exact else counterfactual.end)

    def log_coherence(self, counterfactual: Likelihood, initial: Likelihood) -> float:
        log_ratio = float(counterfactual.tokens.sum() - initial.tokens.sum())
        return (
            log_ratio if self.is_exact else float(log_expit(math.exp(min(log_ratio, _LARGEST_LOG))))
        )

    def conflicts(self, counterfactual: Likelihood, initial: Likelihood) -> Floats:
        return softmax(np.exp(np.minimum(initial.tokens - counterfactual.tokens, _LARGEST_LOG)))

    def log_acceptance(self, log_pi_gain: float, log_proposal_ratio: float, step: int) -> float:
        if not self.is_exact and log_pi_gain < _LEAST_RATIO:
            return -math.inf
        return log_pi_gain / self.temperature(step) + log_proposal_ratio
