"""A text encoder for BERTScore."""

from collections.abc import Iterator, Sequence

from entscore.errors import InputError
from entscore.models.batching import batches
from entscore.models.encoding import Encoding
from entscore.models.host import isolated
from entscore.models.loading import load_model, load_tokenizer, place, require_weights
from entscore.models.packed import Tokens, encode
from entscore.models.source import ModelSource
from entscore.models.tokens import Tokenizer, length_limit
from entscore.settings import Settings


class Encoder:
    def __init__(self, source: ModelSource, layer: int, settings: Settings) -> None:
        network, missing = load_model("AutoModel", source)
        require_weights(source, {name for name in missing if "pooler" not in name})
        if network.config.is_encoder_decoder:
            raise InputError(f"{source.name}: BERTScore here takes encoder-only models.")
        if network.config.model_type in ("bert", "roberta", "xlm-roberta"):
            del network.encoder.layer[max(layer, 1) :]
        self._network = place(network, settings.device, settings.precision)
        self._layer, self._budget = layer, settings.batch_tokens
        tokenizer = load_tokenizer(source)
        self._tokenizer = Tokenizer(tokenizer, length_limit(tokenizer, network.config))
        self._markers = {tokenizer.cls_token_id, tokenizer.sep_token_id}
        # Byte-level pieces carry their leading space, and BERTScore gives the first word one too.
        splitter = type(tokenizer.backend_tokenizer.pre_tokenizer).__name__
        self._prefix = " " * (splitter == "ByteLevel")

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
