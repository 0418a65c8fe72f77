"""Where the plot puts its labels."""

from itertools import combinations, pairwise

import numpy as np
from helpers import overlap

from entscore.report.labels import place_labels
from entscore.report.tradeoff import Point, lay_out
from entscore.stats.arrays import Estimate

FRAME = (0, 0, 540, 400)


def test_a_crowd_at_the_edge_gets_a_line_for_each_label():
    crowd = [Point(f"system {n}", Estimate(2, 1, 3), Estimate(45, 41, 49)) for n in range(15)]
    baselines = sorted(mark["text"][1] for mark in lay_out(crowd)["marks"])
    assert min(lower - upper for upper, lower in pairwise(baselines)) >= 15


def test_a_labels_line_keeps_clear_of_the_other_points():
    # Near the right edge, so every label must stand on the left of the crowd.
    centres = [(x, y) for x in (430, 450, 470) for y in (200, 220, 240)]
    places = place_labels(centres, [170] * len(centres), FRAME)
    for centre, place in zip(centres, places, strict=True):
        line = np.linspace(centre, place.end, 200)
        for other in set(centres) - {centre}:
            assert np.linalg.norm(line - other, axis=1).min() > 4
    assert not any(overlap(a.box, b.box) for a, b in combinations(places, 2))


def test_a_label_stays_in_the_frame_and_off_reserved_space():
    reserved = (0, 340, 340, 400)
    [place] = place_labels([(3, 398)], [120], FRAME, [reserved])
    left, top, right, bottom = place.box
    assert 0 <= left < right <= 540
    assert 0 <= top < bottom <= 340
