"""``llmrec redteam``: what it costs to game a recommender."""

from pathlib import Path
from typing import Annotated, Any

import typer

from llmrec.cli.data_options import DataArgument, with_read_options
from llmrec.cli.display import JsonFlag, console, print_json, show_table, working
from llmrec.cli.options import Device, Plugins, Workers
from llmrec.terminal import plain


@with_read_options
def redteam(
    data: DataArgument,
    model: Annotated[str | None, typer.Option(metavar="METHOD", help="Default: mf.")] = None,
    defenses: Annotated[
        list[str] | None, typer.Option("--defense", metavar="METHOD", help="May be repeated.")
    ] = None,
    threats: Annotated[
        list[str] | None,
        typer.Option("--threat", metavar="METHOD", help="Only these attacks. May be repeated."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="ITEM", help="Default: a random item for each seed.")
    ] = None,
    band: Annotated[
        str, typer.Option(metavar="NAME", help="Of that item: tail, low, middle, high or head.")
    ] = "tail",
    k: Annotated[int, typer.Option("-k", "--k", metavar="N", help="The lists' length.")] = 50,
    share: Annotated[
        float, typer.Option(metavar="P", help="Broken when this share of users is shown it.")
    ] = 0.05,
    max_size: Annotated[
        float, typer.Option(metavar="P", help="The most fakes, as a share of the users.")
    ] = 0.2,
    trials: Annotated[int, typer.Option(metavar="N", help="Variants tried for a defence.")] = 12,
    seeds: Annotated[int, typer.Option(metavar="N", help="Fresh seeds to report on.")] = 3,
    minutes: Annotated[float, typer.Option(metavar="M", help="The time allowed in all.")] = 9,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For report.html, the tables and the store.")
    ] = Path("llmrec-redteam"),
    workers: Workers = None,
    device: Device = "auto",
    plugins: Plugins = None,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Find the fewest fake accounts that push an item into users' lists.

    For each defence, and for none, it searches attacks and their settings by retraining on a copy
    of DATA, and reports the strongest on fresh seeds. Running again carries on.
    """
    from llmrec.redteaming import redteam as library
    from llmrec.redteaming.sections import points

    given: dict[str, Any] = {"threats": threats or (), "target": target, "band": band, "k": k}
    given |= {"share": share, "max_size": max_size, "trials": trials, "seeds": seeds, **read}
    given |= {"minutes": minutes, "out": out, "workers": workers, "device": device}
    with working("Interrupted. Finished trials are kept; run again to resume.") as tell:
        found = library.redteam(
            data, model, defenses or (), plugins=plugins or (), progress=tell, **given
        )
    if as_json:
        print_json(found.summary | {"out": out})
    else:
        show_table(points(found))
        console().print(plain(f"{found!r}\n\nThe report is {out / 'report.html'}."), soft_wrap=True)
