"""Means over seeds, their uncertainty, and whether each threat had an effect to defend against."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit  # scipy.stats takes a second to import

from llmrec.experiments.row import LABELS, MEASURES
from llmrec.experiments.scoring import ACCURACY, EXPOSURE
from llmrec.metrics.robustness import robustness_improvement
from llmrec.registry.choice import NONE

NDCG, TARGET_HR = ACCURACY[0], EXPOSURE[0]
SETTING = ["data", "model", "threat"]
#: Effects too small to count, however steady: of target HR, and as a share of clean NDCG.
LEAST_EXPOSURE, LEAST_ACCURACY = 0.001, 0.01
CONFIDENCE = 0.95


def _harm(suffix: str = "") -> pl.Expr:
    """What the threat aims at, such that more is worse: target HR, minus it, or minus NDCG."""
    exposure = pl.col(TARGET_HR + suffix) * pl.when("nuke").then(-1).otherwise(1)
    return pl.when("attack").then(exposure).otherwise(-pl.col(NDCG + suffix))


def _against_undefended(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each finished row the undefended arm's figures for its seed, and ``bit``.

    A threat bit if it did harm in every seed, on average twice as much as retraining alone moves
    the same measure, and more than the least that counts.
    """
    effect, noise = _harm() - _harm("_clean"), _harm("_retrained") - _harm("_clean")
    least = (
        pl.when("attack").then(LEAST_EXPOSURE).otherwise(LEAST_ACCURACY * pl.col(f"{NDCG}_clean"))
    )
    bar = pl.max_horizontal(2 * noise.pow(2).mean().sqrt(), least.mean())
    undefended = rows.filter(status="ok", defense=NONE).select(
        *SETTING,
        "seed",
        bit=((effect.min() > 0) & (effect.mean() > bar)).over(SETTING),
        _clean=_harm("_clean"),
        _undefended=_harm(),
        _ndcg=NDCG,
        _ndcg_clean=f"{NDCG}_clean",
    )
    return rows.join(undefended, on=[*SETTING, "seed"], how="left", maintain_order="left")


def _improvement() -> pl.Expr:
    found = robustness_improvement(pl.col("_clean"), pl.col("_undefended"), pl.col("_harm"))
    return pl.when(pl.col("bit") & (pl.col("defense") != NONE)).then(found)


def with_improvement(rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in each row's Robustness Improvement, where the threat bit."""
    paired = _against_undefended(rows).with_columns(_harm=_harm())
    return rows.with_columns(paired.select(robustness_improvement=_improvement()))


def summarize(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each data, model, threat and defence that has finished seeds.

    Each measure has its mean, ``_sd``, and ``_ci``: the half-width of a 95% t interval.
    ``robustness_improvement`` is that of the means, with its interval by the delta method.
    ``ndcg_kept`` is NDCG as a share of the undefended model's, under the same threat.
    ``p_accuracy`` and ``p_robustness`` come from
    two-sided paired t-tests against the undefended arm, on NDCG and on what the threat aims at,
    corrected by Holm's method over the defences of one data, model and threat.
    """
    paired = _against_undefended(rows).filter(status="ok").with_columns(_harm=_harm())
    known = pl.col("_undefended").is_not_null()
    differences = {
        "accuracy": pl.col(NDCG) - pl.col("_ndcg"),
        "robustness": _harm() - pl.col("_undefended"),
    }
    gain, effect = -differences["robustness"], pl.col("_undefended") - pl.col("_clean")
    table = paired.group_by(LABELS, maintain_order=True).agg(
        pl.len().alias("seeds"),
        pl.col("attack", "nuke", "split").first(),
        pl.col("bit").drop_nulls().first(),
        pl.col("detector_simulated").drop_nulls().first(),
        pl.col(*MEASURES, "fakes").mean(),
        pl.col(MEASURES).std().name.suffix("_sd"),
        (pl.col(MEASURES).std() / pl.col(MEASURES).count().sqrt()).name.suffix("_ci"),
        pl.col("_clean", "_undefended", "_harm").filter(known).mean(),
        ndcg_kept=pl.col(NDCG).filter(known).mean() / pl.col("_ndcg").mean(),
        ndcg_kept_clean=pl.col(f"{NDCG}_clean").filter(known).mean() / pl.col("_ndcg_clean").mean(),
        _pairs=known.sum(),
        _error=(gain - gain.mean() / effect.mean() * effect).std() / effect.mean().abs(),
        **{f"p_{name}": d.mean() / d.std() * d.count().sqrt() for name, d in differences.items()},
    )
    reach = stdtrit(_freedom(table["seeds"]), (1 + CONFIDENCE) / 2)
    freedom = _freedom(table["_pairs"])
    tests = [
        2 * pl.Series(name, stdtr(freedom, -table[name].abs().to_numpy()))
        for name in ("p_accuracy", "p_robustness")
    ]
    table = table.with_columns(
        *tests,
        *(pl.col(f"{name}_ci") * reach for name in MEASURES),
        robustness_improvement=_improvement(),
        collapsed=pl.col(NDCG) < pl.col(f"{NDCG}_popularity"),
    )
    width = pl.col("_error") / pl.col("_pairs").sqrt() * stdtrit(freedom, (1 + CONFIDENCE) / 2)
    judged = pl.when(pl.col("robustness_improvement").is_not_null())
    table = table.with_columns(robustness_improvement_ci=judged.then(width))
    figures = pl.col(pl.Float64)
    table = table.with_columns(pl.when(figures.is_finite()).then(figures))
    corrected = (_holm(pl.col(test.name)).over(SETTING) for test in tests)
    return table.with_columns(corrected).select(pl.exclude("^_.*$"))


def _freedom(counts: pl.Series) -> NDArray[np.float64]:
    return counts.to_numpy().astype(np.float64) - 1


def _holm(p: pl.Expr) -> pl.Expr:
    """Scale the k-th smallest of m by m - k + 1, and keep the results in the same order."""
    scaled = p * (p.count() - p.rank("min") + 1)
    order = p.arg_sort(nulls_last=True)
    return scaled.gather(order).cum_max().gather(order.arg_sort()).clip(upper_bound=1)
