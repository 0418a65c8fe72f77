"""Finding a JSON row that is past the limits, without parsing the rows before it."""

import numpy as np

from entscore.io.formats import limits

_CHUNK = 1 << 20
_QUOTE = ord('"')
_IS_MARK = bytes(code in b'"[]{}' for code in range(256))
_DEPTH_CHANGE = np.array([(code in b"[{") - (code in b"]}") for code in range(256)])


def suspect_row(data: bytes, is_array: bool) -> int | None:
    """The offset of the first row that seems too long or too deep. The parser has the last word."""
    offset = quotes = 0
    depth, starts = -is_array, np.zeros(0, int)
    while chunk := data[offset : offset + _CHUNK]:
        if b"\\" in chunk:
            chunk = chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        places = np.flatnonzero(np.frombuffer(chunk.translate(_IS_MARK), bool))
        marks = np.frombuffer(chunk, np.uint8)[places]
        quotes_so_far = quotes + np.cumsum(marks == _QUOTE)
        changes = _DEPTH_CHANGE[marks] * (~quotes_so_far & 1)
        depths = depth + np.cumsum(changes)
        starts = np.append(starts[-1:], offset + places[(changes == 1) & (depths == 1)])
        if (too_deep := places[depths > limits.MAX_NESTING]).size:
            return int(starts[starts <= offset + too_deep[0]][-1])
        # A backslash that is left at the end escapes the first byte of the next chunk.
        offset += len(chunk) + chunk.endswith(b"\\")
        if (too_long := starts[np.diff(starts, append=offset) > limits.MAX_ROW_BYTES]).size:
            return int(too_long[0])
        if places.size:
            quotes, depth = quotes_so_far[-1], depths[-1]
    return None
