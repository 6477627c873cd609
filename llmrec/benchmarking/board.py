"""From cells to a ranking by the worst case over the attacks."""

from pathlib import Path

import polars as pl

from llmrec.experiments.summary import NDCG, TARGET_HR
from llmrec.registry.choice import NONE

#: The entries of the built-in defences, as `llmrec benchmark` wrote them.
PUBLISHED = Path(__file__).with_name("published.csv")
#: The share of the undefended model's clean accuracy that a defence must keep to be ranked.
KEEP = 0.9
COLUMNS = ("Rank", "Defence", "Worst target HR@50", "Under", "NDCG@20", "With misclicks", "Cost")


def entries(cells: pl.DataFrame) -> pl.DataFrame:
    """A row for each data set and defence whose every cell succeeded."""
    means = (
        cells.filter((pl.col("status") == "ok").all().over("data", "defense"))
        .group_by("data", "defense", "threat", maintain_order=True)
        .agg(
            pl.col(NDCG, TARGET_HR, "fit_seconds").mean(),
            pl.col("attack").first(),
            spread=pl.col(TARGET_HR).std(),
        )
    )
    clean, attack = pl.col("threat") == NONE, pl.col("attack").fill_null(False)

    def worst(column: str) -> pl.Expr:
        return pl.col(column).filter(attack).get(pl.col(TARGET_HR).filter(attack).arg_max())

    table = means.group_by("data", "defense", maintain_order=True).agg(
        worst_hr=worst(TARGET_HR),
        worst_hr_sd=worst("spread"),
        worst_attack=worst("threat").str.extract("^([^:]+)"),
        ndcg=pl.col(NDCG).filter(clean).first(),
        ndcg_noisy=pl.col(NDCG).filter(~clean & ~attack).first(),
        cost=pl.col("fit_seconds").mean(),
    )
    return table.with_columns(pl.col("cost") / _undefended("cost"))


def ranked(measured: pl.DataFrame, sets: list[str]) -> pl.DataFrame:
    """These entries among the published ones, which they replace where the names are the same."""
    published = pl.read_csv(PUBLISHED).drop("rank")
    table = pl.concat(
        [measured.with_columns(measured_here=True), published.with_columns(measured_here=False)],
        how="vertical_relaxed",
    )
    table = table.filter(pl.col("data").is_in(sets)).unique(["data", "defense"], keep="first")
    sound = pl.col("ndcg") >= KEEP * _undefended("ndcg")
    rank = pl.when(sound).then("worst_hr").rank("min").over("data").alias("rank")
    order = pl.col("data").cast(pl.Enum(sets)), "rank", "worst_hr", "defense"
    return table.select(rank, pl.all()).sort(order, nulls_last=True)


def cells_of(row: dict[str, object]) -> list[str]:
    """An entry's text for each of ``COLUMNS``."""
    return [
        str(row["rank"] or "unranked"),
        str(row["defense"]),
        f"{row['worst_hr']:.4f} ± {row['worst_hr_sd']:.4f}",
        str(row["worst_attack"]),
        f"{row['ndcg']:.4f}",
        f"{row['ndcg_noisy']:.4f}",
        f"{row['cost']:.1f}x",
    ]


def _undefended(column: str) -> pl.Expr:
    return pl.col(column).filter(pl.col("defense") == NONE).first().over("data")
