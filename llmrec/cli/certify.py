"""``llmrec certify``: proofs of robustness."""

from pathlib import Path
from typing import Annotated, Any

import typer

from llmrec.cli.data_options import DataArgument, with_read_options
from llmrec.cli.display import JsonFlag, console, print_json, show_table, working
from llmrec.cli.options import Plugins, Seed, Workers
from llmrec.terminal import plain


@with_read_options
def certify(
    data: DataArgument,
    model: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Default: fm; with pore, user-knn.")
    ] = None,
    defense: Annotated[str, typer.Option(metavar="METHOD", help="robust-fm or pore.")] = "none",
    budget: Annotated[
        int, typer.Option(metavar="N", help="The most changes to an instance; with pore, fakes.")
    ] = 3,
    mutable: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD",
            help="A field that may change, or indices such as 40-59. May be repeated. "
            "Default: the history, or all but the user and the item.",
        ),
    ] = None,
    change: Annotated[
        str, typer.Option(metavar="KIND", help="flip single features, or replace fields' values.")
    ] = "auto",
    method: Annotated[str, typer.Option(metavar="NAME", help="exact, greedy or bound.")] = "exact",
    nodes: Annotated[
        int | None, typer.Option(metavar="N", help="The limit of each search. Default: 10 million.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Certify this model, as libFM saves one.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The instances to certify.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="A table's column to predict.")
    ] = None,
    names: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="libFM features: index,name and maybe field."),
    ] = None,
    k: Annotated[int, typer.Option("-k", "--k", metavar="N", help="pore: the lists' length.")] = 10,
    confidence: Annotated[float, typer.Option(metavar="P", help="pore: of the proof.")] = 0.999,
    workers: Workers = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For each verdict, the curve and report.html.")
    ] = Path("llmrec-certificate"),
    seed: Seed = 0,
    plugins: Plugins = None,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Prove what changed features, or fake users, cannot do to a model.

    DATA is libFM files, a table with a column to predict, or a log. Each test instance of a
    factorization machine gets a proof or a counter-example. With --defense pore, each user's list
    gets the number of hits that fake users cannot take away, and running again resumes.
    """
    from llmrec.certification import certify as library
    from llmrec.certification.sections import examples, table

    given: dict[str, Any] = {"budget": budget, "mutable": mutable or (), "method": method}
    given |= {"change": change, "weights": weights, "test": test, "target": target}
    given |= {"names": names, "k": k}
    given |= {"confidence": confidence, "workers": workers, "out": out, "seed": seed}
    given |= {"plugins": plugins or (), **read} | ({} if nodes is None else {"nodes": nodes})
    with working("Interrupted. Any votes so far are kept; run again to resume.") as tell:
        found = library.certify(data, model, defense, progress=tell, **given)
    if as_json:
        print_json(found.summary | {"curve": found.curve.to_dicts(), "out": out})
        return
    for shown in filter(None, (table(found), examples(found, 3))):
        show_table(shown)
    lines = [*found.summary["notes"], "", repr(found), ""]
    lines.append(
        f"Every verdict is in {out / 'verdicts.csv'}, and the curve in {out / 'report.html'}."
    )
    console().print(plain("\n".join(lines)), soft_wrap=True)
