"""A line of JSON for each event, with no patient data in it."""

import json
import logging
import traceback
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str] = ContextVar("request_id", default="")


def start_logging() -> None:
    warnings.simplefilter("ignore")  # libraries quote the values that they warn of
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("mammorank").setLevel(logging.INFO)


def log_fault(log: logging.Logger, error: BaseException) -> None:
    log.error("An unexpected error.", extra={"facts": _facts(error)})


def _facts(error: BaseException) -> dict[str, object]:
    """Its kind and where it arose, but not its text, which may quote a name or an id."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "error": f"{type(error).__module__}.{type(error).__name__}",
        "frames": [f"{each.filename}:{each.lineno} {each.name}" for each in frames],
    }


class _JsonLines(logging.Formatter):
    """Pass `extra={"facts": {...}}` to add fields."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if request_id.get():
            line["request_id"] = request_id.get()
        if record.exc_info and (error := record.exc_info[1]):
            line |= _facts(error)
        return json.dumps(line)
