"""What a judge is trained to minimise."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss, softplus

from entscore.judge.pairs import KINDS, NO, YES, Pair

_TWIN_WEIGHT = 0.5


def story_loss(logits: Tensor, pairs: Sequence[Pair], ranking_weight: float) -> Tensor:
    """The loss on one story's pairs, of which the first four are the paper's."""
    labels = logits.new_tensor([pair.label for pair in pairs])
    margins = logits[list(YES), None] - logits[None, list(NO)]
    loss = binary_cross_entropy_with_logits(logits, labels, reduction="sum") / len(KINDS)
    loss = loss + ranking_weight * softplus(-margins).mean()
    # Labels are too noisy to teach that restating changes nothing. A twin says so directly.
    for logit, pair in zip(logits, pairs, strict=True):
        if pair.twin_of is not None:
            loss = loss + _TWIN_WEIGHT * smooth_l1_loss(logit, logits[pair.twin_of])
    return loss
