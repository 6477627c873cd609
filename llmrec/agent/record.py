"""What happens in a conversation, and the files that it leaves."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal, NamedTuple

from llmrec.errors import OutputError
from llmrec.report.document import Table

FORMAT = 1
TRANSCRIPT, COMMANDS = "transcript.jsonl", "reproduce.sh"


class Step(NamedTuple):
    kind: Literal["question", "call", "progress", "result", "error", "answer"]
    text: str


class Answer(NamedTuple):
    text: str
    #: The tables of the results that it came from.
    tables: Sequence[Table]
    #: Each call that succeeded: its tool, arguments and result.
    calls: Sequence[tuple[str, dict[str, Any], dict[str, Any]]]
    #: Figures that were struck from the text.
    unverified: Sequence[str] = ()
    #: Whether the model answered, and met no cap or error first.
    complete: bool = True


class Record:
    """Each line is written as it happens. The folder is made for the first."""

    def __init__(self, out: Path, model: str) -> None:
        self._out, self._model, self._commands = out, model, set[str]()
        self.folder: Path | None = None

    def step(self, step: Step) -> None:
        self._append(TRANSCRIPT, json.dumps(step._asdict()))

    def command(self, command: str | None) -> None:
        if command and command not in self._commands:
            self._commands.add(command)
            self._append(COMMANDS, command)

    def _append(self, name: str, line: str) -> None:
        try:
            if self.folder is None:
                self._out.mkdir(parents=True, exist_ok=True)
                self.folder = Path(mkdtemp("", time.strftime("chat-%Y%m%d-%H%M%S-"), self._out))
                self._append(TRANSCRIPT, json.dumps({"format": FORMAT, "model": self._model}))
                self._append(COMMANDS, "#!/bin/sh")
            with (self.folder / name).open("a", encoding="utf-8") as file:
                file.write(f"{line}\n")
        except OSError as error:
            raise OutputError(
                f"Cannot write in {self._out}: {error.strerror}. Choose another --out."
            ) from error
