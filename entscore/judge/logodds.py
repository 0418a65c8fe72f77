"""A classifier's logits to the log-odds of "yes"."""

from collections.abc import Sequence

from torch import Tensor


def log_odds(logits: Tensor, yes_labels: Sequence[int]) -> Tensor:
    """The sigmoid of this is the softmax mass of the yes labels."""
    logits = logits.float()
    others = [label for label in range(logits.shape[1]) if label not in yes_labels]
    return logits[:, list(yes_labels)].logsumexp(1) - logits[:, others].logsumexp(1)
