"""The conversation for a story: worked examples, then the prompt."""

import random
import re
from itertools import islice

from entscore.errors import InputError
from entscore.models.chat_protocol import read_prompt_file
from entscore.stories import Story
from entscore.support.hashing import SHORT, digest
from entscore.support.notes import Notes
from entscore.support.spelling import option
from entscore.support.text import count_of, fingerprint

DEFAULT_TEMPLATE = """\
The second sentence of this story has been changed. Rewrite the ending so that it fits the new \
second sentence. Change as few words as you can. Reply with the new ending and nothing else.

First sentence: {premise}
Original second sentence: {initial}
Original ending: {original_ending}
New second sentence: {counterfactual}
New ending:"""
_FIELDS = ("premise", "initial", "counterfactual", "original_ending")
# Other braces are left alone, so that a template can show JSON.
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def read_template(path: str | None) -> str:
    if path is None:
        return DEFAULT_TEMPLATE
    template = read_prompt_file(path, "prompt")
    used, known = _PLACEHOLDER.findall(template), ", ".join(f"{{{name}}}" for name in _FIELDS)
    for name in used:
        if name not in _FIELDS:
            raise InputError(f"{path}: a prompt cannot hold {{{name}}}. Use {known}.")
    if not used:
        raise InputError(f"{path}: the prompt holds no part of the story. Use {known}.")
    return template


class Prompter:
    def __init__(self, template: str) -> None:
        self._template, self._shots = template, 0
        self._examples: list[Story] = []
        self.fields: list[str] = _PLACEHOLDER.findall(template)

    def draw_examples(self, shots: int, source: str, seed: int, notes: Notes) -> None:
        """Every story gets the same examples, unless one of them is that story."""
        from entscore.io.data import read_stories

        self._shots = shots
        self._examples = list(filter(self._is_example, read_stories(source, notes)))
        random.Random(seed).shuffle(self._examples)

    def messages(self, story: Story) -> list[dict[str, str]]:
        others = (example for example in self._examples if not _share_a_story(example, story))
        examples = list(islice(others, self._shots))
        if len(examples) < self._shots:
            raise InputError(
                f"{story.place}: {option('shots')} asks for {self._shots}, but "
                f"{option('shots_from')} has {count_of(len(examples), 'usable example')} of other "
                f"stories. Each needs {', '.join(dict.fromkeys(self.fields))} and an edited ending."
            )
        messages = []
        for example in examples:
            messages.append({"role": "user", "content": self._fill(example)})
            messages.append({"role": "assistant", "content": example.references[0]})
        return [*messages, {"role": "user", "content": self._fill(story)}]

    def describe(self) -> dict[str, object]:
        parts: dict[str, object] = {"prompt": digest(self._template)[:SHORT], "shots": self._shots}
        if self._shots:
            shown = [(self._fill(example), example.references[0]) for example in self._examples]
            parts["examples"] = digest(shown)[:SHORT]
        return parts

    def _fill(self, story: Story) -> str:
        return _PLACEHOLDER.sub(lambda found: getattr(story, found[1]), self._template)

    def _is_example(self, story: Story) -> bool:
        """An edited ending that only copies the original would teach copying."""
        if not (story.references and all(getattr(story, name) for name in self.fields)):
            return False
        return fingerprint(story.references[0]) != fingerprint(story.original_ending)


def _share_a_story(one: Story, other: Story) -> bool:
    """One story may come with several counterfactuals, whose endings would give each other away."""
    return any(
        getattr(one, name) and fingerprint(getattr(one, name)) == fingerprint(getattr(other, name))
        for name in ("premise", "context", "original_ending")
    )
