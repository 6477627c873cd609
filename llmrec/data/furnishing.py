"""The synthetic shop's behaviours, baskets, friendships, tags and knowledge graph."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from llmrec.data.dataset import Dataset

#: A user's events within one such period form a basket.
MONTH = 30 * 86_400
#: Each user names this many friends, and this share of them for their taste.
FRIENDS, ALIKE = 3, 0.8


def furnished(
    data: Dataset,
    users: pl.Series,
    tastes: NDArray[np.int64],
    styles: NDArray[Any],
    rng: np.random.Generator,
) -> Dataset:
    """``tastes`` has each of ``users``' main one, and ``styles`` a row for each listed item."""
    assert data.side.items is not None
    rating = pl.col("rating")
    events = data.events.with_columns(
        behavior=pl.when(rating >= 5)
        .then(pl.lit("purchase"))
        .when(rating <= 2)
        .then(pl.lit("dislike"))
        .otherwise(pl.lit("view")),
        basket=pl.format("{}-{}", "user", (pl.col("time") // MONTH).cast(pl.Int64)),
    )
    triples = _triples(data.side.items, styles)
    words = triples.group_by(item="head", maintain_order=True).agg(tag="tail")
    tags = data.to_frame().select("user", "item").join(words, on="item", maintain_order="left")
    picks = pl.Series(rng.integers(triples["relation"].n_unique(), size=len(tags)))
    tags = tags.with_columns(pl.col("tag").list.get(pl.lit(picks))).filter(
        rng.random(len(tags)) < 0.6
    )
    entities = data.side.items.select("item", entity="item")
    tables = {"links": _links(users, tastes, rng), "tags": tags, "triples": triples}
    return replace(data, events=events, side=replace(data.side, **tables, entities=entities))


def _links(users: pl.Series, tastes: NDArray[np.int64], rng: np.random.Generator) -> pl.DataFrame:
    own, order = np.arange(len(users)).repeat(FRIENDS), np.argsort(tastes, kind="stable")
    low, high = (tastes[order].searchsorted(tastes[own], side) for side in ("left", "right"))
    anyone = rng.integers(len(users), size=len(own))
    others = np.where(rng.random(len(own)) < ALIKE, order[rng.integers(low, high)], anyone)
    ends = users[np.append(own, others)], users[np.append(others, own)]
    links = pl.DataFrame({"user": ends[0], "other": ends[1]}).filter(ends[0] != ends[1])
    return links.unique().sort(pl.all())


def _triples(items: pl.DataFrame, styles: NDArray[Any]) -> pl.DataFrame:
    """An item's category, and its two boldest traits of style."""
    boldest = np.argsort(-np.abs(styles), axis=1)[:, :2]
    codes = 2 * boldest + (np.take_along_axis(styles, boldest, axis=1) > 0)
    looks = {
        name: pl.Series([f"style{code}" for code in each])
        for name, each in zip(("look", "accent"), codes.T, strict=True)
    }
    table = items.select("category", head="item", **looks)
    return table.unpivot(index="head", variable_name="relation", value_name="tail")
