"""What a judge is trained to minimise."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss, softplus

from entscore.training.judge.examples import Example

# Every pair counts the same, whatever the size of its example. The paper's four sum to 1.
_PAIR_WEIGHT = 0.25
_TWIN_WEIGHT = 0.5


def example_loss(
    example: Example, logits: Tensor, sentence_logits: Sequence[Tensor], ranking_weight: float
) -> Tensor:
    """A logit for each pair, and for each pair those of the sentences that were not cut off."""
    labels = logits.new_tensor([pair.label for pair in example.pairs])
    loss = binary_cross_entropy_with_logits(logits, labels, reduction="sum")
    for better, worse in example.rankings:
        loss = loss + ranking_weight * softplus(logits[worse] - logits[better])
    for pair, own in zip(example.pairs, sentence_logits, strict=True):
        if pair.sentences and len(own):
            targets = own.new_tensor(pair.sentences[: len(own)])
            loss = loss + binary_cross_entropy_with_logits(own, targets)
    loss = _PAIR_WEIGHT * loss
    # Labels are too noisy to teach that restating changes nothing. A twin says so directly.
    for logit, pair in zip(logits, example.pairs, strict=True):
        if pair.twin_of is not None:
            loss = loss + _TWIN_WEIGHT * smooth_l1_loss(logit, logits[pair.twin_of])
    return loss
