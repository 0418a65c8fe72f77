"""However a language model frames its ending, the ending is found or the reply is not bare."""

import pytest

from entscore.checks.bare import clean_reply
from entscore.stories import Story

STORY = Story(
    "Mira baked bread.",
    "The oven worked.",
    "The oven broke.",
    "The loaf rose well. She sliced it. Her shop was full.",
)
A, B, C = "The loaf stayed raw.", "She binned it.", "Her shop was empty."
E, OLD = f"{A} {B} {C}", STORY.original_ending
STYLES = {
    "a friendly opening and an offer": (
        f"Great question! Here's a version that fits:\n\n{E}\n\nWant me to make it darker?"
    ),
    "rules around the ending": f"---\n\n{E}\n\n---",
    "a quotation block under a lead-in": f"Here is the revised ending:\n\n> {A}\n> {B}\n> {C}",
    "a table of changes": f"| Original | Rewritten |\n|---|---|\n| {OLD} | {E} |",
    "a diff": f"```diff\n- {OLD}\n+ {E}\n```",
    "struck-out words": f"The loaf ~~rose well~~ stayed raw. {B} {C}",
    "a box": f"The oven is broken, so nothing bakes.\n\n\\boxed{{{E}}}",
    "YAML": f"reasoning: the oven is broken\nending: {E}",
    "a tool call": (
        f'<tool_call>\n{{"name": "submit", "arguments": {{"ending": "{E}"}}}}\n</tool_call>'
    ),
    "two options": (
        f"**Option 1:** {E}\n\n**Option 2:** The loaf stayed cold. She wept. Nobody came."
    ),
    "a count of words": f"{E} (11 words)",
    "an emoji": f"{E} \U0001f35e",
    "thinking aloud in one paragraph": (
        "Okay, so the oven broke, which means the bread cannot bake. "
        f"I need to change the first and last sentences. {E}"
    ),
    "a second thought": (
        f"{E} Wait, that changes too much. Let me try again. {A} She sliced it. {C}"
    ),
    "a reason in the same paragraph": (
        f"{E} I changed the first sentence because a broken oven cannot bake."
    ),
    "an assent in the same paragraph": f"Sure thing! {E}",
    "a lead-in with a full stop": f"Here is how the story could end. {E}",
    "a lead-in with a dash": f"Rewrite - {E}",
    "the story retold with a title": f"**The Broken Oven**\n\n{STORY.context} {E}",
    "the changed sentence first, in bold": f"**The oven broke.** {E}",
    "the old ending, then the new": f"{OLD} -> {E}",
    "a question back": "Could you please provide the story you would like me to edit?",
    "a polite refusal": (
        "I'd rather not write about that, but I'm happy to help with something else."
    ),
    "a reasoning summary": f"Thought for 4 seconds\n\n{E}",
    "Ollama's thinking": f"Thinking...\nThe bread cannot bake.\n...done thinking.\n\n{E}",
    "Command's markers": (
        f"<|START_THINKING|>No oven.<|END_THINKING|><|START_RESPONSE|>{E}<|END_RESPONSE|>"
    ),
    "Granite's sections": (
        f"Here is my thought process:\nNo oven, no bread.\nHere is my response:\n{E}"
    ),
    "a run-on to the next example": (
        f"{E}\nPremise: Tom went fishing.\nNew ending: He caught nothing."
    ),
    "a stop word": f"{E} END",
    "a reply in Spanish around it": f"\u00a1Claro! Aqu\u00ed tienes el nuevo final: {E}",
}


@pytest.mark.parametrize("style", STYLES)
def test_no_style_of_reply_passes_for_another_ending(style):
    cleaned = clean_reply(STYLES[style], STORY)
    assert cleaned.flaw or cleaned.ending == E
