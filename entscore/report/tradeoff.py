"""The plot of BLEU against EntScore, with intervals and curves of equal HMean."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from entscore.metrics.hmean import harmonic_mean
from entscore.report.table import printable
from entscore.stats.arrays import Estimate, Floats
from entscore.stories import Role

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# By their names in page.css, which has a dark set too.
COLOURS = {
    "paper": "#ffffff",
    "ink": "#1d232b",
    "soft": "#5b6470",
    "curve": "#b9c0ca",
    "accent": "#1f5fa8",
    "control": "#a8481a",
    "control-wash": "#fdf3ea",
    "good": "#14602b",
}
_CONTROL = ("control", "s")
_MARKS = {"system": ("accent", "o"), "human": ("good", "D"), "copy": _CONTROL, "control": _CONTROL}
_LEVELS = (20, 40, 60, 80)
_LONGEST_LABEL, _TEXT_SIZE = 32, 9


class Point(NamedTuple):
    name: str
    bleu: Estimate
    entscore: Estimate
    role: Role = "system"


def draw_tradeoff(points: Sequence[Point]) -> "Figure":
    """The id of each point's mark, bars, line and label ends in the point's index."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.6, 5.8))
    axes = figure.add_axes((0.08, 0.125, 0.82, 0.83), xlim=(0, 100), ylim=(0, 100))
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(COLOURS["soft"])
    axes.tick_params(colors=COLOURS["soft"], labelsize=_TEXT_SIZE)
    axes.set_xlabel("BLEU: stays close to the human rewrites", color=COLOURS["ink"])
    axes.set_ylabel("EntScore: fits the counterfactual", color=COLOURS["ink"])
    for level in _LEVELS:
        bleu, entscore = _curve(level)
        axes.plot(bleu, entscore, "--", color=COLOURS["curve"], linewidth=0.8, zorder=0.5)
        name = f"HMean {level}" if level == _LEVELS[-1] else str(level)
        axes.text(bleu[-1], 101, name, color=COLOURS["soft"], size=_TEXT_SIZE, ha="center")
    _shade_floor(axes, points)
    for index, point in enumerate(points):
        colour, (x, y) = _colour(point), _centre(point)
        bars = (
            [point.bleu.low, point.bleu.high, np.nan, x, x],
            [y, y, np.nan, point.entscore.low, point.entscore.high],
        )
        axes.plot(*bars, color=colour, linewidth=1, alpha=0.4, gid=f"bars-{index}")
        marker = _MARKS[point.role][1]
        axes.plot(x, y, marker, color=colour, markersize=5, clip_on=False, gid=f"mark-{index}")
    _label(axes, points)
    return figure


def _centre(point: Point) -> tuple[float, float]:
    return point.bleu.value, point.entscore.value


def _colour(point: Point) -> str:
    return COLOURS[_MARKS[point.role][0]]


def _curve(level: float) -> tuple[Floats, Floats]:
    # Along a curve 1/BLEU + 1/EntScore is constant, so even steps in 1/BLEU suit both arms.
    inverses = np.linspace(0.01, 2 / level - 0.01, 60)
    return 1 / inverses, 1 / (2 / level - inverses)


def _shade_floor(axes: "Axes", points: Sequence[Point]) -> None:
    """The area at or under the HMean of the best control."""
    controls = [_centre(point) for point in points if point.role in ("copy", "control")]
    level = float(harmonic_mean(*np.array(controls).T).max()) if controls else 0
    if level < 1:
        return
    bleu, entscore = _curve(level)
    area = [*bleu, 0, 0, 100], [*entscore, 100, 0, 0]
    axes.fill(*area, color=COLOURS["control-wash"], linewidth=0, zorder=0, gid="floor")
    note = f"Shaded: no better than the best control (HMean {level:.1f})"
    axes.text(50, -14, note, color=COLOURS["control"], size=_TEXT_SIZE, ha="center")


def _label(axes: "Axes", points: Sequence[Point]) -> None:
    from textalloc import allocate

    centres = np.array(list(map(_centre, points)))
    # Labels are placed one by one, so the most crowded points choose first.
    crowding = (1 / (1 + ((centres - centres[:, None]) ** 2).sum(axis=2))).sum(axis=1)
    order = np.argsort(-crowding, kind="stable")
    names = [printable(points[index].name) for index in order]
    colours = [_colour(points[index]) for index in order]
    x, y = centres[order].T
    place = partial(
        allocate,
        axes,
        x,
        y,
        [f"{name[: _LONGEST_LABEL - 1]}…" if name[_LONGEST_LABEL:] else name for name in names],
        x_scatter=x,
        y_scatter=y,
        scatter_sizes=[5] * len(points),
        x_lines=[[p.bleu.low, p.bleu.high] for p in points] + [[p.bleu.value] * 2 for p in points],
        y_lines=[[p.entscore.value] * 2 for p in points] + [p.entscore[1:] for p in points],
        # Labels may use the margin, since many systems lie near the right edge.
        xlims=(0, 112),
        ylims=(1, 99),
        textsize=_TEXT_SIZE,
        textcolor=colours,
        linecolor=colours,
        linewidth=0.6,
        margin=0.004,
        min_distance=0.018,
        max_distance=0.6,
        parse_math=False,
    )
    *_, labels, lines = place(nbr_candidates=1000, avoid_label_lines_overlap=True)
    if None in lines:
        # A label found no place. A line through another label is the lesser evil.
        for part in filter(None, [*labels, *lines]):
            part.remove()
        *_, labels, lines = place(nbr_candidates=5000)
    for index, label, line in zip(order, labels, lines, strict=True):
        label.set_gid(f"label-{index}")
        if line:
            line.set_gid(f"line-{index}")
