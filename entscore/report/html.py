"""An evaluation as one page that opens offline."""

from typing import Any

from entscore.metrics import METRICS
from entscore.metrics.edits import words
from entscore.report.pages import render_template
from entscore.report.scores import footnotes
from entscore.report.tradeoff import Point, tradeoff_svg
from entscore.scoring.baselines import COPY, HUMAN
from entscore.scoring.evaluation import Evaluation, canonical_order
from entscore.scoring.scorer import Measured
from entscore.support.text import is_blank


def report_page(evaluation: Evaluation) -> str:
    first = evaluation.systems[0].system
    names = [measured.system.name for measured in evaluation.systems]
    plot = ""
    if {"bleu", "entscore"} <= set(evaluation.metrics):
        plot = tradeoff_svg(
            [
                Point(name, own.estimates["bleu"], own.estimates["entscore"], name in (COPY, HUMAN))
                for name, own in zip(names, evaluation.scores, strict=True)
            ]
        )
    order = canonical_order(first)
    data = {
        "metrics": [METRICS[name].title for name in evaluation.metrics],
        "stories": [
            [s.key, s.premise, s.initial, s.counterfactual, s.original_ending, s.references]
            for s in first.stories
        ],
        # The human row is a mean over several endings, which each story shows as its references.
        "systems": [_system(m, order) for m in evaluation.systems if m.system.name != HUMAN],
    }
    notes = list(dict.fromkeys([*footnotes(evaluation), *evaluation.warnings]))
    return render_template(
        "report.html", evaluation=evaluation, names=names, notes=notes, plot=plot, data=data
    )


def _system(measured: Measured, first_order: list[int]) -> dict[str, Any]:
    """A system's endings, in the order of the first system's stories."""
    system, endings = measured.system, []
    for _, index in sorted(zip(first_order, canonical_order(system), strict=True)):
        text, original = system.predictions[index], system.stories[index].original_ending
        flags = {
            "empty": is_blank(text),
            "copied": bool(original) and words(text) == words(original),
            "cut": measured.was_cut[index],
        }
        scores = [round(float(values[index]), 2) for values in measured.story_scores.values()]
        endings.append([text, scores, [name for name, holds in flags.items() if holds]])
    return {"name": system.name, "endings": endings}
