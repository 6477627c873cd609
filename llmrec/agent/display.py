"""Steps and answers for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from llmrec.agent.record import Answer, Step
from llmrec.terminal import ReportGrid, plain

#: The most characters of a result that are shown.
SHOWN = 200


def step_text(step: Step) -> Text:
    if step.kind == "call":
        return plain(f"→ {step.text}", "bold")
    if step.kind == "error":
        return plain(f"  ✗ {step.text}", "yellow")
    return plain(f"  {step.text[:SHOWN]}{'…' * bool(step.text[SHOWN:])}", "dim")


def answer_parts(answer: Answer) -> Iterator[RenderableType]:
    yield plain(answer.text, "" if answer.complete else "yellow")
    if answer.unverified:
        yield plain("The model gave figures that are in no result, and they were struck.", "yellow")
    if answer.complete and not answer.calls:
        yield plain("No tool gave a result for this question.", "yellow")
    for table in answer.tables:
        yield plain(f"\n{table.caption}", "bold")
        yield ReportGrid(table)
