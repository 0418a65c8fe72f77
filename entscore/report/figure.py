"""BLEU against EntScore as a file for a paper, laid out as the pages' SVG is."""

from collections.abc import Sequence
from pathlib import Path

from entscore.report.table import printable
from entscore.report.tradeoff import Point, lay_out
from entscore.settings import check_choice
from entscore.support.atomic import check_writable, replacing

_FORMATS = ("png", "svg", "pdf")
_WIDTH, _HEIGHT, _POINTS_PER_INCH = 606, 460, 72
_INK, _SOFT, _SYSTEM, _BASELINE = "#1d232b", "#5b6470", "#1f5fa8", "#b4531f"


def check_figure(path: Path, inputs: tuple[str, ...] = ()) -> None:
    check_choice("The suffix of --plot", path.suffix[1:].lower(), _FORMATS)
    check_writable(path, inputs)


def save_tradeoff(points: Sequence[Point], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    layout = lay_out(points)
    # Publishers refuse the default Type 3 fonts.
    with rc_context({"pdf.fonttype": 42, "font.size": 11.5, "text.parse_math": False}):
        figure = Figure(figsize=(_WIDTH / _POINTS_PER_INCH, _HEIGHT / _POINTS_PER_INCH))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(_HEIGHT, 0))
        axes.set_axis_off()
        if floor := layout["floor"]:
            axes.fill(*zip(*floor["area"], strict=True), color="#fdf3ea", linewidth=0)
            axes.plot(*zip(*floor["line"], strict=True), color="#d9a27e", linewidth=1)
            axes.text(*floor["label"], color=_BASELINE, size=10)
        (_, left, bottom), *_, (_, right, top) = layout["ticks"]
        for value, x, y in layout["ticks"]:
            colour = "#eef0f3" if value else "#8a919c"
            axes.plot(
                [x, x], [top, bottom], [left, right], [y, y], color=colour, linewidth=1, zorder=1
            )
            axes.text(x, bottom + 17, str(value), color=_SOFT, ha="center")
            axes.text(left - 7, y + 4, str(value), color=_SOFT, ha="right")
        axes.text((left + right) / 2, bottom + 39, "BLEU", color=_INK, ha="center")
        axes.text(6, (top + bottom) / 2, "EntScore", color=_INK, rotation=90, va="center")
        for curve in layout["curves"]:
            axes.plot(*zip(*curve["line"], strict=True), "--", color="#b9c0ca", linewidth=1)
            name = "HMean " * (curve is layout["curves"][-1])
            axes.text(curve["top"] + 6, top + 13, f"{name}{curve['level']}", color=_SOFT, size=10)
        for mark in layout["marks"]:
            x, y, (text_x, text_y, anchor) = mark["x"], mark["y"], mark["text"]
            colour = _SYSTEM if mark["point"].role == "system" else _BASELINE
            axes.plot(mark["across"], [y, y], [x, x], mark["up"], color=colour, alpha=0.6)
            axes.plot(x, y, "o", color=colour, markersize=7)
            axes.plot(*zip((x, y), mark["leader"], strict=True), color=colour, linewidth=0.6)
            side = "left" if anchor == "start" else "right"
            axes.text(text_x, text_y, printable(mark["label"]), color=colour, ha=side)
        with replacing(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=200)
