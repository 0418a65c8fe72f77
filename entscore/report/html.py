"""An evaluation as one page that opens offline."""

from typing import Any

from entscore.metrics.words import words
from entscore.report.figure import inline_svg, plot_bytes, points_of
from entscore.report.glossary import explain_controls, explain_metrics
from entscore.report.pages import render_template
from entscore.report.scores import footnotes, title_of
from entscore.scoring.measured import Measured
from entscore.scoring.pairing import canonical_order
from entscore.scoring.results import Evaluation
from entscore.support.text import is_blank

_FAULTS = {"leftover": "leftover", "new_error": "new error", "needless_edit": "needless edit"}


def report_page(evaluation: Evaluation) -> str:
    first = evaluation.systems[0].runs[0]
    points, order = points_of(evaluation), canonical_order(first.system)
    data = {
        "faults": _FAULTS,
        "metrics": [
            {
                "title": m.title,
                "digits": m.digits,
                "direction": m.direction,
                "isFault": m.reads_sentences,
            }
            for m in evaluation.metrics
        ],
        "stories": [
            [s.key, s.premise, s.initial, s.counterfactual, s.original_ending, s.references]
            for s in first.system.stories
        ],
        # The human row is a mean over several endings, which each story shows as its references.
        "systems": [
            {
                "name": f"{system.name}, run {run.system.run}" if system.runs[1:] else system.name,
                "role": system.role,
                "endings": _endings(run, order),
            }
            for system in evaluation.systems
            for run in system.runs
            if system.role != "human"
        ],
    }
    judge = _judge_of(evaluation)
    meanings = explain_metrics(evaluation.metrics, judge)
    if controls := [s.name for s in evaluation.systems if s.role in ("copy", "control")]:
        meanings |= explain_controls(controls)
    return render_template(
        "report.html",
        evaluation=evaluation,
        size=title_of(evaluation, evaluation.scores, ""),
        judge=judge,
        meanings=meanings,
        notes=list(dict.fromkeys([*footnotes(evaluation), *evaluation.warnings])),
        slices=[
            (title_of(evaluation, part, name), part) for name, part in evaluation.slices.items()
        ],
        plot=points and inline_svg(plot_bytes(points, "svg"), points),
        has_verdicts=first.sentences is not None,
        filters=_filters(first),
        data=data,
    )


def _judge_of(evaluation: Evaluation) -> str:
    described = evaluation.signature.decisive.get("entscore", {})
    return " ".join(described[part] for part in ("judge", "model") if part in described)


def _filters(measured: Measured) -> dict[str, str]:
    """Only the faults that were looked for."""
    faults = {}
    if measured.sentences is not None:
        faults = {"any": "any fault", **_FAULTS}
        if "needless_edit_rate" not in measured.story_scores:
            del faults["needless_edit"]
    return {**faults, "copied": "copied", "empty": "empty", "cut": "cut"}


def _endings(measured: Measured, first_order: list[int]) -> list[list[Any]]:
    """A system's endings, in the order of the first system's stories."""
    system, reasons, endings = measured.system, measured.reasons, []
    scores = [values.round(3).tolist() for values in measured.story_scores.values()]
    for _, index in sorted(zip(first_order, canonical_order(system), strict=True)):
        text, original = system.predictions[index], system.stories[index].original_ending
        flags = {
            "empty": is_blank(text),
            "copied": bool(original) and words(text) == words(original),
            "cut": measured.was_cut[index],
            "first sample; scores are of all": bool(system.samples and system.samples[index][1:]),
        }
        sentences = [
            [len("".join(sentence["text"].split())), round(sentence["fit"]), sentence["fault"]]
            for sentence in (measured.sentences[index] if measured.sentences else [])
        ]
        endings.append(
            [
                text,
                [values[index] for values in scores],
                [name for name, holds in flags.items() if holds],
                sentences,
                reasons[index] if reasons else "",
            ]
        )
    return endings
