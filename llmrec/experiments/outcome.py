"""What a job returns, in the form in which it travels and is stored. None of it is a pickle."""

import io
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data import Dataset
from llmrec.threats.base import Perturbed


@dataclass(frozen=True, eq=False)
class Outcome:
    #: Values that JSON can hold.
    record: dict[str, Any]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    message: str
    traceback: str = ""


def as_bytes(table: pl.DataFrame) -> NDArray[Any]:
    table.write_parquet(buffer := io.BytesIO())
    return np.frombuffer(buffer.getvalue(), np.uint8)


def pack(perturbed: Perturbed, original: Dataset) -> Outcome:
    """Perturbed data, without the side tables that are still the original's."""
    data = perturbed.data
    tables = {name: table for name, table in data.side if table is not getattr(original.side, name)}
    tables |= {"events": data.events, "user_ids": data.user_ids.to_frame("user")}
    arrays = {"planted": perturbed.planted, "targets": perturbed.targets}
    arrays |= {name: as_bytes(table) for name, table in tables.items()}
    return Outcome({"fakes": perturbed.fakes, "tables": sorted(tables)}, arrays)


def unpack(outcome: Outcome, original: Dataset) -> Perturbed:
    arrays = outcome.arrays
    tables = {name: pl.read_parquet(arrays[name].tobytes()) for name in outcome.record["tables"]}
    events, users = tables.pop("events"), tables.pop("user_ids")["user"]
    data = replace(original, events=events, user_ids=users, side=replace(original.side, **tables))
    return Perturbed(data, arrays["planted"], outcome.record["fakes"], arrays["targets"])
