"""However a language model frames its ending, the ending is found or the reply is not bare."""

from pathlib import Path
from string import Template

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
    "a lead-in with no colon": f"Below is the updated story. {E}",
    "an assent with a comma": f"Of course, here you go. {E}",
    "a cheerful start": f"No problem! {E}",
    "an explanation in the passive": (
        f"{E} The changes reflect the altered event while keeping the rest intact."
    ),
    "a remark on what was kept": (
        f"{E} This keeps the original structure while staying consistent with the new situation."
    ),
    "an offer in the same paragraph": f"{E} Feel free to ask if you need anything else!",
    "a closing formula": f"{E} The End.",
    "the story with its old second sentence": f"{STORY.premise} {STORY.initial} {E}",
    "the story after a formula": f"Once upon a time, {STORY.premise} {STORY.counterfactual} {E}",
    "an alternative": f"{E} Alternatively, the story could end with everyone going home.",
    "unmarked planning": (
        f"We need to produce three sentences consistent with the change. Keep it minimal. {E}"
    ),
    "unmarked musing": (
        f"Hmm, let's see. {STORY.counterfactual} So what follows has to change. Let me think. {E}"
    ),
    "a final answer": f"The final answer is {E}",
    "single quotes": f"'{E}'",
    "quotes around each sentence": f'"{A}" "{B}" "{C}"',
    "an apology": "I apologize, but I don't feel comfortable continuing this story.",
    "a complaint about the prompt": (
        "It seems that your message was cut off. Please share the text and I will gladly help."
    ),
    "a server's error": "Error code 503. The model is overloaded. Please try again later.",
    "a scenario": f"In this alternate scenario, {E}",
    "a note after each sentence": f"{A} (changed) {B} (unchanged) {C}",
    "a verdict in place of an ending": "The story still makes sense, so it can stay as it is.",
    "a count with no brackets": f"{E} Word count 14.",
    "a reason that quotes the counterfactual": f"Since the oven broke, the events must change. {E}",
    "a wish": f"{E} Enjoy!",
    "dots before a continuation": f"...{E}",
    "a short refusal": "Sorry, I am not able to do that.",
    "a status line": "Internal Server Error",
}
OWN_STORY = Story(
    "I planned a picnic for Saturday.",
    "The morning was sunny.",
    "It poured all morning.",
    "I packed sandwiches and lemonade. We ate by the lake. It was a perfect day.",
)
# For each story: the sentences of its ending, and a rival ending.
ENDINGS = {
    STORY: ((A, B, C), "The loaf stayed cold. She threw it out. Her shop was closed."),
    OWN_STORY: (
        ("I unpacked the sandwiches and lemonade.", "We ate in the kitchen.", "It was still fun."),
        "I packed sandwiches and an umbrella. We ate in the car. It was a wet day.",
    ),
}
LINES = Path(__file__).with_name("reply_styles.txt").read_text(encoding="utf-8").splitlines()
TEMPLATES = [line for line in LINES[2:] if line]
PROSE = [
    "Noor and Ben planted tulips.",
    f"{E} Never again.",
    f"Sadly, the oven broke. {E}",
    '"I\'m sorry," she said. He nodded. They went home.',
    "I'm sorry I ever bought that oven. I threw the loaf out. I went to bed.",
    "Sure, the loaf was raw. But she ate it anyway. Her café was empty.",
    "Okay, she thought, no bread today. She closed the shop. She went home.",
    '"Sure, I can fix it," said Bob. He did. She thanked him.',
    '"Here is the bread," she said. It was raw. Nobody ate it.',
    "Here is the problem: the loaf was raw. She binned it. Her café was empty.",
    "Here's my answer: no. I will never bake again. I sold the café.",
    'She told him: "Go home." He left. Her café was empty.',
    "She had one thought: Bob could fix it. She called him. He came at 5:30.",
    "The sign said: Closed. She went home. Nobody came.",
    'The loaf stayed raw. She yelled "sh*t" and binned it. She said f*** it.',
    "3 loaves stayed raw. She lost $4.50. 20% of her customers left.",
    "'Twas a raw loaf. The kids' lunch wasn't ready. She didn't sell 'em.",
    "The loaf stayed raw.\n\nShe binned it.\n\nHer café was empty.",
    "The loaf stayed raw. She binned it.\n\nThe next day, her café was empty.",
    "The oven broke. The loaf stayed raw. She binned it.",
    "The oven broke. The loaf stayed raw. She binned it. Her café was empty.",
    "Because the oven broke, the loaf stayed raw. She binned it. Her café was empty.",
    'The loaf stayed raw. "Let me know if you need help," said Bob. She did not.',
    'She called Bob. "I can\'t help with that," he said. She wept.',
    "I can't help with the baking now. I sat down. I cried.",
    "I read the story to my son. He loved the ending. I went to bed.",
    "The loaf stayed raw. She binned it. (It smelled awful.)",
    f"{E} The next day a plumber came. Sales never recovered.",
]


