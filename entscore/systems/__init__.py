"""The systems that `entscore generate` runs. Importing them loads no numerical library."""

from entscore.systems import cgmh, chat, copy, delorean, educat, tuned, zero_shot

SYSTEMS = [
    copy.SYSTEM,
    zero_shot.SYSTEM,
    cgmh.SYSTEM,
    educat.SYSTEM,
    delorean.SYSTEM,
    tuned.SYSTEM,
    chat.SYSTEM,
]
