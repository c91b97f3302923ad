"""Do an audit's work in a process of its own, so that it never holds up a prediction."""

import gc
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

from mammorank.records.database import Database
from mammorank.settings import Settings

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def apart(
    settings: Settings,
    work: Callable[Concatenate[Database, _Arguments], _Result],
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> _Result:
    """`work(database, ...)` there. Its memory goes back to the system when it ends."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_run, settings, work, args, kwargs).result()


def _run(
    settings: Settings,
    work: Callable[..., _Result],
    args: tuple[object, ...],
    kwargs: dict[str, object],
) -> _Result:
    gc.disable()  # it would go through a million lesions again and again, and free none
    if hasattr(os, "nice"):
        os.nice(5)
    with Database(settings) as database:
        return work(database, *args, **kwargs)
