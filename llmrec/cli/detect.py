"""``llmrec detect``: score every user of a log."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from llmrec.cli.data_options import DataArgument, with_read_options
from llmrec.cli.display import JsonFlag, console, plain, print_json, print_table
from llmrec.cli.options import Device, Plugins, Seed

if TYPE_CHECKING:
    from llmrec.audit.detect import Detection
    from llmrec.llm.oversight import JobProgress

SHOWN = 10


@with_read_options
def detect(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For users.csv and summary.json.")],
    method: Annotated[
        str | None, typer.Option("--method", metavar="METHOD", help="Default: semantic.")
    ] = None,
    seed: Seed = 0,
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="For a language model. Default: all cores.")
    ] = None,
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
    """Score every user of DATA, and flag those who look fake.

    A language model's answers are cached, so running again resumes. No text leaves this machine
    unless METHOD names a server.
    """
    from llmrec.audit import detect as audit

    given = {"out": out, "seed": seed, "threads": threads, "ray": ray, "device": device, **read}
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
        _show(found, out / audit.USERS)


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


def _show(found: Detection, path: Path) -> None:
    summary = found.summary
    flagged = found.users.filter("flagged").head(SHOWN)
    if len(flagged):
        rows = flagged.select("user", "score", "reason").iter_rows()
        print_table(("User", "Score", "Reason"), ((u, f"{s:.3g}", why) for u, s, why in rows))
    lines = [f"{summary['method']} flagged {summary['flagged']:,} of {summary['users']:,} users."]
    if summary["unscored"]:
        why = found.users["reason"].tail(summary["unscored"]).value_counts(sort=True).rows()
        counts = "; ".join(f"{count:,}: {text.removeprefix('unscored: ')}" for text, count in why)
        lines.append(f"Unscored, and so not cleared: {counts}.")
    titled = [share for key, share in summary["findings"].items() if key.endswith("titled_events")]
    if titled and titled[0] < 1:
        lines.append(f"{1 - titled[0]:.2%} of events have no item title, and were not read.")
    if measures := summary["measures"]:
        shown = (f"{k.replace('_', ' ')} {v:.3f}" for k, v in measures.items() if v is not None)
        lines.append(f"Against the labels: {', '.join(shown)}.")
    console().print(plain("\n".join([*lines, f"Every user is in {path}."])), soft_wrap=True)
