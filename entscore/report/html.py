"""An evaluation as one page that opens offline."""

from typing import Any

from entscore.metrics.words import words
from entscore.report.figure import inline_svg, plot_bytes, points_of
from entscore.report.pages import render_template
from entscore.report.scores import footnotes
from entscore.scoring.pairing import canonical_order
from entscore.scoring.results import Evaluation
from entscore.scoring.scorer import Measured
from entscore.support.text import is_blank


def report_page(evaluation: Evaluation) -> str:
    first = evaluation.systems[0].runs[0].system
    points = points_of(evaluation)
    order = canonical_order(first)
    data = {
        "metrics": [metric.title for metric in evaluation.metrics],
        "digits": [metric.digits for metric in evaluation.metrics],
        "stories": [
            [s.key, s.premise, s.initial, s.counterfactual, s.original_ending, s.references]
            for s in first.stories
        ],
        # The human row is a mean over several endings, which each story shows as its references.
        "systems": [
            _system(run, order, len(system.runs))
            for system in evaluation.systems
            for run in system.runs
            if system.role != "human"
        ],
    }
    notes = list(dict.fromkeys([*footnotes(evaluation), *evaluation.warnings]))
    return render_template(
        "report.html",
        evaluation=evaluation,
        notes=notes,
        plot=points and inline_svg(plot_bytes(points, "svg"), points),
        data=data,
    )


def _system(measured: Measured, first_order: list[int], runs: int) -> dict[str, Any]:
    """A system's endings, in the order of the first system's stories."""
    system, endings = measured.system, []
    for _, index in sorted(zip(first_order, canonical_order(system), strict=True)):
        text, original = system.predictions[index], system.stories[index].original_ending
        flags = {
            "empty": is_blank(text),
            "copied": bool(original) and words(text) == words(original),
            "cut": measured.was_cut[index],
            "first sample; scores are of all": bool(system.samples and system.samples[index][1:]),
        }
        scores = [round(float(values[index]), 3) for values in measured.story_scores.values()]
        endings.append([text, scores, [name for name, holds in flags.items() if holds]])
    return {
        "name": f"{system.name}, run {system.run}" if runs > 1 else system.name,
        "endings": endings,
    }
