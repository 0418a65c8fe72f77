"""A leaderboard entry, read back into the predictions that it was made from."""

from entscore.errors import InputError, describe_faults
from entscore.io.data import Data
from entscore.io.formats.rows import Row
from entscore.io.predictions.matching import Matched, RawPrediction
from entscore.io.predictions.patches import apply_patch
from entscore.support.hashing import digest
from entscore.support.spelling import option


def entry_predictions(entry: Row, data: Data) -> list[Matched]:
    """An entry is for the first stories of the data, and its hash shows whether they are these."""
    from pydantic import TypeAdapter, ValidationError

    if not entry.values.get("patches"):
        raise InputError(
            f"{entry.place}: this leaderboard entry holds scores only, and no edits to rebuild its "
            "endings from. Give the system's own prediction file."
        )
    try:
        patches = TypeAdapter(list[list[str | tuple[int, int]]]).validate_python(
            entry.values["patches"]
        )
    except ValidationError as error:
        raise InputError(
            f"{entry.place}: the entry's edits are damaged ({describe_faults(error)}). "
            "Fetch it again."
        ) from error
    endings = list(map(apply_patch, data.stories, patches))
    if digest(endings) != entry.values["predictions_hash"]:
        raise InputError(
            f"{entry.place}: this entry's edits do not give its predictions back on the first "
            f"{len(patches):,} stories of {data.name}. Name the stories that it was made on with "
            f"{option('data')}."
        )
    return [
        Matched(story, (RawPrediction(ending, f"{entry.place}, story {number:,}"),))
        for number, (story, ending) in enumerate(zip(data.stories, endings, strict=False), 1)
    ]
