"""An ending as edits against its story, so that an entry holds none of the data's text."""

from collections.abc import Sequence

from entscore.stories import Story

# [start, stop] copies words of the story; a string is a new word.
Patch = Sequence[str | Sequence[int]]


def _source(story: Story) -> list[str]:
    return f"{story.original_ending} {story.context}".split()


def make_patch(story: Story, ending: str) -> Patch:
    source, words = _source(story), ending.split()
    patch: list[str | list[int]] = []
    done = 0
    while done < len(words):
        lengths = [_shared_length(source[start:], words[done:]) for start in range(len(source))]
        longest = max(lengths, default=0)
        patch.append(
            [lengths.index(longest), lengths.index(longest) + longest] if longest else words[done]
        )
        done += max(longest, 1)
    return patch


def apply_patch(story: Story, patch: Patch) -> str:
    source = _source(story)
    return " ".join(p if isinstance(p, str) else " ".join(source[p[0] : p[1]]) for p in patch)


def _shared_length(first: list[str], second: list[str]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
