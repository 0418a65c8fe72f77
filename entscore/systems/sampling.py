"""Sampling three sentences after each story's context, many stories at once."""

import inspect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from entscore.errors import InputError
from entscore.models.host import isolated
from entscore.models.loading import load_tokenizer, load_whole_model
from entscore.models.source import ModelSource
from entscore.models.tokens import length_limit
from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.text import split_sentences, tidy
from entscore.systems.output import Output, story_rng

SENTENCES = 3
MAX_NEW_TOKENS = 96
TOP_K = 40
TEMPERATURE = 0.7


class Prompt(NamedTuple):
    ids: list[int]
    max_new_tokens: int


class Sampler:
    # If there is one, an ending stops before this text.
    stop_text: str | None = None

    def __init__(self, lm: ModelSource, settings: Settings) -> None:
        self._tokenizer = load_tokenizer(lm)
        self._network = load_whole_model("AutoModelForCausalLM", lm, settings)
        self._room = length_limit(self._tokenizer, self._network.config) - MAX_NEW_TOKENS
        # transformers renamed this within version 5.
        takes = inspect.signature(self._network.forward).parameters
        self._cache_name = "cache" if "cache" in takes else "past_key_values"

    def rewrite(
        self, stories: Sequence[Story], seed: int, candidates: int, width: int
    ) -> Iterator[Output]:
        samples = max(candidates, 1)
        prompts = sorted(((self.prompt(s), s) for s in stories), key=lambda pair: len(pair[0].ids))
        jobs = [(prompt, story, sample) for prompt, story in prompts for sample in range(samples)]
        endings: list[str] = []
        for start in range(0, len(jobs), width):
            batch = jobs[start : start + width]
            rngs = [story_rng(seed, story, sample) for _, story, sample in batch]
            texts = self._sample([prompt for prompt, _, _ in batch], rngs)
            for (_, story, _), text in zip(batch, texts, strict=True):
                endings.append(text)
                if len(endings) == samples:
                    yield Output(story, endings[0], tuple(endings[:candidates]))
                    endings = []

    def prompt(self, story: Story) -> Prompt:
        ids = self._tokenizer.encode(
            story.context, add_special_tokens=False, split_special_tokens=True
        )
        if len(ids) >= self._room:
            raise InputError(f"{story.place}: the context is too long for the language model.")
        start = self._tokenizer.bos_token_id
        return Prompt(ids if start is None else [start, *ids], MAX_NEW_TOKENS)

    @isolated()
    def _sample(self, batch: list[Prompt], rngs: list[np.random.Generator]) -> list[str]:
        prompts = [prompt.ids for prompt in batch]
        device, longest = self._network.device, max(map(len, prompts))
        ids = torch.tensor([[0] * (longest - len(p)) + p for p in prompts], device=device)
        mask = torch.tensor(
            [[0] * (longest - len(p)) + [1] * len(p) for p in prompts], device=device
        )
        written: list[list[int]] = [[] for _ in prompts]
        active, cache = list(range(len(prompts))), None
        while True:
            result = self._network(
                input_ids=ids,
                attention_mask=mask,
                position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :],
                use_cache=True,
                logits_to_keep=1,
                **{self._cache_name: cache},
            )
            for row, logits in zip(active, result.logits[:, -1].float().cpu(), strict=True):
                written[row].append(_draw(logits, rngs[row]))
            going = [
                i for i, row in enumerate(active) if not self._is_finished(written[row], batch[row])
            ]
            if not going:
                break
            cache = result[self._cache_name]
            if len(going) < len(active):
                cache.batch_select_indices(torch.tensor(going, device=device))
            active = [active[index] for index in going]
            ids = torch.tensor([written[row][-1:] for row in active], device=device)
            mask = torch.cat([mask[going], torch.ones_like(ids)], 1)
        return [self._read(tokens)[0] for tokens in written]

    def _read(self, tokens: list[int]) -> tuple[str, bool]:
        """The ending so far, and whether the text has gone past its end."""
        text = self._tokenizer.decode(tokens, skip_special_tokens=True)
        ending = text.partition(self.stop_text)[0] if self.stop_text else text
        sentences = split_sentences(tidy(ending))
        return " ".join(sentences[:SENTENCES]), ending != text or len(sentences) > SENTENCES

    def _is_finished(self, tokens: list[int], prompt: Prompt) -> bool:
        is_full = len(tokens) >= prompt.max_new_tokens
        return is_full or tokens[-1] == self._tokenizer.eos_token_id or self._read(tokens)[1]


def _draw(logits: torch.Tensor, rng: np.random.Generator) -> int:
    # In order of id, so that a near tie in the last digits cannot reorder the draw.
    top = logits.topk(min(TOP_K, len(logits))).indices.sort().values
    return int(rng.choice(top.numpy(), p=(logits[top].double() / TEMPERATURE).softmax(0).numpy()))
