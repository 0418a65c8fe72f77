"""BLEU against EntScore, with intervals and curves of equal HMean, as SVG."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from entscore.metrics.hmean import harmonic_mean
from entscore.report.labels import Place, place_labels
from entscore.report.pages import render_template
from entscore.scoring.results import Evaluation
from entscore.scoring.scorer import Role
from entscore.stats.arrays import Estimate

_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 14, 540, 400
_CURVES = (20, 40, 60, 80)
_LONGEST_LABEL, _GAP = 28, 2
# Labels stay under the curves' names, and off the floor's.
_FRAME = (_LEFT, _TOP + 16, _LEFT + _WIDTH + 12, _TOP + _HEIGHT)
_FLOOR_LABEL = (_LEFT, _TOP + _HEIGHT - 20, _LEFT + 340, _TOP + _HEIGHT)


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
    floor = _floor(points)
    centres = [(_x(point.bleu.value), _y(point.entscore.value)) for point in points]
    labels = [_shorten(point.name) for point in points]
    widths = [_GAP + sum(map(_letter_width, label)) for label in labels]
    places = place_labels(centres, widths, _FRAME, [_FLOOR_LABEL] if floor else [])
    return {
        "marks": list(map(_mark, points, labels, places)),
        "curves": list(map(_curve, _CURVES)),
        "floor": floor,
        "ticks": [(value, _x(value), _y(value)) for value in range(0, 101, 20)],
    }


def _shorten(name: str) -> str:
    return name[: _LONGEST_LABEL - 1] + "…" if name[_LONGEST_LABEL:] else name


def _letter_width(letter: str) -> float:
    """Roughly as in DejaVu Sans, which is among the widest fonts that a browser may choose."""
    if letter in "fijlt ,.-()":
        return 4.2
    return 8.6 if letter.isupper() or letter in "mw+…" else 7.2


def _mark(point: Point, label: str, place: Place) -> dict[str, Any]:
    x, (end_x, end_y) = _x(point.bleu.value), place.end
    gap, anchor = (_GAP, "start") if end_x > x else (-_GAP, "end")
    return {
        "point": point,
        "label": label,
        "x": x,
        "y": _y(point.entscore.value),
        "across": (_x(point.bleu.low), _x(point.bleu.high)),
        "up": (_y(point.entscore.low), _y(point.entscore.high)),
        "text": (round(end_x + gap, 1), round(end_y + 4, 1), anchor),
        "leader": place.end,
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
