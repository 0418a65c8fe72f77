"""Prediction files to systems that are fit to be scored."""

from collections.abc import Sequence

from entscore.checks.predictions import check_system
from entscore.io.formats.reader import Source
from entscore.io.predictions import read
from entscore.io.predictions.options import Reading
from entscore.stories import System
from entscore.support.notes import Notes

__all__ = ["Reading", "read_systems"]


def read_systems(
    sources: Sequence[tuple[str | None, Source]], reading: Reading, notes: Notes
) -> list[System]:
    systems = read.read_systems(sources, reading, notes)
    return [check_system(system, reading.clean, notes) for system in systems]
