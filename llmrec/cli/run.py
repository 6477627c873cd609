"""``llmrec run``: the grid."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from llmrec.cli.data_options import with_read_options
from llmrec.cli.display import JsonFlag, print_json
from llmrec.cli.options import Device, Plugins, Workers


def _repeated(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} May be repeated.")


@with_read_options
def run(
    spec: Annotated[
        Path | None,
        typer.Argument(
            metavar="[SPEC.toml]",
            help="The grid as a file, or a shipped one such as table4 or detectors.",
        ),
    ] = None,
    data: Annotated[
        list[str] | None, _repeated("--data", "DATA", "Default: the synthetic set.")
    ] = None,
    models: Annotated[list[str] | None, _repeated("--model", "METHOD", "Default: mf.")] = None,
    threats: Annotated[
        list[str] | None, _repeated("--threat", "METHOD", "An attack or noise.")
    ] = None,
    defenses: Annotated[
        list[str] | None, _repeated("--defense", "METHOD", "Compose with +.")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="How many seeds. Default: 3.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For results.csv and the store.")] = Path(
        "runs"
    ),
    split: Annotated[
        str | None, typer.Option(metavar="KIND", help="random, last (leave one out) or time.")
    ] = None,
    tune: Annotated[
        int | None,
        typer.Option(metavar="N", help="Trials of tuning on validation data for each fit."),
    ] = None,
    plugins: Plugins = None,
    dry: Annotated[
        bool, typer.Option("--dry-run", help="List the cells and what is done.")
    ] = False,
    workers: Workers = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="For each fit. Default: 1.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster, such as auto.")
    ] = None,
    device: Device = "auto",
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Attack, defend and measure. With no arguments, a demonstration.

    Clean and undefended arms are always added. A METHOD is name or name:key=value,key=value, and
    an array of values is a sweep: 'bandwagon:size=[0.01,0.05]'. Running again resumes. The exit
    status is 1 if a cell failed.
    """
    from llmrec.cli import run_display
    from llmrec.experiments import run as grid

    given = {"data": data, "models": models, "threats": threats, "defenses": defenses}
    arguments: dict[str, Any] = {name: value or None for name, value in given.items()}
    arguments |= {"seeds": seeds, "split": split, "tune": tune, "threads": threads, **read}
    arguments |= {"plugins": plugins or None, "out": out, "device": device}
    if dry:
        cells = grid.dry_run(spec, **arguments)
        print_json(cells.to_dicts()) if as_json else run_display.show_cells(cells)
        return
    with run_display.progress(out) as listener:
        results = grid.run(spec, **arguments, workers=workers, ray=ray, progress=listener)
    if as_json:
        print_json(run_display.document(results) | {"results": out / grid.RESULTS})
    else:
        run_display.show_results(results, out / grid.RESULTS)
    if not results.failed.is_empty():
        sys.exit(1)
