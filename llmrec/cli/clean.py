"""``llmrec clean``: the user's rows, less what a defence removes."""

from pathlib import Path
from typing import Annotated, Any

import typer

from llmrec.cli.data_options import DataArgument, with_read_options
from llmrec.cli.display import JsonFlag, console, print_json
from llmrec.cli.options import Allowed, Plugins, Seed
from llmrec.terminal import plain

#: What to say of each count that is not zero.
NOTES = {
    "users_removed": "Users who lost every row",
    "corrected": "Ratings that were corrected",
    "unreadable": "Rows left out because they cannot be read",
    "unexamined": "Rows kept without being examined (hidden by reading options, or held out)",
    "unapplied": "Events that the defence added or altered, which clean does not apply",
}


@with_read_options
def clean(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Its suffix sets the format.")],
    defense: Annotated[
        str | None,
        typer.Option(metavar="METHOD", help="One that edits or judges data. Default: auto."),
    ] = None,
    allow: Allowed = None,
    seed: Seed = 0,
    plugins: Plugins = None,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Write DATA's rows, all columns intact, less what a defence removes.

    A second file beside FILE lists each row that was left out or corrected, and why.
    """
    with console(stderr=True).status("Cleaning"):
        from llmrec.serving import clean as cleaning

        defense = defense or cleaning.DEFAULT
        made = cleaning.clean(
            data, defense, out=out, allow=allow, seed=seed, plugins=plugins or (), **read
        )
    counts, changes = made.counts, cleaning.changes_path(out)
    if as_json:
        print_json({"defense": defense, **counts, "out": out, "changes": changes})
        return
    lines = [f"{defense} removed {counts['removed']:,} of {counts['read']:,} rows."]
    lines += [f"{note}: {counts[name]:,}." for name, note in NOTES.items() if counts[name]]
    lines.append(f"Wrote {counts['kept']:,} rows to {out}, and what changed to {changes}.")
    console().print(plain("\n".join(lines)), soft_wrap=True)
