"""Logging that cannot carry patient data."""

import logging
import traceback


def log_fault(log: logging.Logger, error: BaseException) -> None:
    """The kind of error and where it arose. Its message may quote a name or an id."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s.%s\n%s", type(error).__module__, type(error).__name__, frames.rstrip())
