"""The options that say how prediction files are read."""

from collections.abc import Mapping
from dataclasses import dataclass

from entscore.io.formats.reader import Source
from entscore.settings import check_count
from entscore.support.spelling import option


@dataclass(frozen=True)
class Reading:
    data: Source = None
    limit: int | None = None
    allow_partial: bool = False
    clean: bool = False
    columns: Mapping[str, str] | None = None
    common: bool = False
    # Columns of scores that come with the predictions.
    scores: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.limit is not None:
            check_count(option("limit"), self.limit)
