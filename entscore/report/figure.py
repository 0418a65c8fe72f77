"""The plot as a file for a paper, and as a part of a page."""

import io
import re
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from xml.etree import ElementTree

from entscore.errors import InputError
from entscore.report.table import printable
from entscore.report.tradeoff import COLOURS, Point, draw_tradeoff
from entscore.scoring.results import Evaluation
from entscore.settings import check_choice
from entscore.support.atomic import check_writable, write_bytes

# Without a date, the same scores give the same file.
_METADATA = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_AXES = {"bleu", "entscore"}


def check_figure(path: Path, inputs: tuple[str, ...] = ()) -> None:
    check_choice("The suffix of --plot", path.suffix[1:].lower(), tuple(_METADATA))
    check_writable(path, inputs)


def check_axes(metrics: Collection[str]) -> None:
    if missing := sorted(_AXES.difference(metrics)):
        raise InputError(
            f"--plot draws BLEU against EntScore, and this run lacks {' and '.join(missing)}. "
            "Score both, or leave --plot out."
        )


def points_of(evaluation: Evaluation) -> list[Point]:
    """No points, unless both axes were measured."""
    return [
        Point(system.name, own.estimates["bleu"], own.estimates["entscore"], system.role)
        for system, own in zip(evaluation.systems, evaluation.scores, strict=True)
        if {m.name for m in evaluation.metrics if m.is_percentage} >= _AXES
    ]


def save_plot(evaluation: Evaluation, path: Path) -> None:
    check_axes([metric.name for metric in evaluation.metrics if metric.is_percentage])
    save_points(points_of(evaluation), path)


def save_points(points: Sequence[Point], path: Path) -> None:
    write_bytes(path, plot_bytes(points, path.suffix[1:].lower()))


def plot_bytes(points: Sequence[Point], form: str) -> bytes:
    from matplotlib import style

    # Publishers refuse the default Type 3 fonts.
    fonts = {"pdf.fonttype": 42, "svg.fonttype": "none", "font.sans-serif": ["DejaVu Sans"]}
    content = io.BytesIO()
    with style.context(["default", {**fonts, "svg.hashsalt": ""}]), warnings.catch_warnings():
        if form == "svg":
            # The viewer draws an SVG's text, in its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        draw_tradeoff(points).savefig(content, format=form, dpi=200, metadata=_METADATA[form])
    return content.getvalue()


def inline_svg(svg: bytes, points: Sequence[Point], prefix: str = "plot") -> str:
    """In the page's colours, with `data-row` on each point's parts, and ids that no plot shares."""
    root = ElementTree.fromstring(svg)
    variables = {colour: f"var(--{name})" for name, colour in COLOURS.items()}
    for node in list(root.iter()):
        node.tag = node.tag.rpartition("}")[2]
        attributes = {name.rpartition("}")[2]: value for name, value in node.items()}
        node.attrib.clear()
        for name, value in attributes.items():
            value = re.sub(r"#[0-9a-f]{6}\b", lambda m: variables.get(m[0], m[0]), value)
            value = " ".join(value.replace("#", f"#{prefix}-").split())
            node.set(name, f"{prefix}-{value}" if name == "id" else value)
        if part := re.fullmatch(r"(mark|bars|line|label)-(\d+)", attributes.get("id", "")):
            name, bleu, entscore, _ = points[int(part[2])]
            node.attrib.update({"class": part[1], "data-row": part[2]})
            tip = f"{printable(name)}: BLEU {bleu.value:.1f}, EntScore {entscore.value:.1f}"
            ElementTree.SubElement(node, "title").text = tip
    # Its style sheet would apply to the whole page.
    root[:] = [node for node in root if node.tag != "metadata" and node.find("style") is None]
    view = root.attrib["viewBox"]
    root.attrib = {"viewBox": view, "role": "img", "aria-label": "BLEU against EntScore"}
    return re.sub(r">\n\s*<", "><", ElementTree.tostring(root, encoding="unicode"))
