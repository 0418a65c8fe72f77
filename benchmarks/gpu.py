"""The judge's forward pass on a GPU. The model is random, so nothing is downloaded."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.common import Result, compare, take_turns
from entscore.models.batching import batches
from entscore.models.host import isolated
from entscore.models.loading import place
from entscore.models.packed import Tokens, classify
from entscore.settings import CPU_BATCH_TOKENS, GPU_BATCH_TOKENS, Settings

ROBERTA_LARGE = {
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
}


def _packed(network: Any, batch: Sequence[Tokens]) -> Tensor:
    return classify(network, batch).logits


def _padded(network: Any, batch: Sequence[Tokens]) -> Tensor:
    padding = network.config.pad_token_id
    rows = [torch.tensor(tokens.ids) for tokens in batch]
    ids = pad_sequence(rows, batch_first=True, padding_value=padding).to(network.device)
    return network(input_ids=ids, attention_mask=ids != padding).logits


@isolated()
def _run(forward: Callable[[list[Tokens]], Tensor], budget: int, pairs: Sequence[Tokens]) -> None:
    for batch in batches([len(tokens.ids) for tokens in pairs], budget):
        # The copy waits for the GPU to finish.
        forward([pairs[index] for index in batch]).cpu()


def random_judge(device: str, shape: dict[str, int], pairs_a_round: int) -> Iterator[Result]:
    rng, config = Random(0), transformers.RobertaConfig(**shape)
    # About the lengths of TimeTravel's pairs.
    lengths = [[rng.randint(35, 75) for _ in range(pairs_a_round)] for _ in range(5)]
    rounds = [[Tokens(rng.choices(range(5, 999), k=n), [0] * n) for n in some] for some in lengths]
    for precision in ("fp32", "fp16"):
        network = transformers.RobertaForSequenceClassification(config)
        place(network, Settings(device=device, precision=precision))
        ours = partial(_packed, network)
        others = {
            "transformers": partial(_run, partial(_padded, network), GPU_BATCH_TOKENS),
            "the CPU's batch size": partial(_run, ours, CPU_BATCH_TOKENS),
        }
        sides = {"ours": partial(_run, ours, GPU_BATCH_TOKENS), **others}
        # A GPU may plan its kernels anew for each shape of batch.
        take_turns(sides, rounds)
        rates = take_turns(sides, rounds)
        for name in others:
            figure, both = compare(rates["ours"], rates[name], "{:.2f}x")
            work = f"A random judge on {device} in {precision}, against {name}"
            yield Result(work, figure, "1x", f"{both} pairs/s")


def gpu() -> Iterator[Result]:
    if torch.cuda.is_available():
        yield from random_judge("cuda", ROBERTA_LARGE, 2048)
    else:
        yield Result("A random judge on cuda", "not run", "", "There is no CUDA device.")
