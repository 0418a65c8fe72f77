"""What a bare ending is."""

from entscore.checks.wrapping import WRAPPINGS, unwrap
from entscore.stories import Story
from entscore.support.text import tidy


def clean_ending(text: str, story: Story) -> str:
    """A reply without all that is certainly no part of its ending."""
    return unwrap(tidy(text), story, list(WRAPPINGS))[0]
