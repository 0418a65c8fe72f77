"""The original ending, unchanged."""

from entscore.systems.output import Output
from entscore.systems.record import Rewriter

SYSTEM = Rewriter(
    "copy",
    lambda stories, plan: (Output(story, story.original_ending) for story in stories),
    needs=["original_ending"],
    describe=lambda plan: {},
)
