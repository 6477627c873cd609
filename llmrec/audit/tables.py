"""A detector's suspicion as tables, in the user's own ids."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.defenses.detection.auto.audiences import Null, sides, surprise
from llmrec.models.base import Campaign, Floats, Indices, Seen, Suspicion

#: A campaign's targets score above this, and no other item does.
TARGETED = 10
#: Evidence, less the logarithm of the number of tests, that a clean log shows once in a hundred.
SIGNIFICANT = np.log(100)


@dataclass(frozen=True, eq=False, repr=False)
class Detection:
    #: ``user, score, flagged, campaign, reason`` by falling score. An unscored user's is null.
    users: pl.DataFrame
    #: ``item, score, flagged, direction`` by falling score.
    items: pl.DataFrame
    #: What ``campaigns.json`` holds, the strongest first.
    campaigns: list[dict[str, Any]]
    #: Counts, the method's settings and findings, and ``measures`` if the data has labels.
    summary: dict[str, Any]

    def __repr__(self) -> str:
        counts = f"{self.summary['flagged']:,} of {self.summary['users']:,} users flagged"
        return f"Detection({counts}, campaigns: {len(self.campaigns)})"


def campaign_name(place: int) -> str:
    return f"C{place + 1}"


def user_table(log: Dataset, suspicion: Suspicion, method: str) -> pl.DataFrame:
    names = pl.repeat(None, log.n_users, dtype=pl.String, eager=True)
    for place, campaign in enumerate(suspicion.campaigns):
        names.scatter(campaign.users, campaign_name(place))
    reasons = [suspicion.reasons.get(user) for user in range(log.n_users)]
    table = log.user_ids.to_frame("user").with_columns(
        score=pl.Series(suspicion.scores, nan_to_null=True),
        flagged=pl.Series(suspicion.flagged),
        campaign=names,
        reason=pl.Series(reasons, dtype=pl.String),
    )
    reason = (
        pl.when(pl.col("score").is_null())
        .then("unscored: " + pl.col("reason"))
        .when(pl.col("flagged") & pl.col("reason").is_null())
        .then(pl.lit(f"above the threshold of {method}"))
        .otherwise("reason")
    )
    table = table.with_columns(reason=reason)
    return table.sort("score", descending=True, nulls_last=True, maintain_order=True)


def item_table(log: Dataset, suspicion: Suspicion) -> pl.DataFrame:
    """For a detector that weighs no item, the evidence is in how many of its users are flagged."""
    tables = []
    for direction, side in sides(log).items():
        sizes, flags = np.diff(side.indptr) * 1.0, side @ suspicion.flagged.astype(np.float64)
        if direction in suspicion.items:
            evidence, flagged = suspicion.items[direction], np.zeros(log.n_items, np.bool_)
            for campaign in (each for each in suspicion.campaigns if each.direction == direction):
                flagged[campaign.targets] = True
        else:
            evidence = _enrichment(flags, sizes)
            flagged = evidence > SIGNIFICANT
        scores = np.where(flagged, TARGETED, np.minimum(evidence, TARGETED - 1)) + flags / (
            sizes + 1
        )
        columns = {"item": log.item_ids, "score": scores, "flagged": flagged}
        tables.append(pl.DataFrame(columns).with_columns(direction=pl.lit(direction)))
    ranked = pl.concat(tables).sort("score", descending=True, maintain_order=True)
    return ranked.unique("item", keep="first", maintain_order=True)


def _enrichment(flags: Floats, sizes: Floats) -> Floats:
    null = Null.fit(flags[:, None], sizes)
    return np.asarray(
        surprise(flags, sizes, null.means[:, 0], null.spreads[:, 0]) - np.log(len(sizes))
    )


def titles_of(log: Dataset, items: Indices) -> list[str | None]:
    return log.item_column("title")[items].to_list()


def moment(seconds: float) -> str:
    return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=round(seconds))).isoformat()


def describe(log: Dataset, place: int, campaign: Campaign, seen: Seen) -> dict[str, Any]:
    held, titles = (
        seen[campaign.users][:, campaign.targets].sum(axis=0),
        titles_of(log, campaign.targets),
    )
    audiences, window, evidence = log.popularity[campaign.targets], None, list(campaign.evidence)
    if "times" in log.offers and len(campaign.targets):
        own = (
            pl.col("user").is_in(campaign.users.tolist()),
            pl.col("item").is_in(campaign.targets.tolist()),
        )
        times, span = (
            log.events.filter(own)["time"].to_numpy(),
            np.ptp(log.events["time"].to_numpy()),
        )
        window = {"start": moment(times.min()), "end": moment(times.max())}
        if (core := np.ptp(np.quantile(times, [0.05, 0.95]))) < span / 10:
            evidence.append(
                f"Nine tenths of their events on the targets fall within {core / 86_400:,.1f} "
                f"days, of the log's {span / 86_400:,.0f}."
            )
    return {
        "id": campaign_name(place),
        "size": len(campaign.users),
        "direction": campaign.direction,
        "targets": log.item_ids[campaign.targets].to_list(),
        "titles": titles,
        "accounts_on_target": [int(each) for each in held],
        "audiences": audiences.tolist(),
        "window": window,
        "evidence": evidence,
        "chance": campaign.chance,
        "exposure": None,
        "users": log.user_ids[campaign.users].to_list(),
    }
