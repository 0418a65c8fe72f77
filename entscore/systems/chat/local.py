"""An instruction-tuned model that runs in this process."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import torch
from jinja2 import TemplateError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, LogitsProcessorList

from entscore.checks.wrapping import without_reasoning
from entscore.errors import InputError
from entscore.models.chat_protocol import Reply
from entscore.models.host import isolated
from entscore.models.loading import load_tokenizer, load_whole_model
from entscore.models.source import ModelSource
from entscore.settings import Settings
from entscore.support.spelling import option
from entscore.systems.chat.replies import Decoding, Question
from entscore.systems.output import Output

_LONGEST_MARK = 40


class LocalModel:
    def __init__(self, source: ModelSource, settings: Settings, decoding: Decoding) -> None:
        self._name, self._decoding = source.name, decoding
        self._tokenizer = load_tokenizer(source)
        added = self._tokenizer.added_tokens_decoder.values()
        self._special_tokens = [token.content for token in added if token.special]
        self._has_encoder = bool(source.config.get("is_encoder_decoder"))
        if not (self._has_encoder or self._tokenizer.chat_template):
            raise InputError(
                f"{source.name} has no chat template. Give an instruction-tuned model as "
                f"{option('lm')}, or run this one with zero-shot."
            )
        kind = "AutoModelForSeq2SeqLM" if self._has_encoder else "AutoModelForCausalLM"
        self._network = load_whole_model(kind, source, settings)
        own = self._network.generation_config
        stops = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        self._stops = sorted({*stops, self._tokenizer.eos_token_id} - {None})
        # A model's own penalties and sampling settings would change its replies unrecorded.
        self._network.generation_config = GenerationConfig(
            max_new_tokens=decoding.max_tokens,
            eos_token_id=self._stops or None,
            pad_token_id=self._tokenizer.pad_token_id or 0,
            bos_token_id=own.bos_token_id,
            decoder_start_token_id=own.decoder_start_token_id,
        )

    def answer(self, questions: Sequence[Question], width: int) -> Iterator[Output]:
        prompts = sorted(((self._prompt(q), q) for q in questions), key=lambda pair: len(pair[0]))
        jobs = [(ids, question, seed) for ids, question in prompts for seed in question.seeds]
        replies: list[Reply] = []
        for start in range(0, len(jobs), width):
            ids, asked, seeds = zip(*jobs[start : start + width], strict=True)
            for question, reply in zip(asked, self._reply(ids, seeds), strict=True):
                replies.append(reply)
                if len(replies) == len(question.seeds):
                    yield question.output(replies, self._decoding)
                    replies = []

    def _prompt(self, question: Question) -> list[int]:
        has_template = bool(self._tokenizer.chat_template)
        ids = self._tokenizer.encode(
            self._text(question.messages), add_special_tokens=not has_template, verbose=False
        )
        # T5's positions are relative, so it states no limit.
        limit = getattr(self._network.config.get_text_config(), "max_position_embeddings", None)
        longest = self._decoding.max_tokens
        needed = max(len(ids), longest) if self._has_encoder else len(ids) + longest
        if limit and needed > limit:
            raise InputError(
                f"{question.story.place}: a prompt of {len(ids):,} tokens and a reply of "
                f"{longest:,} are too long for the model's {limit:,}. "
                f"Lower {option('shots')} or {option('max_tokens')}."
            )
        return ids

    def _text(self, messages: list[dict[str, str]]) -> str:
        if not self._tokenizer.chat_template:
            joints = {"user": " ", "assistant": "\n\n"}
            return "".join(m["content"] + joints[m["role"]] for m in messages).rstrip()
        template = _fixed_clock() + self._tokenizer.get_chat_template()
        try:
            return self._tokenizer.apply_chat_template(
                messages, chat_template=template, tokenize=False, add_generation_prompt=True
            )
        except TemplateError as error:
            raise InputError(f"{self._name}: its chat template fails: {error}") from error

    @isolated()
    def _reply(self, prompts: Sequence[list[int]], seeds: Sequence[int]) -> list[Reply]:
        rows = [torch.tensor(ids, device=self._network.device) for ids in prompts]
        side = "right" if self._has_encoder else "left"
        ids = pad_sequence(rows, batch_first=True, padding_side=side)
        mask = pad_sequence(list(map(torch.ones_like, rows)), batch_first=True, padding_side=side)
        temperature = self._decoding.temperature
        noise = LogitsProcessorList([_GumbelNoise(seeds, temperature)] if temperature else [])
        written = self._network.generate(ids, attention_mask=mask, logits_processor=noise)
        start = 1 if self._has_encoder else ids.shape[1]
        return list(map(self._read, prompts, written[:, start:].tolist()))

    def _read(self, prompt: list[int], tokens: list[int]) -> Reply:
        end = next((index for index, token in enumerate(tokens) if token in self._stops), None)
        # The marks around reasoning may be special tokens, so those go last.
        opened = "<think>" if _opens_reasoning(self._tokenizer.decode(prompt)) else ""
        text = without_reasoning(opened + self._tokenizer.decode(tokens[:end]))
        for special in self._special_tokens:
            text = text.replace(special, "")
        return Reply(text, "cut_off" if end is None else "ok")


def _opens_reasoning(prompt: str) -> bool:
    """Whether the chat template ends by opening a thought, which the reply then continues."""
    return not without_reasoning(f"{prompt.rstrip()[-_LONGEST_MARK:]} reply").endswith("reply")


def _fixed_clock() -> str:
    """Shadows the function by which a template writes today's date into the prompt.

    It is written in Jinja, since transformers passes a template only plain data.
    """
    parts = {code: datetime(2025, 1, 1).strftime(f"%{code}") for code in "aAbBdeFHIjmMpSTyYzZ"}
    parts |= {f"-{code}": str(int(parts[code])) for code in "dHIm"}
    filled = "".join(f"|replace('%{code}', '{text}')" for code, text in parts.items())
    return "{% macro strftime_now(form) %}{{ form" + filled + " }}{% endmacro %}"


class _GumbelNoise:
    """Makes the greedy choice a sample. Each row has its own draws, whatever shares its batch."""

    def __init__(self, seeds: Sequence[int], temperature: float) -> None:
        self._rngs, self._temperature = [np.random.default_rng(s) for s in seeds], temperature

    def __call__(self, _: Any, logits: Tensor) -> Tensor:
        noise = np.stack([rng.gumbel(size=logits.shape[1]) for rng in self._rngs])
        return logits + self._temperature * torch.from_numpy(noise).to(logits)
