"""An encoder-decoder's mean log-probability of a target text, given a source text."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from entscore.errors import InputError
from entscore.models.batching import batches
from entscore.models.cached import Scored
from entscore.models.host import isolated
from entscore.models.loading import load_tokenizer, load_whole_model
from entscore.models.source import ModelSource
from entscore.models.tokens import Tokenizer, length_limit
from entscore.settings import Settings
from entscore.support.text import TextPair


class TargetScorer:
    def __init__(self, source: ModelSource, settings: Settings) -> None:
        if source.config.get("model_type") != "bart":
            raise InputError(f"{source.name}: BARTScore needs a BART model.")
        self.network = load_whole_model("AutoModelForSeq2SeqLM", source, settings)
        tokenizer = load_tokenizer(source)
        self._tokenizer = Tokenizer(tokenizer, length_limit(tokenizer, self.network.config))
        self._budget = settings.batch_budget(self.network.device.type)

    def score(self, pairs: Sequence[TextPair]) -> Iterator[dict[TextPair, Scored]]:
        """Batch by batch, with whether a text was cut. Each distinct source is encoded once."""
        targets: dict[str, list[str]] = {}
        for source, target in pairs:
            targets.setdefault(source, []).append(target)
        texts = list(targets)
        sources = self._tokenizer.texts(texts)
        for group in batches([len(tokens.ids) for tokens in sources], self._budget):
            encoded = self._encode([sources[index].ids for index in group])
            jobs = [
                (i, states, t)
                for i, states in zip(group, encoded, strict=True)
                for t in targets[texts[i]]
            ]
            wanted = self._tokenizer.texts([target for _, _, target in jobs])
            # Each target token takes a row of logits, so these batches are the smaller.
            for batch in batches([len(tokens.ids) for tokens in wanted], self._budget // 2):
                values = self._decode([jobs[j][1] for j in batch], [wanted[j].ids for j in batch])
                yield {
                    (texts[index], target): Scored(
                        value, sources[index].was_cut or wanted[j].was_cut
                    )
                    for j, value in zip(batch, values, strict=True)
                    for index, _, target in [jobs[j]]
                }

    @isolated()
    def _encode(self, sources: list[list[int]]) -> list[Tensor]:
        ids, mask = _padded([torch.tensor(row, device=self.network.device) for row in sources])
        states = self.network.model.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return [own[: len(row)] for own, row in zip(states, sources, strict=True)]

    @isolated()
    def _decode(self, sources: list[Tensor], targets: list[list[int]]) -> list[float]:
        network, start = self.network, self.network.config.decoder_start_token_id
        states, source_mask = _padded(sources)
        ids, mask = _padded([torch.tensor([start, *row], device=network.device) for row in targets])
        hidden = network.model.decoder(
            input_ids=ids[:, :-1],
            encoder_hidden_states=states,
            encoder_attention_mask=source_mask,
            use_cache=False,
        ).last_hidden_state
        is_real = mask[:, 1:].bool()
        logits = network.lm_head(hidden[is_real]).add_(network.final_logits_bias).float()
        losses = cross_entropy(logits, ids[:, 1:][is_real], reduction="none").cpu()
        return [-float(part.mean()) for part in losses.split(list(map(len, targets)))]


def _padded(rows: list[Tensor]) -> tuple[Tensor, Tensor]:
    present = [torch.ones(len(row), dtype=torch.long, device=row.device) for row in rows]
    return pad_sequence(rows, batch_first=True), pad_sequence(present, batch_first=True)
