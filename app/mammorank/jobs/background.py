"""Run a job again and again beside the service."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mammorank.logs import log_fault

_log = logging.getLogger(__name__)


@contextmanager
def repeating(job: Callable[[], object], seconds: float) -> Iterator[None]:
    """At once, then `seconds` after each run. Every job must be safe to cut off and run again."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.is_set():
            try:
                job()
            except Exception as error:
                log_fault(_log, error)
            stop.wait(seconds)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=5)
