"""BLEU against EntScore, with intervals and curves of equal HMean, as SVG."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from entscore.metrics.hmean import harmonic_mean
from entscore.report.pages import render_template
from entscore.scoring.results import Evaluation
from entscore.scoring.scorer import Role
from entscore.stats.arrays import Estimate

_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 14, 540, 400
_CURVES = (20, 40, 60, 80)
_LETTER_WIDTH, _LINE_HEIGHT, _LONGEST_LABEL = 7.2, 15, 28

Box = tuple[float, float, float, float]


class Point(NamedTuple):
    name: str
    bleu: Estimate
    entscore: Estimate
    role: Role = "system"


def plot_evaluation(evaluation: Evaluation) -> list[Point]:
    """No points, unless both axes were measured."""
    return [
        Point(system.name, own.estimates["bleu"], own.estimates["entscore"], system.role)
        for system, own in zip(evaluation.systems, evaluation.scores, strict=True)
        if {"bleu", "entscore"} <= {m.name for m in evaluation.metrics if m.is_percentage}
    ]


def _x(bleu: float) -> float:
    return round(_LEFT + _WIDTH * bleu / 100, 1)


def _y(entscore: float) -> float:
    return round(_TOP + _HEIGHT * (1 - entscore / 100), 1)


def tradeoff_svg(points: Sequence[Point]) -> str:
    return render_template("tradeoff.svg", **lay_out(points))


def lay_out(points: Sequence[Point]) -> dict[str, Any]:
    """Where everything goes, in the units of the SVG."""
    marks = []
    centres = [(_x(point.bleu.value), _y(point.entscore.value)) for point in points]
    taken = [(x - 5, y - 5, x + 5, y + 5) for x, y in centres]
    for point, (x, y) in zip(points, centres, strict=True):
        label = (
            point.name[: _LONGEST_LABEL - 1] + "…" if point.name[_LONGEST_LABEL:] else point.name
        )
        taken.append(_free_place(x, y, len(label) * _LETTER_WIDTH, taken))
        left, top, right, bottom = taken[-1]
        anchor_x = left if left > x else right
        marks.append(
            {
                "point": point,
                "label": label,
                "x": x,
                "y": y,
                "across": (_x(point.bleu.low), _x(point.bleu.high)),
                "up": (_y(point.entscore.low), _y(point.entscore.high)),
                "text": (round(anchor_x, 1), bottom - 3, "start" if left > x else "end"),
                "leader": (top + bottom) / 2 if abs((top + bottom) / 2 - y) > 16 else None,
            }
        )
    return {
        "marks": marks,
        "curves": list(map(_curve, _CURVES)),
        "floor": _floor(points),
        "ticks": [(value, _x(value), _y(value)) for value in range(0, 101, 20)],
    }


def _curve(level: float) -> dict[str, Any]:
    # Along a curve 1/BLEU + 1/EntScore is constant, so even steps in 1/BLEU suit both arms.
    inverses = np.linspace(0.01, 2 / level - 0.01, 120).tolist()
    line = [(_x(1 / inverse), _y(1 / (2 / level - inverse))) for inverse in inverses]
    return {"level": level, "line": line, "top": line[-1][0]}


def _floor(points: Sequence[Point]) -> dict[str, Any] | None:
    """The HMean of the best control, and the area at or under it."""
    controls = [(p.bleu.value, p.entscore.value) for p in points if p.role in ("copy", "control")]
    level = float(harmonic_mean(*np.array(controls).T).max()) if controls else 0
    if level < 1:
        return None
    curve = _curve(level)
    corners = [(_x(0), _y(100)), (_x(0), _y(0)), (_x(100), _y(0))]
    label = (_x(2), _y(2), f"Shaded: no better than the best control (HMean {level:.1f})")
    return {**curve, "area": [*curve["line"], *corners], "label": label}


def _free_place(x: float, y: float, width: float, taken: Sequence[Box]) -> Box:
    """The nearest place for a label that lies inside the plot and covers nothing."""
    places = [
        (left, top, left + width, top + _LINE_HEIGHT)
        for distance in range(_HEIGHT // _LINE_HEIGHT)
        for lines in (-1 - distance, distance)
        for top in [y + 1 + lines * (_LINE_HEIGHT + 2)]
        for left in (x + 7, x - 7 - width)
        if left >= _LEFT and left + width <= _LEFT + _WIDTH + 8
        if _TOP <= top <= _TOP + _HEIGHT - _LINE_HEIGHT
    ]

    def overlaps(a: Box) -> int:
        return sum(a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for b in taken)

    return min(places, key=overlaps)
