"""``llmrec recommend``: lists from a saved model."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from llmrec.cli.display import JsonFlag, console, print_table
from llmrec.cli.options import Plugins
from llmrec.terminal import plain

#: A terminal is shown the lists of this many users, unless they were named with --user.
SHOWN = 10


def recommend(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `llmrec fit` saved.")],
    named: Annotated[
        list[str] | None,
        typer.Option("--user", metavar="ID", help="May be repeated. Default: every user."),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--users", metavar="FILE", help="A .txt of ids, or a table of `user`."),
    ] = None,
    k: Annotated[int, typer.Option("--k", metavar="N", min=1, help="Items in a list.")] = 10,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write .csv, .tsv, .jsonl or .parquet.")
    ] = None,
    plugins: Plugins = None,
    as_json: JsonFlag = False,
) -> None:
    """Get lists from a saved model: user,item,rank,fallback.

    A user whom the model does not know gets the most popular items, with fallback true. A terminal
    is shown a table, and a pipe gets CSV.
    """
    from llmrec.serving.folder import load_model, model_files
    from llmrec.serving.recommend import list_writer, read_users

    served = load_model(folder, plugins=plugins or ())
    users = [*(named or ()), *(read_users(file) if file else ())] or None
    write = list_writer(out, [*model_files(folder), *filter(None, [file])]) if out else None
    in_table = not (out or as_json) and sys.stdout.isatty()
    notes = []
    if in_table and (count := len(users or served.users)) > (shown := max(SHOWN, len(named or ()))):
        users = list((users or served.users)[:shown])
        notes.append(f"These are {shown} of {count:,} users. For all of them, use --out FILE.")

    lists = served.recommend(users, k)
    if strangers := lists.filter("fallback")["user"].n_unique():
        notes.append(f"Users unknown to the model, given the most popular items: {strangers:,}.")
    if write:
        write(lists)
        notes.append(f"Wrote the lists of {lists['user'].n_unique():,} users to {out}.")
    if as_json:
        print(lists.write_json())
    elif in_table:
        table = lists.join(served.items, on="item", maintain_order="left").drop("fallback")
        if strangers:
            table = table.with_columns(lists["fallback"])
        print_table(table.columns, table.iter_rows())
    elif not write:
        for number, block in enumerate(list(lists.iter_slices(100_000)) or [lists]):
            sys.stdout.buffer.write(block.write_csv(include_header=not number).encode())
    for note in notes:
        console(stderr=True).print(plain(note), soft_wrap=True)
