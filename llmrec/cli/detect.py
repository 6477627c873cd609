"""``llmrec detect``: score every user of a log."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from llmrec.cli.data_options import DataArgument, with_read_options
from llmrec.cli.display import JsonFlag, console, print_json, show_table
from llmrec.cli.options import Allowed, Device, Plugins, Seed
from llmrec.terminal import plain

if TYPE_CHECKING:
    from llmrec.audit.tables import Detection
    from llmrec.llm.oversight import JobProgress

SHOWN = 10


@with_read_options
def detect(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the tables and report.html.")],
    method: Annotated[
        str | None, typer.Option("--method", metavar="METHOD", help="Default: auto.")
    ] = None,
    allow: Allowed = None,
    impact: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Retrain this model without each campaign, such as mf."),
    ] = None,
    seed: Seed = 0,
    threads: Annotated[int | None, typer.Option(metavar="N", help="Default: all cores.")] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Share a local model's batches over this cluster."),
    ] = None,
    device: Device = "auto",
    plugins: Plugins = None,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Find the fake accounts in DATA, what they push, and why they look fake.

    It needs no labels, and learns from any --labels. A language model's answers are cached, so
    running again resumes. No text leaves this machine unless METHOD names a server.
    """
    from llmrec.audit import detect as audit

    given = {"out": out, "seed": seed, "threads": threads, "ray": ray, "device": device, **read}
    given |= {"allow": allow, "impact": impact}
    try:
        with _progress() as listener:
            found = audit.detect(
                data, method or audit.DEFAULT, plugins=plugins or (), progress=listener, **given
            )
    except KeyboardInterrupt:
        console(stderr=True).print("Interrupted. Answers so far are kept; run again to resume.")
        sys.exit(130)
    if as_json:
        print_json(found.summary | {"out": out})
    else:
        _show(found, out)


@contextmanager
def _progress() -> Iterator[Callable[[JobProgress], None]]:
    """Each job's estimate, and in a terminal a bar with the time left."""
    from rich import progress as bars

    from llmrec.llm.oversight import announce

    errors = console(stderr=True)
    columns = bars.BarColumn(), bars.TaskProgressColumn(), bars.TextColumn("{task.description}")
    with bars.Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal
    ) as bar:
        task = bar.add_task("working", total=None)

        def listen(job: JobProgress) -> None:
            if not errors.is_terminal or not job.batches_done:
                announce(job)
            bar.update(task, total=job.tokens, completed=job.tokens_done, description=job.time_left)

        yield listen


def _show(found: Detection, out: Path) -> None:
    from llmrec.audit import sections

    others = found.users["campaign"].count() < found.summary["flagged"]
    for table in (sections.overview(found, SHOWN), sections.suspects(found, SHOWN * others)):
        if table:
            show_table(table)
    lines = sections.in_brief(found)
    lines += [sections.CAUTION] * bool(found.summary["flagged"])
    lines.append(f"Every user is in {out / 'users.csv'}, and the report is {out / 'report.html'}.")
    console().print(plain("\n".join(lines)), soft_wrap=True)