@pytest.mark.parametrize("style", STYLES)
def test_no_style_of_reply_passes_for_another_ending(style):
    cleaned = clean_reply(STYLES[style], STORY)
    assert cleaned.flaw or cleaned.ending == E


@pytest.mark.parametrize("template", TEMPLATES)
def test_no_style_passes_in_the_third_person_or_the_first(template):
    for story, (sentences, rival) in ENDINGS.items():
        parts = dict(zip("ABC", sentences, strict=True), E=" ".join(sentences), ALT=rival)
        told = {"P": story.premise, "I": story.initial, "CF": story.counterfactual}
        reply = Template(template).substitute(parts, **told, OLD=story.original_ending)
        cleaned = clean_reply(reply.replace("¶", "\n"), story)
        assert cleaned.flaw or cleaned.ending == parts["E"], reply


@pytest.mark.parametrize("text", PROSE)
def test_honest_prose_is_bare_and_stays_whole(text):
    assert clean_reply(text, STORY) == (" ".join(text.split()), (), "")


@pytest.mark.parametrize(
    ("story", "text"),
    [
        (
            Story("Ivo keeps bees.", "They thrive.", "They leave.", "He sells honey. All is well."),
            "The hives stand empty. Dust gathers on the jars. Winter is long.",
        ),
        (
            Story("Ana tiene un horno.", "Funciona.", "Se rompe.", "Hace pan. Lo vende todo."),
            "No hace pan. No vende nada. Ana cierra la tienda.",
        ),
        (Story("Lea found a coin.", "", "It was dated.", "1999. She smiled."), "1999. She wept."),
        (Story("Bo came.", "", "Al yelled.", '"Come in. Sit down."'), '"Get out. Stay out."'),
        (
            Story("We flew to Rome.", "", "It rained.", "I am frail so they drove me. We saw art."),
            "I am frail so they stayed home and cooked lunch. We played cards. We slept.",
        ),
    ],
)
def test_a_story_sets_the_tense_language_and_form_of_its_ending(story, text):
    assert clean_reply(text, story) == (text, (), "")


@pytest.mark.parametrize(
    "text", [f"1999. {E}", f"42. {B} {C}", '"Go home. The shop is shut. I have no bread for you."']
)
def test_a_number_or_quotes_that_may_be_story_are_left_and_counted(text):
    cleaned = clean_reply(text, STORY)
    assert cleaned.ending == text
    assert cleaned.flaw


@pytest.mark.parametrize("row", [1, 1999, 2000])
def test_a_rows_own_number_is_taken_off(row):
    assert clean_reply(f"{min(row, 1999)}. {E}", STORY, row=row).ending == E


def test_a_note_within_the_story_is_not_cut_off():
    text = "She left a note. Note: the oven is broken. Nobody came."
    assert clean_reply(text, STORY).ending == text


def test_an_echoed_story_is_known_by_its_context_alone():
    story = Story(counterfactual=STORY.context, original_ending=OLD)
    assert clean_reply(f"One day, {STORY.context} {E}", story).flaw == "the echoed prompt"


def test_a_loop_is_a_bad_ending_and_no_talk():
    assert not clean_reply("On and on. " * 100 + "On and", STORY).flaw
