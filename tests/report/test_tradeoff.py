"""The plot of BLEU against EntScore."""

from itertools import combinations
from xml.etree import ElementTree

import pytest

from entscore.report.figure import inline_svg, plot_bytes
from entscore.report.tradeoff import Point, draw_tradeoff
from entscore.stats.arrays import Estimate

pytestmark = pytest.mark.slow


def point(name, bleu, entscore, role="system"):
    return Point(name, *(Estimate(value, value - 1, value + 1) for value in (bleu, entscore)), role)


@pytest.mark.parametrize(
    "places",
    [[(2, 45)] * 15, [(x, y) for x in (80, 84, 88) for y in (20, 25, 30)], [(0, 0), (100, 100)]],
    ids=["one spot at the edge", "a grid", "the corners"],
)
def test_labels_stay_apart_and_in_the_frame(places):
    [axes] = draw_tradeoff([point(f"system {n}", *xy) for n, xy in enumerate(places)]).axes
    boxes = [text.get_window_extent() for text in axes.texts if text.get_gid()]
    assert len(boxes) == len(places)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(axes.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_name_stays_text_and_with_its_point():
    names = ["$x^2$ <b>", "系统", "fill: #ffffff"]
    points = [point(names[0], 10, 90), point(names[1], 50, 50), point(names[2], 52, 50, "copy")]
    root = ElementTree.fromstring(inline_svg(plot_bytes(points, "svg"), points))
    labels = {g.get("data-row"): g.find("text").text for g in root.findall(".//g[@class='label']")}
    assert labels == dict(zip("012", names, strict=True))
    assert "Shaded: no better than the best control (HMean 51.0)" in root.itertext()


def test_a_point_without_intervals_is_drawn():
    points = [Point("one story", *[Estimate(50, float("nan"), float("nan"))] * 2)]
    assert b">one story<" in plot_bytes(points, "svg")
