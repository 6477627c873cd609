"""``llmrec attack``: write perturbed data and its ground truth."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from llmrec.cli.data_options import DataArgument, with_read_options
from llmrec.cli.display import JsonFlag, console, print_json
from llmrec.cli.options import Plugins, Seed
from llmrec.terminal import plain


@with_read_options
def attack(
    data: DataArgument,
    threat: Annotated[str, typer.Option(metavar="METHOD", help="An attack or noise, or none.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    seed: Seed = 0,
    split: Annotated[
        Literal["random", "last", "basket", "time"] | None,
        typer.Option(help="Hold out validation.csv and test.csv first."),
    ] = None,
    rename_users: Annotated[
        bool, typer.Option("--rename-users", help="Give real and fake users new ids alike.")
    ] = False,
    plugins: Plugins = None,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Write DATA with a simulated attack or noise in it, and the ground truth."""
    from llmrec.experiments import export

    made = export.attack(
        data,
        threat,
        out=out,
        seed=seed,
        split=split,
        rename_users=rename_users,
        plugins=plugins or (),
        **read,
    )
    facts, targets = made.description, made.targets["item"].to_list()
    if as_json:
        print_json(
            facts | {"targets": targets, "interactions": made.interactions.height, "out": out}
        )
        return
    names = [f"{name}.csv" for name in export.TABLES if getattr(made, name) is not None]
    added = f"{facts['fakes']:,} fake users and {facts['planted']:,} events"
    lines = [f"{threat} added {added} to {facts['data']}."]
    lines += [f"Targets: {', '.join(targets)}"] * bool(targets)
    console().print(
        plain("\n".join([*lines, f"Wrote {', '.join(names)} in {out}."])), soft_wrap=True
    )
