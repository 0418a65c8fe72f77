"""Refusing input whose score would probably be wrong."""

from entscore.errors import InputError
from entscore.io.predictions.options import Reading
from entscore.support.notes import Notes
from entscore.support.spelling import option


def refuse(message: str, reading: Reading, notes: Notes) -> None:
    if not reading.force:
        raise InputError(f"{message} {option('force', True)} scores it anyway.")
    notes.add(f"Scored by force. {message}")
