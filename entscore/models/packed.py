"""A forward pass for BERT-like encoders that does no work on padding.

Sequences lie end to end in one matrix. Only attention needs to know where each begins.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.activations import GELUActivation

from entscore.models import relative
from entscore.models.attention import attend
from entscore.models.batching import UNPADDABLE, Run

_PACKABLE = {"bert", "roberta", "xlm-roberta"}


class Tokens(NamedTuple):
    ids: list[int]
    type_ids: list[int]
    was_cut: bool = False
    # The start and stop of each sentence of a pair's second text, as far as the text was kept.
    spans: tuple[tuple[int, int], ...] = ()


class Classified(NamedTuple):
    # A row for each sequence.
    logits: Tensor
    # The mean state of each span of each sequence, as it enters the last block.
    spans: Tensor


def classify(model: Any, batch: Sequence[Tokens]) -> Classified:
    encoder, lengths = model.base_model, [len(tokens.ids) for tokens in batch]
    if relative.is_supported(model.config):
        first, hidden = _deberta_states(encoder, batch)
        logits = model.classifier(model.dropout(model.pooler(first[:, None])))
    elif _is_packable(model.config):
        first, hidden = _bert_states(encoder, batch, [0] * len(batch))
        first = first[:, None]
        pooled = first if encoder.pooler is None else model.dropout(encoder.pooler(first))
        logits = model.classifier(pooled)
    else:
        logits, hidden = _classify_padded(model, batch)
    spans = [
        states[start:stop].float().mean(0)
        for tokens, states in zip(batch, hidden.split(lengths), strict=True)
        for start, stop in tokens.spans
    ]
    return Classified(logits, torch.stack(spans) if spans else hidden[:0].float())


def _classify_padded(model: Any, batch: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
    logits, states = [], []
    has_spans = any(tokens.spans for tokens in batch)
    for part in _parts(model, batch):
        inputs = _padded(model, part)
        output = model(**inputs, output_hidden_states=has_spans)
        logits.append(output.logits)
        mask = inputs["attention_mask"].bool()
        # Not every model has such states, so they are read only if they are needed.
        states.append(output.hidden_states[-2][mask] if has_spans else mask[mask, None])
    return torch.cat(logits), torch.cat(states)


def hidden_at(encoder: Any, batch: Sequence[Tokens], positions: Sequence[int]) -> Tensor:
    """One token's last hidden state for each sequence. Only those go through the last block."""
    return _bert_states(encoder, batch, positions)[0]


def _bert_states(
    encoder: Any, batch: Sequence[Tokens], positions: Sequence[int]
) -> tuple[Tensor, Tensor]:
    """The states at the positions after the last block, and all states before it."""
    lengths = [len(tokens.ids) for tokens in batch]
    hidden = _embed(encoder, batch)
    *blocks, last = encoder.encoder.layer
    for block in blocks:
        hidden = _run_block(block, hidden, lengths)
    starts = accumulate(lengths, initial=0)
    rows = [start + position for start, position in zip(starts, positions, strict=False)]
    return _run_block(last, hidden, lengths, rows), hidden


def encode(encoder: Any, batch: Sequence[Tokens], layer: int) -> list[Tensor]:
    """Each sequence's hidden states after `layer` blocks."""
    if not _is_packable(encoder.config):
        parts = _parts(encoder, batch)
        return [states for part in parts for states in _encode_padded(encoder, part, layer)]
    lengths = [len(tokens.ids) for tokens in batch]
    hidden = _embed(encoder, batch)
    for block in encoder.encoder.layer[:layer]:
        hidden = _run_block(block, hidden, lengths)
    return list(hidden.split(lengths))


def _encode_padded(encoder: Any, batch: Sequence[Tokens], layer: int) -> list[Tensor]:
    output = encoder(**_padded(encoder, batch), output_hidden_states=True)
    # After its last block, a model may normalise once more.
    is_last = len(output.hidden_states or ()) <= layer + 1
    padded = output.last_hidden_state if is_last else output.hidden_states[layer]
    return [states[: len(tokens.ids)] for states, tokens in zip(padded, batch, strict=True)]


