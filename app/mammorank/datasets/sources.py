"""Whatever `--data` names, as one collection."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from mammorank.datasets.cbis import read_cbis
from mammorank.datasets.examples import Collection, columns_of
from mammorank.datasets.tables import read_table
from mammorank.errors import SetupError

TABLE = "labels.csv"
"""A folder that holds this file stands for it."""


def read_data(paths: Sequence[Path]) -> Collection:
    """CBIS-DDSM folders and tables, pooled. No patient is in two splits."""
    parts = [_read(path) for path in paths]
    pooled = Collection(
        examples=[example for part in parts for example in part.examples],
        classes=max((part.classes for part in parts), key=len),
        sources=tuple(chain.from_iterable(part.sources for part in parts)),
        compared_on=parts[0].compared_on,
        limits=tuple(chain.from_iterable(part.limits for part in parts)),
        missing=tuple(chain.from_iterable(part.missing for part in parts)),
    )
    shapes = {columns_of(example) for part in parts for example in part.examples[:1]}
    if len(shapes) > 1 or any(set(part.classes) - set(pooled.classes) for part in parts):
        raise SetupError(
            "Data can be mixed only if it has the same classes, and is all images or all the same "
            "features. Check each --data."
        )
    first_seen = {example.patient: example for example in reversed(pooled.examples)}
    for example in pooled.examples:
        if example.split is not (other := first_seen[example.patient]).split:
            raise SetupError(
                f"{other.name} and {example.name} are of one patient, but in different splits. "
                "Keep each patient on one side."
            )
    return pooled


def _read(path: Path) -> Collection:
    if path.is_file():
        return read_table(path)
    return read_table(path / TABLE) if (path / TABLE).is_file() else read_cbis(path)
