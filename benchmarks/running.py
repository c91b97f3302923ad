"""Run `mammorank` as its users do."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

MAMMORANK = (sys.executable, "-m", "mammorank")


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(*arguments: object) -> Cost:
    """Wall time and peak resident memory, from start to exit."""
    started = time.perf_counter()
    process = subprocess.Popen([*MAMMORANK, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"mammorank {arguments[0]} failed.")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def token(role: str) -> str:
    command = [*MAMMORANK, "token", "create", "Synthetic reader 1", "--role", role]
    return subprocess.check_output(command, text=True).strip()


@contextmanager
def serving(port: int = 0) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """The process and its URL, on loopback."""
    command = [*MAMMORANK, "serve", "--port", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            assert process.stdout
            if not (url := re.search(r"http://\S+", process.stdout.readline())):
                raise SystemExit("mammorank serve did not start.")
            yield process, url[0]
        finally:
            process.terminate()


def resident_megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def report(what: str, figure: object) -> None:
    print(f"{what:<58}{figure}", flush=True)
