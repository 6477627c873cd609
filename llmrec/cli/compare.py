"""``llmrec compare``: stability between two files of lists."""

from typing import Annotated, Any

import typer

from llmrec.cli.data_options import with_read_options
from llmrec.cli.display import JsonFlag, console, print_json, print_table

MEANINGS = {
    "to": "B's first item is somewhere in A's list",
    "rbo": "overlap weighted to the top; equal lists give 1 - p^k",
    "jaccard": "shared items over all items",
    "rbo_normalized": "RBO scaled so that equal lists give 1",
}


@with_read_options
def compare(
    clean: Annotated[str, typer.Argument(metavar="A", help="The reference lists: user,item,rank.")],
    perturbed: Annotated[str, typer.Argument(metavar="B", help="The changed lists.")],
    k: Annotated[
        int | None, typer.Option("--k", metavar="N", help="Default: the whole lists.")
    ] = None,
    p: Annotated[float, typer.Option("--p", metavar="X", help="RBO's persistence.")] = 0.9,
    as_json: JsonFlag = False,
    *,
    read: dict[str, Any],
) -> None:
    """Measure how alike two files of lists are, from any recommender."""
    from llmrec.metrics import stability

    found = stability.compare(clean, perturbed, k=k, p=p, **read)
    users, means = found.per_user.height, found.means
    if as_json:
        left_out = {"only_in_a": found.only_clean, "only_in_b": found.only_perturbed}
        print_json({"users": users, "k": found.k, "p": p, **means, **left_out})
        return
    rows = [(f"{name}@{found.k}", f"{value:.4f}", MEANINGS[name]) for name, value in means.items()]
    print_table(("Measure", "Mean", "Meaning"), rows)
    summary = f"\n{users:,} users compared."
    if found.only_clean or found.only_perturbed:
        summary += f" Left out: {found.only_clean:,} only in A, {found.only_perturbed:,} only in B."
    console().print(summary)
    console().print("Retraining alone reorders lists: compare two clean runs to see by how much.")
