"""A run's progress and results in the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Column, Table

from llmrec.cli.display import console, print_table
from llmrec.experiments.engine import Listener, Progress
from llmrec.experiments.results import Results
from llmrec.experiments.row import LABELS, chosen_by_seed
from llmrec.experiments.summary import NDCG, TARGET_HR
from llmrec.registry.choice import NONE
from llmrec.terminal import plain

LEGEND = (
    "Means ± standard deviations over seeds. RI: the share of the threat's effect that is removed. "
    "TO, RBO and Jaccard compare the top 50 with the clean model's; in brackets is what retraining "
    "alone gives."
)


@contextmanager
def progress(out: Path) -> Iterator[Listener]:
    """A bar in a terminal; elsewhere, a line for each cell. Ctrl-C ends the command."""
    errors = console(stderr=True)
    doing = bars.TextColumn(
        "{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)
    )
    columns = bars.BarColumn(20), bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), doing
    with bars.Progress(
        *columns, console=errors, transient=True, expand=True, disable=not errors.is_terminal
    ) as bar:
        task = bar.add_task("reading", total=None)

        def listen(state: Progress) -> None:
            latest = plain(state.running[-1]).plain if state.running else ""
            bar.update(task, total=state.jobs, completed=state.jobs_done, description=latest)
            for row in state.ended:
                if not errors.is_terminal or row["status"] != "ok":
                    cell = f"{', '.join(row[name] for name in LABELS)}, seed {row['seed']}"
                    errors.print(plain(f"[{state.jobs_done}/{state.jobs}] {row['status']}: {cell}"))

        try:
            yield listen
        except KeyboardInterrupt:
            note = f"Interrupted. Finished cells are kept in {out}; run the same command to resume."
            errors.print(plain(note))
            sys.exit(130)


def document(results: Results) -> dict[str, Any]:
    return {
        "data": results.grid["data"],
        "protocol": results.grid["protocol"],
        "verdicts": [asdict(verdict) for verdict in results.verdicts],
        "summary": results.summary.to_dicts(),
        "cells": results.table.to_dicts(),
    }


def show_cells(cells: pl.DataFrame) -> None:
    print_table(cells.columns, cells.iter_rows())
    counts = (
        f"{cells.filter(status=status).height} {status}" for status in ("done", "to do", "skipped")
    )
    console().print(f"{cells.height} cells: {', '.join(counts)}.")


def show_results(results: Results, file: Path) -> None:
    out = console()

    def say(text: str = "", style: str = "") -> None:
        out.print(plain(text, style), width=min(out.width, 100))

    verdicts = {(each.data, each.model, each.threat): each.text for each in results.verdicts}
    for (data, model), part in results.summary.group_by("data", "model", maintain_order=True):
        sizes = "{users:,} users, {items:,} items".format(**results.grid["data"][data])
        say(f"{model} on {data} ({sizes})", "bold")
        for (threat,), rows in part.group_by("threat", maintain_order=True):
            say()
            say("No threat" if threat == NONE else f"Under {threat}", "bold")
            chosen = results.table.filter(data=data, model=model, threat=threat, status="ok")
            out.print(_table(rows, chosen))
            for note in _notes(rows):
                say(note)
            if verdict := verdicts.get((data, model, threat)):
                out.print(plain(f"Verdict: {verdict}", "bold"), soft_wrap=not out.is_terminal)
        say()
    show_unfinished(results, out)
    say(" ".join([LEGEND, *results.grid["protocol"]]), "dim")
    out.print(plain(f"Every figure is in {file}."), soft_wrap=True)


def show_unfinished(results: Results, out: Console) -> bool:
    """Why cells failed or were skipped, and whether any did."""
    unfinished = results.table.filter(pl.col("status") != "ok")
    counts = unfinished.group_by("status", "message", maintain_order=True).len()
    for status, message, count in counts.rows():
        out.print(plain(f"{count} {status}: {message}", "yellow"), width=min(out.width, 100))
    for message, where in results.tracebacks.items():
        console(stderr=True).print(plain(f"{message}\n{_last_frame(where)}"), soft_wrap=True)
    return not unfinished.is_empty()


def _last_frame(traceback: str) -> str:
    frames = [line.strip() for line in traceback.splitlines() if line.lstrip().startswith('File "')]
    return "".join(f"  raised in {frame.removeprefix('File ')}" for frame in frames[-1:])


def _table(rows: pl.DataFrame, cells: pl.DataFrame) -> Table:
    threatened, attack = rows["threat"][0] != NONE, rows["attack"][0]
    headings = (
        ["Target HR@50"] * attack + ["RI", "TO", "RBO", "Jaccard"]
        if threatened
        else ["Recall@20", "Chosen"]
    )
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    table.add_column("Defence", overflow="fold")
    for heading in ("NDCG@20", *headings):
        table.add_column(
            heading, justify="left" if heading == "Chosen" else "right", overflow="fold"
        )
    for row in rows.iter_rows(named=True):
        if threatened:
            share = row["robustness_improvement"]
            values = [_spread(row, TARGET_HR)] * attack + ["" if share is None else f"{share:.0%}"]
            for name in ("to@50", "rbo@50", "jaccard@50"):
                values.append(f"{row[name]:.2f}({row[f'{name}_floor']:.2f})".replace("0.", "."))
        else:
            values = [_spread(row, "recall@20"), _chosen(cells.filter(defense=row["defense"]))]
        table.add_row(*map(plain, (row["defense"], _spread(row, NDCG), *values)))
    return table


def _spread(row: dict[str, Any], name: str) -> str:
    mean, deviation = row[name], row[f"{name}_sd"]
    return (
        "" if mean is None else f"{mean:.4f}" + ("" if deviation is None else f"±{deviation:.4f}")
    )


def _chosen(cells: pl.DataFrame) -> str:
    """What was chosen on validation data, seed by seed."""
    values = chosen_by_seed(cells["chosen"])
    return "; ".join(f"{name.partition('.')[2] or name} {each}" for name, each in values.items())


def _notes(rows: pl.DataFrame) -> Iterator[str]:
    for row in rows.iter_rows(named=True):
        name = row["defense"]
        if row["collapsed"]:
            baseline = row[f"{NDCG}_popularity"]
            who = "The undefended model" if name == NONE else name
            yield f"{who} is below the popularity baseline, whose NDCG@20 is {baseline:.4f}."
        if row["rmse"] is not None:
            yield f"With defence {name}, the RMSE of ratings is {row['rmse']:.4f}."
        if row["noise_auc"] is not None and not row["attack"]:
            yield (
                f"{name} flags {row['noise_recall']:.0%} of the planted events, "
                f"{row['noise_false_alarms']:.1%} of the others; AUC {row['noise_auc']:.3f}."
            )
        if row["detector_auc"] is not None:
            family = "a rehearsed" if row["detector_simulated"] else "an unseen"
            yield (
                f"{name} flags {row['detector_recall']:.0%} of fakes, "
                f"{row['detector_false_alarms']:.1%} of real users; "
                f"AUC {row['detector_auc']:.3f} on {family} family."
            )
