"""A Markdown table of each defence against its own baseline, from a folder of `llmrec run`.

Each cell has the baseline's mean and then the defence's: target HR@50 under an attack with targets,
and else NDCG@20. Stability is RBO@50 under the first threat, and cost is the ratio of the epochs.
"""

import argparse

import polars as pl

import llmrec

NDCG, EXPOSURE = "ndcg@20", "target_hr@50"


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |")


def pair(cells: pl.DataFrame, defense: str, measure: str, form: str = ".3f") -> str:
    means = (cells.filter(defense=each)[measure].mean() for each in ("none", defense))
    return " → ".join(f"{each:{form}}" for each in means)


def line(cells: pl.DataFrame, defense: str, offsets: bool) -> list[str]:
    own = cells.filter(defense=defense)
    clean, *threats = (
        cells.filter(threat=each) for each in own["threat"].unique(maintain_order=True)
    )
    found = [pair(clean, defense, NDCG)]
    for each in threats:
        found.append(pair(each, defense, EXPOSURE if each["attack"].any() else NDCG))
    if offsets:
        found.append(pair(threats[-1], defense, f"{NDCG}_offset", ".0%"))
    epochs = (cells.filter(defense=each)["epoch_seconds"].median() for each in (defense, "none"))
    return [
        *found,
        pair(threats[-offsets], defense, "rbo@50", ".2f"),
        f"{next(epochs) / next(epochs):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument(
        "--offsets", action="store_true", help="for the last threat, with its stability"
    )
    given = parser.parse_args()
    table = llmrec.open_results(given.folder).table.filter(status="ok")
    for (_, model), cells in table.group_by("data", "model", maintain_order=True):
        for defense in cells["defense"].unique(maintain_order=True)[1:]:
            row(
                f"`{defense}`", f"`{model.partition(':')[0]}`", *line(cells, defense, given.offsets)
            )


if __name__ == "__main__":
    main()
