"""The options that say how prediction files are read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from entscore.errors import InputError
from entscore.io.formats.reader import Source
from entscore.settings import check_count
from entscore.support.hashing import SHORT, digest
from entscore.support.spelling import option


@dataclass(frozen=True)
class Reading:
    data: Source = None
    limit: int | None = None
    allow_partial: bool = False
    clean: bool = True
    columns: Mapping[str, str] | None = None
    common: bool = False
    # Columns of scores that come with the predictions.
    scores: tuple[str, ...] = ()
    extract: str | None = None
    force: bool = False
    slice_by: str | None = None
    # Whether a metric is going to split the text into words at its spaces.
    counts_words: bool = True

    def __post_init__(self) -> None:
        if self.limit is not None:
            check_count(option("limit"), self.limit)
        try:
            if self.extract is not None and not re.compile(self.extract).groups:
                raise re.error("it has no group")
        except re.error as error:
            raise InputError(
                f"{option('extract')} needs a regular expression whose first group is the ending, "
                f"such as 'Ending: (.*)': {error}."
            ) from error

    @property
    def signature(self) -> dict[str, str]:
        """What was done to the predictions, as the signature shows it."""
        parts = {"clean": "yes" if self.clean else "no"}
        if self.extract:
            parts["extract"] = digest(self.extract)[:SHORT]
        if self.force:
            parts["force"] = "yes"
        return parts
