"""A text encoder for BERTScore."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from transformers import GPT2Tokenizer, RobertaTokenizer

from entscore.errors import InputError
from entscore.models.batching import batches
from entscore.models.encoding import Encoding
from entscore.models.host import isolated
from entscore.models.loading import load_model, load_tokenizer, place, require_weights
from entscore.models.packed import Tokens, encode
from entscore.models.source import ModelSource
from entscore.models.tokens import Tokenizer, length_limit
from entscore.settings import Settings

_BLOCK_LISTS = ("encoder.layer", "transformer.layer", "layer", "layers")


class Encoder:
    def __init__(self, source: ModelSource, layer: int, settings: Settings) -> None:
        network, missing = load_model("AutoModel", source, settings.float_format)
        require_weights(source, {name for name in missing if "pooler" not in name})
        if network.config.is_encoder_decoder:
            raise InputError(f"{source.name}: BERTScore here takes encoder-only models.")
        _drop_blocks_after(network, layer)
        self._network = place(network, settings)
        self._layer, self._budget = layer, settings.batch_budget(network.device.type)
        tokenizer = load_tokenizer(source)
        self._tokenizer = Tokenizer(tokenizer, length_limit(tokenizer, network.config))
        self._markers = {tokenizer.cls_token_id, tokenizer.sep_token_id}
        self._prefix = " " if _gets_leading_space(tokenizer, network.config) else ""

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        return self._tokenizer.texts([self._prefix + text for text in texts])

    def encode(self, texts: Sequence[str]) -> Iterator[dict[str, Encoding]]:
        """Batch by batch."""
        tokens = self.tokenize(texts)
        for batch in batches([len(row.ids) for row in tokens], self._budget):
            with isolated():
                states = encode(self._network, [tokens[index] for index in batch], self._layer)
            yield {
                texts[index]: Encoding.build(
                    [-1 if token in self._markers else token for token in tokens[index].ids],
                    vectors.float().cpu().numpy(),
                    tokens[index].was_cut,
                )
                for index, vectors in zip(batch, states, strict=True)
            }


def _drop_blocks_after(network: Any, layer: int) -> None:
    """As the bert-score package does, so that a model's final norm applies to the chosen layer."""
    # DeBERTa-v2 cannot run without a block.
    kept = max(layer, int(network.config.model_type == "deberta-v2"))
    for name in _BLOCK_LISTS:
        with suppress(AttributeError):
            del network.get_submodule(name)[kept:]
            return


def _gets_leading_space(tokenizer: Any, config: Any) -> bool:
    """The bert-score package gives the first word one under RoBERTa's and GPT-2's pieces alone."""
    is_byte_level = type(tokenizer.backend_tokenizer.pre_tokenizer).__name__ == "ByteLevel"
    has_their_class = isinstance(tokenizer, RobertaTokenizer | GPT2Tokenizer)
    return is_byte_level and (has_their_class or config.model_type == "roberta")
