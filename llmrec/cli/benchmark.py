"""``llmrec benchmark``: the leaderboard."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from llmrec.cli.display import JsonFlag, console, print_json, print_table
from llmrec.cli.options import Plugins, Workers
from llmrec.terminal import plain


def benchmark(
    size: Annotated[
        str, typer.Argument(metavar="[SIZE]", help="quick (synthetic data) or full (public sets).")
    ] = "quick",
    defenses: Annotated[
        list[str] | None,
        typer.Option(
            "--defense", metavar="METHOD", help="May be repeated. Default: those of the plug-ins."
        ),
    ] = None,
    plugins: Plugins = None,
    data_folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds the data sets. Default: download.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For leaderboard.csv and the results.")
    ] = Path("benchmark"),
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Enter a defence in the standard benchmark.

    Running again resumes. The exit status is 1 if a defence could not finish every cell.
    """
    from llmrec.benchmarking import board, enter
    from llmrec.cli import run_display

    with run_display.progress(out) as listener:
        found = enter.benchmark(
            defenses or (),
            size,
            plugins=plugins or (),
            data_folder=data_folder,
            out=out,
            workers=workers,
            progress=listener,
        )
    if as_json:
        print_json({"version": found.version, "size": size, "entries": found.table.to_dicts()})
    else:
        for (data,), part in found.table.group_by("data", maintain_order=True):
            console().print(plain(f"Benchmark version {found.version} on {data}", "bold"))
            rows = [[*board.cells_of(row), "*" * row["measured_here"]] for row in part.to_dicts()]
            print_table([*board.COLUMNS, ""], rows)
            console().print()
        console().print(
            "* Measured here; the rest are published. Cost is the time to fit, against no defence. "
            f"A defence that keeps under {board.KEEP:.0%} of NDCG@20 is unranked."
        )
    if run_display.show_unfinished(found.results, console(stderr=True)):
        sys.exit(1)
