"""A text's token vectors, in the form that is matched and cached."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from entscore.errors import InputError
from entscore.support.spelling import option

_HEADER = struct.Struct("<I?xxx")
_UNIT = 32767


class Encoding(NamedTuple):
    """Start and end markers have the id -1.

    Unit vectors are held as 16-bit integers, fresh or cached, so the cache never changes a score.
    """

    ids: NDArray[np.int32]
    integers: NDArray[np.int16]
    was_cut: bool

    @classmethod
    def build(cls, ids: Sequence[int], vectors: NDArray[Any], was_cut: bool) -> "Encoding":
        if not np.isfinite(vectors).all():
            raise InputError(
                f"The model's output is not finite. Try {option('precision', 'fp32')}."
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return cls(
            np.array(ids, "<i4"), np.rint(vectors * (_UNIT / lengths)).astype("<i2"), was_cut
        )

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Encoding":
        count, was_cut = _HEADER.unpack_from(packed)
        ids = np.frombuffer(packed, "<i4", count, _HEADER.size)
        integers = np.frombuffer(packed, "<i2", offset=_HEADER.size + ids.nbytes)
        return cls(ids, integers.reshape(count, -1), was_cut)

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(len(self.ids), self.was_cut)
        return header + self.ids.tobytes() + self.integers.tobytes()

    def similarities(self, other: "Encoding") -> NDArray[np.float32]:
        """The cosine of each token with each of another text's."""
        ours, theirs = self.integers.astype(np.float32), other.integers.astype(np.float32)
        # NumPy's BLAS would start threads that then spin against torch's.
        return np.einsum("id,jd->ij", ours, theirs) / np.float32(_UNIT**2)
