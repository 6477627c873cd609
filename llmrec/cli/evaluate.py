"""``llmrec evaluate``: score lists from any recommender against an exported attack."""

from pathlib import Path
from typing import Annotated, Any

import typer

from llmrec.cli.data_options import with_read_options
from llmrec.cli.display import JsonFlag, console, print_json, print_table


@with_read_options
def evaluate(
    lists: Annotated[
        str, typer.Argument(metavar="LISTS", help="user,item,rank, with 50 new items for a user.")
    ],
    attack: Annotated[Path, typer.Option(metavar="DIR", help="What `llmrec attack` wrote.")],
    clean: Annotated[
        str | None,
        typer.Option(metavar="LISTS", help="The same recommender's lists without the threat."),
    ] = None,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Measure the accuracy and target exposure of any recommender's lists, as `run` does."""
    from llmrec.experiments import evaluate as evaluation
    from llmrec.experiments.scoring import ACCURACY

    found = evaluation.evaluate(lists, attack, clean=clean, **read)
    measures = found.measures
    if as_json:
        details = {"problems": found.problems, "targets": found.targets.to_dicts()}
        print_json({"users": found.users, **measures, **details})
        return
    columns = {"Lists": ""} | ({"Clean": "_clean"} if clean else {})
    if f"{ACCURACY[0]}_popularity" in measures:
        columns["Popularity"] = "_popularity"
    rows = [
        (name, *(_figure(measures.get(name + suffix)) for suffix in columns.values()))
        for name, value in measures.items()
        if value is not None and not name.endswith(("_clean", "_popularity"))
    ]
    print_table(("Measure", *columns), rows)
    lines = [f"\n{found.users:,} real users were scored."]
    if measures[ACCURACY[0]] is None:
        lines.append("There is no accuracy without test data: export the attack with --split.")
    if 0 in (measures[ACCURACY[0]], measures.get(f"{ACCURACY[0]}_clean")):
        lines.append("Warning: no test item was hit. Train on interactions.csv, not on all data.")
    if found.targets.is_empty():
        lines.append("The threat has no targets, so there is no exposure.")
    for side, counts in found.problems.items():
        start = "Warning, in the clean lists:" if side == "clean" else "Warning:"
        lines += [f"{start} {n:,} {evaluation.PROBLEMS[key]}." for key, n in counts.items() if n]
    console().print("\n".join(lines), soft_wrap=True)


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"
