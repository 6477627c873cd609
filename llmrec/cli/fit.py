"""``llmrec fit``: train one hardened model and save it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from llmrec.cli.data_options import DataArgument, with_read_options
from llmrec.cli.display import JsonFlag, console, print_json
from llmrec.cli.options import Device, Plugins, Seed
from llmrec.terminal import plain

if TYPE_CHECKING:
    from llmrec.serving.served import Summary


@with_read_options
def fit(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="METHOD", help="Default: the defence's own network, or else mf."),
    ] = None,
    defense: Annotated[str, typer.Option(metavar="METHOD", help="Compose with +.")] = "none",
    seed: Seed = 0,
    threads: Annotated[
        int, typer.Option(metavar="N", min=1, help="The result depends on this, as on the seed.")
    ] = 1,
    device: Device = "auto",
    plugins: Plugins = None,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Train a model under a defence, and save it for `llmrec recommend`.

    Epochs and strengths are chosen on at most 5% of the data. The rest is trained on.
    """
    with console(stderr=True).status("Fitting") as status:
        from llmrec.serving import fit as fitting

        summary = fitting.fit(
            data,
            model,
            defense,
            out=out,
            seed=seed,
            threads=threads,
            device=device,
            plugins=plugins or (),
            progress=lambda score: status.update(f"Fitting: validation NDCG@20 {score:.4f}"),
            **read,
        ).summary
    if as_json:
        print_json(summary.model_dump(mode="json") | {"out": out})
    else:
        console().print(plain("\n".join([*_account(summary), f"Saved in {out}."])), soft_wrap=True)


def _account(summary: Summary) -> list[str]:
    defended = "" if summary.defense == "none" else f" with {summary.defense}"
    lines = [
        f"Fitted {summary.model}{defended} on {summary.trained:,} events of {summary.data} "
        f"({summary.users:,} users, {summary.items:,} items).",
        f"Validation NDCG@20 is {summary.validation:.4f}, against "
        f"{summary.validation_popularity:.4f} for popularity, on {summary.held_out:,} held-out "
        "pairs.",
    ]
    if summary.chosen:
        chosen = ", ".join(f"{name}={value}" for name, value in summary.chosen.items())
        lines.append(f"Chosen on validation: {chosen}.")
    if summary.flagged_users is not None:
        lines.append(f"Detection left {summary.flagged_users:,} users out of training.")
    if summary.removed:
        lines.append(f"The defence removed {summary.removed:,} events.")
    if summary.filtered:
        lines.append(f"Reading options left out {summary.filtered:,} events; lists mask them too.")
    if summary.validation < summary.validation_popularity:
        lines.append(
            "Warning: this model is worse than recommending the most popular items. "
            "Train it longer, or weaken the defence."
        )
    return lines
