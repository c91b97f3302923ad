"""Arrays as column values: NumPy's own file format, compressed with Zstandard."""

import io
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray


def pack(array: NDArray[Any] | None) -> bytes | None:
    if array is None:
        return None
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return bytes(imagecodecs.zstd_encode(file.getvalue(), level=1))


def unpack(packed: bytes) -> NDArray[Any]:
    return np.asarray(np.load(io.BytesIO(imagecodecs.zstd_decode(packed)), allow_pickle=False))
