"""Sampling after the prompt that a rewriter was trained for."""

from entscore.models.source import ModelSource
from entscore.rewriter.folder import read_tuning
from entscore.rewriter.methods import BAR
from entscore.rewriter.prompt import Framer
from entscore.settings import Settings
from entscore.stories import Story
from entscore.systems.sampling import Prompt, Sampler


class TunedSampler(Sampler):
    # A bar follows the ending in the prompt, so the model may put one after its own.
    stop_text = BAR

    def __init__(self, lm: ModelSource, settings: Settings) -> None:
        super().__init__(lm, settings)
        self._tuning = read_tuning(lm)
        self._framer = Framer(self._tokenizer, *self._tuning)

    def prompt(self, story: Story) -> Prompt:
        ids = self._framer.prompt(story)
        return Prompt(ids, self._tuning.max_tokens - len(ids))
