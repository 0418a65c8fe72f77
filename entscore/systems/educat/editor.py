"""EDUCAT and CGMH on whole stories: each sentence is edited in turn."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from entscore.errors import InputError
from entscore.judge.loading import load_judge
from entscore.models.loading import load_tokenizer, load_whole_model
from entscore.models.source import ModelSource
from entscore.models.tokens import length_limit
from entscore.settings import Settings
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import tidy
from entscore.systems.educat.chain import Chain, Move
from entscore.systems.educat.fluency import FluencyModel
from entscore.systems.educat.proposals import ProposalModel
from entscore.systems.educat.requests import (
    Answerers,
    Asking,
    Entail,
    Fill,
    Ids,
    Read,
    run_together,
)
from entscore.systems.educat.rules import Rules
from entscore.systems.gpt2 import check_gpt2
from entscore.systems.output import Output, story_rng

_LEAST_CHANCE = 1e-9


class Educat:
    def __init__(
        self, rules: Rules, lm: ModelSource, mlm: ModelSource, settings: Settings, notes: Notes
    ) -> None:
        check_gpt2(lm)
        if mlm.config.get("model_type") != "roberta":
            raise InputError(f"{mlm.name}: editing needs a RoBERTa as {option('mlm')}.")
        self._rules, self._notes = rules, notes
        self.tokenizer, masked_tokenizer = load_tokenizer(lm), load_tokenizer(mlm)
        self.lm = load_whole_model("AutoModelForCausalLM", lm, settings)
        self.mlm = load_whole_model("AutoModelForMaskedLM", mlm, settings)
        self._judge = load_judge(settings)
        if extra := set(self._judge.needs) - {"context"}:
            raise InputError(
                f"EDUCAT shows its judge a context and one sentence, and this {option('judge')} "
                f"also needs {', '.join(sorted(extra))}."
            )
        self._room = min(
            length_limit(self.tokenizer, self.lm.config),
            length_limit(masked_tokenizer, self.mlm.config) - 1,
        )
        budget = settings.batch_budget(self.mlm.device.type)
        proposals = ProposalModel(self.mlm, masked_tokenizer, self.tokenizer, budget)
        self.answerers: Answerers = {
            Read: FluencyModel(self.lm, self.tokenizer.eos_token_id).read,
            Fill: proposals.fill,
            Entail: self._entail,
        }

    def rewrite(
        self,
        stories: Sequence[Story],
        seed: int,
        candidates: int,
        width: int,
        advance: Callable[[float], object],
        trace: Callable[[str], None] | None = None,
    ) -> Iterator[Output]:
        for story in stories:
            contexts = (story.context, story.initial_context)
            if (
                max(len(self.encode(f"{c} {story.original_ending}")) for c in contexts)
                >= self._room
            ):
                raise InputError(f"{story.place}: longer than the models' {self._room} tokens.")
        chains = (self._rewrite(story, seed, candidates, advance, trace) for story in stories)
        return run_together(chains, self.answerers, width)

    def encode(self, text: str) -> Ids:
        return tuple(
            self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        )

    def decode(self, tokens: Ids) -> str:
        text = self.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return tidy(text)

    def _rewrite(
        self,
        story: Story,
        seed: int,
        candidates: int,
        advance: Callable[[float], object],
        trace: Callable[[str], None] | None,
    ) -> Asking[Output]:
        rules, rng, start = self._rules, story_rng(seed, story), (self.tokenizer.eos_token_id,)
        context, initial = (
            start + self.encode(story.context),
            start + self.encode(story.initial_context),
        )
        sentences = [self.encode(f" {sentence}") for sentence in story.original_sentences]
        late_steps = np.linspace(rules.steps - 1, rules.burn_in, candidates).round().astype(int)
        edited, visited = [], []
        for number, sentence in enumerate(sentences, 1):
            longest = (
                self._room - max(len(context), len(initial)) - sum(map(len, sentences[number:]))
            )
            chain = Chain(rules, context, initial, longest, rng)
            edited.append(
                (
                    yield from chain.run(
                        sentence, partial(advance, 1 / (len(sentences) * rules.steps))
                    )
                )
            )
            visited.append([chain.visited[step] for step in late_steps])
            context, initial = context + edited[-1], initial + sentence
            for move in chain.moves:
                if trace:
                    trace(f"{story.key} sentence {number} {self._describe(move)}")
        endings = [
            " ".join(map(self.decode, parts)) for parts in [edited, *zip(*visited, strict=True)]
        ]
        return Output(story, tidy(endings[0]), tuple(map(tidy, endings[1:])))

    def _describe(self, move: Move) -> str:
        shown = (move.old if move.edit == "delete" else move.new).tokens[move.position]
        return (
            f"step {move.step + 1}: {move.edit} {self.tokenizer.decode([shown])!r} at "
            f"{move.position}, log pi {move.new.log_pi:.2f}: {self.decode(move.new.tokens)}"
        )

    def _entail(self, requests: Sequence[Entail]) -> list[float]:
        pairs = [(self.decode(context), self.decode(sentence)) for context, sentence in requests]
        return [
            math.log(max(v.fit, _LEAST_CHANCE)) for v in self._judge.judge_pairs(pairs, self._notes)
        ]
