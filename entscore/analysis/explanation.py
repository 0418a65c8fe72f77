"""Why the judge scores one ending as it does."""

from typing import Any

from entscore.errors import InputError
from entscore.metrics.entailment import Entailment
from entscore.scoring.signature import Signature, describe_stories
from entscore.stories import Story
from entscore.support.notes import Notes
from entscore.support.text import is_blank, split_sentences

SCHEMA = 1


def explain(story: Story, ending: str, judge: Entailment, notes: Notes) -> dict[str, Any]:
    """The score, the score without each sentence in turn, and the score in the initial context."""
    if not story.context:
        raise InputError(f"{story.place}: the judge needs the story's counterfactual. Add it.")
    sentences = [] if is_blank(ending) else split_sentences(ending)
    shortened = [" ".join(sentences[:i] + sentences[i + 1 :]) for i in range(len(sentences))]
    pairs = [(story.context, text) for text in [" ".join(sentences), *shortened]]
    pairs += [(story.initial_context, " ".join(sentences))] * bool(story.initial)
    judged = judge.judge(pairs, notes)
    if any(was_cut for _, was_cut in judged):
        notes.add("The text was cut to the judge's length.")
    score, *rest = (100 * chance for chance, _ in judged)
    rows: list[dict[str, Any]] = [
        {"text": text, "without": without, "change": without - score}
        for text, without in zip(sentences, rest, strict=False)
    ]
    worst = max(range(len(rows)), key=lambda index: rows[index]["change"], default=None)
    parts = {"data": describe_stories([story], {"context"}), "entscore": judge.describe()}
    return {
        "schema": SCHEMA,
        "signature": str(Signature(parts, {})),
        "story_id": story.key,
        "context": story.context,
        "entscore": score,
        "under_initial_context": rest[-1] if story.initial else None,
        "sentences": rows,
        "objects_to": worst + 1 if worst is not None and rows[worst]["change"] > 0 else None,
        "warnings": notes.messages,
    }
