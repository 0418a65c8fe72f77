"""Where a plot's labels go, so that each can be read and traced to its point."""

from collections.abc import Sequence
from itertools import product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from entscore.stats.arrays import Floats

_LINE_HEIGHT = 15
_POINT_RADIUS = 5
_SIDEWAYS, _STEP = (6, 28, 56), 5
_GROUP_SIZES = (5, 3, 1)
# What each fault costs, in units of a longer line.
_COVERING, _PER_UNIT_THROUGH_A_BOX, _CROSSING = 5000, 25, 60

Position = tuple[float, float]
Box = tuple[float, float, float, float]
Layout = dict[int, Floats]


class Place(NamedTuple):
    """A label's box, and the end of the line that joins it to its point."""

    box: Box
    end: Position


def place_labels(
    centres: Sequence[Position], widths: Sequence[float], frame: Box, reserved: Sequence[Box] = ()
) -> list[Place]:
    """Each label takes its cheapest free place, and then may trade places with its neighbours."""
    points = np.array(centres, dtype=float).reshape(-1, 2)
    fixed = np.array([*np.hstack([points - _POINT_RADIUS, points + _POINT_RADIUS]), *reserved])
    options = [_options(point, width, frame) for point, width in zip(points, widths, strict=True)]

    def insert(offers: dict[int, Floats], settled: Layout) -> tuple[float, Layout]:
        added, layout = 0.0, {index: row for index, row in settled.items() if index not in offers}
        for index, rows in offers.items():
            others = np.array(list(layout.values())).reshape(-1, 8)
            costs = _costs(rows, others, np.delete(fixed, index, axis=0))
            added, layout[index] = added + costs.min(), rows[costs.argmin()]
        return round(added, 3), layout

    _, chosen = insert(dict(enumerate(options)), {})
    for size, point in product(_GROUP_SIZES, points):
        group = ((points - point) ** 2).sum(axis=1).argsort(kind="stable")[:size].tolist()
        stay = insert({index: chosen[index][None] for index in group}, chosen)
        move = insert({index: options[index] for index in group}, chosen)
        _, chosen = min(stay, move, key=itemgetter(0))
    rows = (chosen[index].round(1).tolist() for index in range(len(points)))
    return [Place(tuple(row[:4]), tuple(row[6:])) for row in rows]


def _options(point: Floats, width: float, frame: Box) -> Floats:
    """A row for each place inside the frame: the box, and then its line's start and end."""
    x, y = point
    # None is level with the point, where the error bar would strike the label through.
    rises = np.arange(2 * _STEP, frame[3] - frame[1], _STEP)
    across, up = np.meshgrid([*_SIDEWAYS, *np.negative(_SIDEWAYS)], [*-rises, *rises])
    end_x, end_y = x + across.ravel(), y + up.ravel()
    left, top = np.where(end_x > x, end_x, end_x - width), end_y - _LINE_HEIGHT / 2
    columns = np.broadcast_arrays(left, top, left + width, top + _LINE_HEIGHT, x, y, end_x, end_y)
    rows = np.column_stack(columns)
    return rows[(rows[:, :2] >= frame[:2]).all(axis=1) & (rows[:, 2:4] <= frame[2:]).all(axis=1)]


def _costs(options: Floats, others: Floats, fixed: Floats) -> Floats:
    boxes, lines = options[:, None, :4], options[:, None, 4:]
    obstacles = np.vstack([others[:, :4], fixed])
    covers = (boxes[..., :2] < obstacles[:, 2:]) & (obstacles[:, :2] < boxes[..., 2:])
    through = _inside(lines, obstacles).sum(axis=1) + _inside(others[:, 4:], boxes).sum(axis=1)
    crosses = _separates(lines, others[:, 4:]) & _separates(others[:, 4:], lines)
    costs: Floats = _length(options[:, 4:]) + _PER_UNIT_THROUGH_A_BOX * through
    costs += _COVERING * covers.all(axis=2).sum(axis=1) + _CROSSING * crosses.sum(axis=1)
    # Rounding keeps the choice the same on every machine.
    return costs.round(3)


def _length(lines: Floats) -> Floats:
    return np.asarray(np.linalg.norm(lines[..., 2:] - lines[..., :2], axis=-1))


def _inside(lines: Floats, boxes: Floats) -> Floats:
    """How much of each slanted line lies in each box."""
    start, run = lines[..., :2], lines[..., 2:] - lines[..., :2]
    one, other = (boxes[..., :2] - start) / run, (boxes[..., 2:] - start) / run
    enters = np.minimum(one, other).max(axis=-1).clip(0, 1)
    leaves = np.maximum(one, other).min(axis=-1).clip(0, 1)
    return np.asarray((leaves - enters).clip(0) * _length(lines))


def _separates(lines: Floats, others: Floats) -> np.ndarray:
    """Whether the ends of the others lie on opposite sides of the lines."""
    start, run = lines[..., :2], lines[..., 2:] - lines[..., :2]
    one, other = (
        run[..., 0] * offset[..., 1] - run[..., 1] * offset[..., 0]
        for offset in (others[..., :2] - start, others[..., 2:] - start)
    )
    return np.asarray(one * other < 0)
