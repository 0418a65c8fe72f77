"""DELOREAN (Qin et al. 2020): GPT-2's logits, pulled towards the original ending as it writes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from entscore.errors import InputError
from entscore.models.source import find_model
from entscore.stories import Story
from entscore.support.spelling import option
from entscore.support.text import tidy
from entscore.systems.common import CANDIDATES, LM, WIDTH, describe_model
from entscore.systems.delorean.grid import Grid
from entscore.systems.output import Output
from entscore.systems.record import Plan, Rewriter, SystemOption

GRID = Grid()
# The step size is relative to the size of the logits, and was chosen for this model.
PAPER_LM = replace(LM, default="openai-community/gpt2-medium")
RANKER = SystemOption(
    "ranker", str, "google-bert/bert-base-cased", "The BERT that ranks candidates.", "DIR|ID"
)


def _rewrite(stories: Sequence[Story], plan: Plan) -> Iterator[Output]:
    from entscore.models.loading import load_tokenizer, load_whole_model
    from entscore.systems.delorean.ranking import NextSentenceModel, choose
    from entscore.systems.delorean.writer import SentenceWriter
    from entscore.systems.gpt2 import check_gpt2

    lm = find_model(plan.options["lm"])
    check_gpt2(lm)
    ranker = NextSentenceModel(find_model(plan.options["ranker"]), plan.settings)
    network = load_whole_model("AutoModelForCausalLM", lm, plan.settings)
    writer = SentenceWriter(network, load_tokenizer(lm), GRID)
    for story, candidates in writer.write(stories, plan.options["width"], plan.advance):
        best = choose(story.context, candidates, ranker.score)
        endings = tuple(tidy(" ".join(sentences)) for sentences in candidates)
        prediction = story.original_ending if best is None else endings[best]
        yield Output(story, prediction, endings[: plan.options["candidates"]])


def _describe(plan: Plan) -> dict[str, Any]:
    if plan.settings.precision != "fp32":
        raise InputError(
            f"delorean needs {option('precision', 'fp32')}: other formats change its gradient."
        )
    if plan.options["candidates"] > len(GRID.runs):
        raise InputError(f"{option('candidates')}: delorean has only {len(GRID.runs)} a story.")
    return {
        "candidates": plan.options["candidates"],
        "passes": ",".join(map(str, GRID.passes)),
        "iterations": ",".join(map(str, GRID.iterations)),
        "step_size": GRID.step_size,
        "mix": GRID.fresh_weight,
        "lm": describe_model(plan.options["lm"]),
        "ranker": describe_model(plan.options["ranker"]),
    }


SYSTEM = Rewriter(
    "delorean",
    _rewrite,
    needs=["counterfactual", "original_ending"],
    options=[
        PAPER_LM,
        replace(CANDIDATES, default=len(GRID.runs)),
        replace(WIDTH, default=32),
        RANKER,
    ],
    describe=_describe,
    runs_model=lambda plan: True,
)
