"""Running a reference system over stories, into a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from entscore._version import __version__
from entscore.errors import InputError
from entscore.judge.spec import find_judge
from entscore.models.source import find_model
from entscore.settings import Settings, check_choice
from entscore.stories import Story
from entscore.support.atomic import write_json_lines
from entscore.support.notes import Notes
from entscore.support.progress import progress
from entscore.support.workers import Workers
from entscore.systems.educat.rules import Rules
from entscore.systems.journal import Journal
from entscore.systems.output import Output, output_row

DEFAULT_LM = "openai-community/gpt2"
DEFAULT_MLM = "FacebookAI/roberta-base"
DEFAULT_WIDTH = 64
_SAMPLING = ("lm", "candidates", "width")
_EDITING = (*_SAMPLING, "mlm", "steps", "formulas", "trace")
_OPTIONS = {
    "copy": (),
    "zero-shot": _SAMPLING,
    "cgmh": _EDITING,
    "educat": (*_EDITING, "conflict", "coherence"),
}


@dataclass(frozen=True)
class Plan:
    """A system, and the options that were given for it."""

    system: str
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        check_choice("The system", self.system, tuple(_OPTIONS))
        for name in self.options.keys() - set(_OPTIONS[self.system]):
            raise InputError(f"--{name} does not apply to {self.system}.")
        if not self.uses_judge and (self.settings.judge or self.settings.judge_label):
            raise InputError("--judge applies only with --coherence entscore.")
        if self.system == "copy":
            self.settings.refuse_unused(set())

    @property
    def rules(self) -> Rules | None:
        if self.system not in ("cgmh", "educat"):
            return None
        given = {name: value for name, value in self.options.items() if hasattr(Rules, name)}
        return (
            Rules(**given, conflict=False, coherence="none")
            if self.system == "cgmh"
            else Rules(**given)
        )

    @property
    def uses_judge(self) -> bool:
        return self.options.get("coherence") == "entscore"

    def describe(self) -> str:
        """All that decides the output."""
        parts: dict[str, Any] = {}
        if self.system != "copy":
            parts = {"seed": self.seed, "candidates": self.options.get("candidates", 0)}
            parts.update(
                asdict(self.rules) if self.rules else {}, precision=self.settings.precision
            )
            for name, default in [("lm", DEFAULT_LM), ("mlm", DEFAULT_MLM)][: 1 + bool(self.rules)]:
                model = find_model(self.options.get(name, default))
                parts[name] = f"{model.label}@{model.version}"
        if self.uses_judge:
            parts["judge"] = find_judge(self.settings.judge, self.settings.judge_label).hash
        listed = (f"{name}={value}" for name, value in parts.items())
        return " ".join([f"entscore {__version__} {self.system}", *listed])


def generate(
    plan: Plan,
    stories: Sequence[Story],
    output: Path,
    workers: Workers,
    notes: Notes,
    tell: Callable[[str], None],
) -> None:
    _check_stories(plan, stories)
    made_by = plan.describe()
    journal, share = Journal(output, made_by, workers.index), workers.share(stories)
    done = {story: found for story in share if (found := journal.find(story))}
    if done:
        tell(f"Resuming: {len(done):,} of {len(share):,} stories are done.")
    if plan.system == "copy":
        done = {story: Output(story, story.original_ending) for story in share}
    if pending := [story for story in share if story not in done]:
        if workers.device:
            plan = replace(plan, settings=replace(plan.settings, device=workers.device))
        with progress(plan.system, len(share), "stories", len(done)) as bar:
            for result in _rewrite(plan, pending, notes, tell, bar.update):
                journal.add(result)
                done[result.story] = result
    rows = workers.gather([output_row(done[story], made_by, plan.uses_judge) for story in share])
    if workers.is_writer:
        write_json_lines(output, rows)
        journal.delete()


def _check_stories(plan: Plan, stories: Sequence[Story]) -> None:
    rules = plan.rules
    needed = ["counterfactual"] * (plan.system != "copy")
    needed += ["original_ending"] * (plan.system != "zero-shot")
    needed += ["initial"] * bool(rules and (rules.reads_initial or plan.uses_judge))
    for story in stories:
        for name in needed:
            if not getattr(story, name):
                raise InputError(f"{story.place}: no {name}, which {plan.system} needs. Add it.")


def _rewrite(
    plan: Plan,
    stories: Sequence[Story],
    notes: Notes,
    tell: Callable[[str], None],
    advance: Callable[[float], None],
) -> Iterator[Output]:
    from entscore.systems.educat.system import Educat
    from entscore.systems.zero_shot import ZeroShot

    option = plan.options.get
    lm = find_model(option("lm", DEFAULT_LM))
    job = (stories, plan.seed, option("candidates", 0), option("width", DEFAULT_WIDTH))
    if plan.rules is None:
        for output in ZeroShot(lm, plan.settings).rewrite(*job):
            advance(1)
            yield output
    else:
        editor = Educat(
            plan.rules, lm, find_model(option("mlm", DEFAULT_MLM)), plan.settings, notes
        )
        yield from editor.rewrite(*job, advance, tell if option("trace") else None)