def _parts(model: Any, batch: Sequence[Tokens]) -> list[Sequence[Tokens]]:
    """The runs of a batch that can go through the model together."""
    if model.config.model_type not in UNPADDABLE:
        return [batch]
    return [list(run) for _, run in groupby(batch, key=lambda tokens: len(tokens.ids))]


def _deberta_states(encoder: Any, batch: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
    lengths = [len(tokens.ids) for tokens in batch]
    ids = torch.tensor([[i for tokens in batch for i in tokens.ids]], device=encoder.device)
    hidden = encoder.embeddings(input_ids=ids)[0]
    distances = relative.embed_distances(encoder.encoder, max(lengths))
    *blocks, last = encoder.encoder.layer
    for block in blocks:
        hidden = _run_block(block, hidden, lengths, distances=distances)
    return _run_block(last, hidden, lengths, [0, *accumulate(lengths[:-1])], distances), hidden


def _is_packable(config: Any) -> bool:
    positions = getattr(config, "position_embedding_type", "absolute")
    return config.model_type in _PACKABLE and positions == "absolute" and not config.is_decoder


def _padded(model: Any, batch: Sequence[Tokens]) -> dict[str, Tensor]:
    def pad(rows: list[list[int]], value: int) -> Tensor:
        tensors = [torch.tensor(row, device=model.device) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=value)

    inputs = {
        "input_ids": pad([tokens.ids for tokens in batch], model.config.pad_token_id or 0),
        "attention_mask": pad([[1] * len(tokens.ids) for tokens in batch], 0),
    }
    if getattr(model.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = pad([tokens.type_ids for tokens in batch], 0)
    return inputs


def _embed(encoder: Any, batch: Sequence[Tokens]) -> Tensor:
    def joined(rows: Any) -> Tensor:
        return torch.tensor([list(chain.from_iterable(rows))], device=encoder.device)

    # RoBERTa counts positions from just past its padding id.
    start = getattr(encoder.embeddings, "padding_idx", -1) + 1
    type_ids = joined(tokens.type_ids for tokens in batch)
    return encoder.embeddings(
        input_ids=joined(tokens.ids for tokens in batch),
        token_type_ids=type_ids.clamp(max=encoder.config.type_vocab_size - 1),
        position_ids=joined(range(start, start + len(tokens.ids)) for tokens in batch),
    )[0]


def _run_block(
    block: Any,
    hidden: Tensor,
    lengths: list[int],
    rows: list[int] | None = None,
    distances: Tensor | None = None,
) -> Tensor:
    """`rows` are the only tokens to compute. `distances` are DeBERTa's relative positions."""
    attention = block.attention.self
    asking = hidden[rows] if rows else hidden
    # Neighbours of equal length share one attention call.
    runs = [Run(len(list(run)), 1 if rows else length, length) for length, run in groupby(lengths)]
    biases: Iterable[Tensor | None] = [None] * len(runs)
    if distances is None:
        queries, keys = attention.query(asking), attention.key(hidden)
        values, scale = attention.value(hidden), None
    else:
        queries, keys = attention.query_proj(asking), attention.key_proj(hidden)
        values, scale = attention.value_proj(hidden), relative.scale_of(attention)
        biases = relative.position_scores(attention, distances, queries, keys, runs)
    sizes = [run.sequences * run.keys for run in runs]
    head_shape = (attention.num_attention_heads, attention.attention_head_size)
    dropout = attention.dropout.p if attention.training else 0.0
    mixed = []
    for run, bias, *parts in zip(
        runs,
        biases,
        queries.split([run.sequences * run.queries for run in runs]),
        keys.split(sizes),
        values.split(sizes),
        strict=True,
    ):
        query, key, value = (p.view(run.sequences, -1, *head_shape).transpose(1, 2) for p in parts)
        heads = attend(query, key, value, bias, dropout, scale=scale)
        mixed.append(heads.transpose(1, 2).reshape(-1, attention.all_head_size))
    attended = block.attention.output(torch.cat(mixed), asking)
    return block.output(_widen(block.intermediate, attended), attended)


def _widen(layer: Any, hidden: Tensor) -> Tensor:
    if torch.is_grad_enabled() or type(layer.intermediate_act_fn) is not GELUActivation:
        return layer(hidden)
    # In place: with two such tensors, malloc hands memory back and faults it in at each block.
    return torch.ops.aten.gelu_(layer.dense(hidden))
