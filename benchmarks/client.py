"""The plainest HTTP client there is, since it shares the cores with what it measures."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any

import numpy as np

CLIENTS = 4

Wrapping = Callable[[bytes], tuple[str, list[bytes]]]
"""A file to a content type, and the pieces of a body."""

_EDGE = "edge-of-a-part-0c1f7a"


def as_is(file: bytes) -> tuple[str, list[bytes]]:
    return "application/dicom", [file]


def as_form(file: bytes) -> tuple[str, list[bytes]]:
    header = 'Content-Disposition: form-data; name="file"; filename="roi"'
    return _multipart("multipart/form-data", header, file)


def as_stow(file: bytes) -> tuple[str, list[bytes]]:
    kind = 'multipart/related; type="application/dicom"'
    return _multipart(kind, "Content-Type: application/dicom", file)


@dataclass(frozen=True)
class Client:
    url: str
    token: str = "none"
    path: str = "/predict"
    wrap: Wrapping = as_is

    def seconds(self, files: Iterable[bytes]) -> list[float]:
        """Each request's, one after another on one connection."""
        connection, seconds = HTTPConnection(self.url.removeprefix("http://")), []
        for kind, pieces in map(self.wrap, files):
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
            headers["Content-Length"] = str(sum(map(len, pieces)))
            started = time.perf_counter()
            connection.request("POST", self.path, pieces, headers)
            response = connection.getresponse()
            if (answer := response.read()) and response.status != 200:
                raise ConnectionError(answer.decode())
            seconds.append(time.perf_counter() - started)
        connection.close()
        return seconds

    def rate(self, files: Sequence[bytes]) -> float:
        return rate(self.seconds, files, CLIENTS)

    def latency(self, files: Iterable[bytes]) -> str:
        median, slowest = 1000 * np.percentile(self.seconds(files), [50, 99])
        return f"median {median:.0f} ms, 99th percentile {slowest:.0f} ms"


def rate(work: Callable[[Any], object], items: Sequence[object], threads: int) -> float:
    """Items a second, when each thread takes the next as soon as it is free."""
    queue, started = iter(items), time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, [queue] * threads))
    return len(items) / (time.perf_counter() - started)


def _multipart(kind: str, header: str, file: bytes) -> tuple[str, list[bytes]]:
    before, after = f"--{_EDGE}\r\n{header}\r\n\r\n", f"\r\n--{_EDGE}--\r\n"
    return f"{kind}; boundary={_EDGE}", [before.encode(), file, after.encode()]
