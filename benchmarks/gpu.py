"""The judge's forward pass on a GPU. The model is random, so nothing is downloaded."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.common import FAST, LARGE, READER, Result, compare, take_turns
from entscore.models.batching import batches
from entscore.models.host import isolated
from entscore.models.loading import place
from entscore.models.packed import Tokens, classify
from entscore.settings import CPU_BATCH_TOKENS, GPU_BATCH_TOKENS, Settings


def _shape(width: int, blocks: int) -> dict[str, Any]:
    heads = {"num_attention_heads": width // 64, "intermediate_size": 4 * width}
    return {"hidden_size": width, "num_hidden_layers": blocks, **heads}


def deberta_v3(width: int, blocks: int) -> Any:
    return transformers.DebertaV2Config(
        **_shape(width, blocks),
        pooler_hidden_size=width,
        relative_attention=True,
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        position_buckets=256,
        norm_rel_ebd="layer_norm",
    )


def roberta(width: int, blocks: int) -> Any:
    return transformers.RobertaConfig(**_shape(width, blocks))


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


def random_judge(name: str, config: Any, device: str, pairs_a_round: int) -> Iterator[Result]:
    rng = Random(0)
    # About the lengths of TimeTravel's pairs.
    lengths = [[rng.randint(35, 75) for _ in range(pairs_a_round)] for _ in range(5)]
    rounds = [[Tokens(rng.choices(range(5, 999), k=n), [0] * n) for n in some] for some in lengths]
    with torch.device(device):
        network = transformers.AutoModelForSequenceClassification.from_config(config)
    for precision in ("fp32", "fp16"):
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
        for other in others:
            figure, both = compare(rates["ours"], rates[other], "{:.2f}x")
            work = f"{name}'s shape on {device} in {precision}, against {other}"
            yield Result(work, figure, "1x", f"{both} pairs/s")


def gpu() -> Iterator[Result]:
    if torch.cuda.is_available():
        yield from random_judge(READER, deberta_v3(1024, 24), "cuda", 1024)
        yield from random_judge(FAST, deberta_v3(768, 12), "cuda", 1024)
        yield from random_judge(LARGE, roberta(1024, 24), "cuda", 1024)
    else:
        yield Result("A random judge on cuda", "not run", "", "There is no CUDA device.")
