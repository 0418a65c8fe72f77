"""An instruction-tuned model is asked to rewrite the ending: a local one, or one on a server."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from entscore.errors import InputError
from entscore.models.chat_protocol import Endpoint
from entscore.stories import Story
from entscore.support.spelling import option
from entscore.systems.chat.model_files import describe_chat_model, find_chat_model
from entscore.systems.chat.prompts import Prompter, read_template
from entscore.systems.chat.replies import Decoding, Question
from entscore.systems.common import CANDIDATES, LM, WIDTH
from entscore.systems.output import Output, story_rng
from entscore.systems.record import Plan, Rewriter, SystemOption

_OPTIONS = [
    replace(LM, default=None),
    CANDIDATES,
    replace(WIDTH, default=8),
    SystemOption("prompt", str, None, "A prompt template of your own.", "FILE"),
    SystemOption("shots", int, 0, "Worked examples before each story.", "N", least=0),
    SystemOption("shots_from", str, "train", "Where the examples come from.", "NAME|PATH"),
    SystemOption("temperature", float, 0.0, "Sample replies, unless this is 0.", "T", least=0),
    SystemOption("max_tokens", int, 256, "The longest reply.", "N", least=1),
]


def _rewrite(stories: Sequence[Story], plan: Plan) -> Iterator[Output]:
    options, prompter = plan.options, _prompter(plan)
    decoding = Decoding(options["temperature"], options["max_tokens"], options["candidates"])
    questions = [
        Question(story, prompter.messages(story), _seeds(plan, story)) for story in stories
    ]
    if plan.settings.api_base is None:
        from entscore.systems.chat.local import LocalModel

        model = LocalModel(find_chat_model(options["lm"]), plan.settings, decoding)
        return model.answer(questions, options["width"])
    from entscore.systems.chat.remote import ask_server

    return ask_server(questions, decoding, plan)


def _seeds(plan: Plan, story: Story) -> list[int]:
    samples = range(max(plan.options["candidates"], 1))
    return [int(story_rng(plan.seed, story, sample).integers(2**31)) for sample in samples]


# A plan's files are read once, since they may be pipes.
@lru_cache(maxsize=1)
def _prompter(plan: Plan) -> Prompter:
    options = plan.options
    _check(plan)
    prompter = Prompter(read_template(options["prompt"]))
    if options["shots"]:
        prompter.draw_examples(options["shots"], options["shots_from"], plan.seed, plan.notes)
    return prompter


def _check(plan: Plan) -> None:
    options = plan.options
    if not options["lm"]:
        raise InputError(
            f"chat needs {option('lm')}: an instruction-tuned model's folder or hub id, or with "
            f"{option('api_base')} its name on the server."
        )
    if not math.isfinite(options["temperature"]):
        raise InputError(f"{option('temperature')} must be a finite number.")
    if options["candidates"] > 1 and not options["temperature"]:
        raise InputError(f"At temperature 0 all candidates are alike. Set {option('temperature')}.")
    if options["shots_from"] != "train" and not options["shots"]:
        raise InputError(f"{option('shots_from')} applies only with {option('shots')}.")


def _describe(plan: Plan) -> dict[str, Any]:
    options = plan.options
    parts = {name: options[name] for name in ("candidates", "temperature", "max_tokens")}
    parts = {"seed": plan.seed, **parts, **_prompter(plan).describe()}
    if plan.settings.api_base is None:
        model = describe_chat_model(find_chat_model(options["lm"]))
        return {**parts, "precision": plan.settings.precision, "lm": model}
    endpoint = Endpoint(options["lm"], plan.settings)
    if endpoint.own_fields:
        parts["request_fields"] = json.dumps(endpoint.own_fields, sort_keys=True)
    return {**parts, "lm": endpoint.model, "server": endpoint.address}


SYSTEM = Rewriter(
    "chat",
    _rewrite,
    needs=lambda plan: _prompter(plan).fields,
    options=_OPTIONS,
    describe=_describe,
    runs_model=lambda plan: plan.settings.api_base is None,
    asks_server=True,
)
