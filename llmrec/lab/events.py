"""What work in another process tells a front end."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from llmrec.experiments.observing import Checkup


class Status(NamedTuple):
    text: str
    #: Steps, if they can be counted.
    done: int = 0
    total: int | None = None
    seconds_left: float | None = None

    def __str__(self) -> str:
        return f"{self.done:,} of {self.total:,}: {self.text}" if self.total else self.text


class Cells(NamedTuple):
    #: Every cell of a grid: its labels, ``status`` and ``message``.
    rows: list[dict[str, Any]]


class Logged(NamedTuple):
    text: str


Event: TypeAlias = Status | Cells | Checkup | Logged
