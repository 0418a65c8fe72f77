"""Where the plot puts its labels."""

from itertools import pairwise

from entscore.report.tradeoff import Point, lay_out
from entscore.stats.arrays import Estimate


def test_a_crowd_at_the_edge_gets_a_line_for_each_label():
    crowd = [Point(f"system {n}", Estimate(2, 1, 3), Estimate(45, 41, 49)) for n in range(15)]
    baselines = sorted(mark["text"][1] for mark in lay_out(crowd)["marks"])
    assert min(lower - upper for upper, lower in pairwise(baselines)) >= 15
