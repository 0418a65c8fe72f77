"""Running a system over stories, into a file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from entscore._version import __version__
from entscore.errors import InputError
from entscore.judge.loading import load_judge
from entscore.settings import MODEL_OPTIONS, SERVER_OPTIONS, Settings, check_choice
from entscore.stories import Story
from entscore.support.progress import progress
from entscore.support.spelling import option
from entscore.support.workers import Workers
from entscore.systems import SYSTEMS
from entscore.systems.journal import Journal, is_finished, sole_run
from entscore.systems.output import FLAWS, Output, output_row
from entscore.systems.record import Plan, Rewriter


def find_system(name: str) -> Rewriter:
    systems = {system.name: system for system in SYSTEMS}
    check_choice("The system", name, tuple(systems))
    return systems[name]


def with_defaults(system: Rewriter, given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for each of the system's options. Another system's option is refused."""
    defaults = {offered.name: offered.default for offered in system.options}
    for name in sorted(given.keys() - defaults.keys()):
        raise InputError(f"{option(name)} does not apply to {system.name}.")
    return {**defaults, **given}


def check_settings(system: Rewriter, plan: Plan) -> None:
    """A setting is applied or refused, never ignored."""
    settings, used = plan.settings, set[str]()
    if system.uses_judge(plan):
        used.update(load_judge(settings).options)
    elif settings.judge or settings.judge_label:
        name = "judge" if settings.judge else "judge_label"
        raise InputError(f"{option(name)} does not apply: this run of {system.name} uses no judge.")
    if "precision" not in used:
        settings.refuse_int8()
    if system.runs_model(plan):
        used.update(MODEL_OPTIONS)
    if system.asks_server and settings.api_base is not None:
        used.update(SERVER_OPTIONS)
    for name in SERVER_OPTIONS:
        if name not in used and getattr(settings, name) != getattr(Settings, name):
            if system.asks_server:
                raise InputError(f"{option(name)} applies only with {option('api_base')}.")
            raise InputError(f"{option(name)} does not apply to this run of {system.name}.")
    settings.refuse_unused(used)


def generate(
    system: Rewriter, plan: Plan, stories: Sequence[Story], output: Path, workers: Workers
) -> None:
    _check_stories(system, plan, stories)
    with sole_run(output, workers):
        made_by, share = _describe(system, plan), workers.share(stories)
        # All read the output before any can write it.
        if is_finished(output, made_by, stories):
            plan.notes.inform(f"{output} already holds this command's result.")
            return
        if workers.device:
            plan.settings = replace(plan.settings, device=workers.device)
        journal = Journal(output, made_by, stories, workers.index)
        results = workers.gather(_finish(system, plan, share, journal))
        if workers.is_writer:
            used_judge = system.uses_judge(plan)
            journal.write_output([output_row(result, made_by, used_judge) for result in results])
            for path in journal.tidy_up():
                plan.tell(f"Kept {path.name}, the unfinished work of a run with other settings.")
            _count_flaws(results, plan)


def _check_stories(system: Rewriter, plan: Plan, stories: Sequence[Story]) -> None:
    needed = system.needs(plan) if callable(system.needs) else system.needs
    for story in stories:
        for name in needed:
            if not getattr(story, name):
                raise InputError(f"{story.place}: no {name}, which {system.name} needs. Add it.")


def _describe(system: Rewriter, plan: Plan) -> str:
    parts = dict(system.describe(plan))
    if system.uses_judge(plan):
        judge = load_judge(plan.settings).describe()
        parts["judge"] = judge.get("hash") or "@".join(judge.values())
        parts.update({name: judge[name] for name in ("weight_bits", "method") if name in judge})
    listed = (f"{name}={value}" for name, value in parts.items())
    return " ".join([f"entscore {__version__} {system.name}", *listed])


def _finish(
    system: Rewriter, plan: Plan, stories: Sequence[Story], journal: Journal
) -> list[Output]:
    """Each story's output, in order: from the journal, or else from the system."""
    done = {story: found for story in stories if (found := journal.find(story))}
    plan.is_resumed = bool(done)
    if done:
        plan.tell(f"Resuming: {len(done):,} of {len(stories):,} stories are done.")
    # No system can read the references, because none is given them.
    pending = {replace(story, references=()): story for story in stories if story not in done}
    if pending:
        with progress(system.name, len(stories), "stories", len(done)) as bar:
            plan.advance = bar.update
            for result in system.rewrite(list(pending), plan):
                story = pending.pop(result.story)
                done[story] = result._replace(story=story)
                journal.add(done[story])
                bar.update(max(len(done) - bar.n, 0))
    for story in pending:
        raise InputError(f"{story.place}: {system.name} gave no ending for this story.")
    return [done[story] for story in stories]


def _count_flaws(results: Sequence[Output], plan: Plan) -> None:
    counts = Counter(status for result in results for status in result.statuses)
    for status, wording in FLAWS.items():
        if counts[status]:
            plan.notes.add(
                f"{counts[status]:,} of {counts.total():,} replies {wording}. "
                f'The output marks them "{status}".'
            )
