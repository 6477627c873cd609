"""An audit's page for a reviewer. The terminal shows its finding and its first table."""

from typing import Any

import numpy as np
import polars as pl

from llmrec.audit.tables import Detection, moment, titles_of
from llmrec.data import Dataset
from llmrec.report.chart import Chart, Panel, Point, Series
from llmrec.report.document import (
    Block,
    Document,
    Items,
    Section,
    Table,
    Text,
    counted,
    gallery,
    listing,
)

CAUTION = (
    "A flag is grounds for review, and not proof. Real people can act alike by chance or for good "
    "reasons, and a lone or careful fake can go unflagged."
)
#: The most campaigns, targets, example accounts, items of each, and suspects that are shown.
CAMPAIGNS, TARGETS, EXAMPLES, ITEMS, SUSPECTS = 10, 10, 3, 12, 20
PERIODS = 25


def in_brief(found: Detection) -> list[str]:
    """The finding, and what each campaign bought."""
    return finding(found) + [text for each in found.campaigns for text in bought(each)]


def finding(found: Detection) -> list[str]:
    summary, findings = found.summary, found.summary["findings"]
    text = f"{summary['method']} flagged {summary['flagged']:,} of {summary['users']:,} users"
    if "auto.used" in findings:
        campaigns = counted(len(found.campaigns), "campaign") if found.campaigns else "no campaign"
        rate = summary["methods"][0]["settings"]["false_alarms"]
        lines = [f"{text}, and found {campaigns}."]
        lines.append(
            f"It used {findings['auto.used']}. If items' audiences differed only as its null model "
            f"has it, the chance of any campaign would be under {rate * 100:g}%."
        )
    else:
        lines = [f"{text}."]
    if summary["unscored"]:
        why = found.users["reason"].tail(summary["unscored"]).value_counts(sort=True).rows()
        counts = "; ".join(f"{count:,}: {text.removeprefix('unscored: ')}" for text, count in why)
        lines.append(f"Unscored, and so not cleared: {counts}.")
    titled = [share for key, share in findings.items() if key.endswith("titled_events")]
    if titled and titled[0] < 1:
        lines.append(f"{1 - titled[0]:.2%} of events have no item title, and were not read.")
    if summary["allowed"]:
        lines.append(f"The allow list names {counted(summary['allowed'], 'user')} of this log.")
    how = ", cross-validated" * summary["cross_validated"]
    graded = {f"Against the labels{how}": summary["measures"]}
    if summary["unaided"]:
        graded = {
            "Without the labels": summary["unaided"],
            "With them, cross-validated": summary["measures"],
        }
    for title, measures in graded.items():
        shown = [
            f"{k.replace('_', ' ')} {v:.3f}" for k, v in (measures or {}).items() if v is not None
        ]
        lines += [f"{title}: {', '.join(shown)}."] if shown else []
    return lines


def _named(item: str, title: str | None) -> str:
    return f"{item} ({title[:60]})" if title else item


def overview(found: Detection, most: int = 100) -> Table | None:
    rows = []
    for each in found.campaigns[:most]:
        names = [_named(*pair) for pair in zip(each["targets"][:3], each["titles"], strict=False)]
        more = f" and {len(each['targets']) - 3:,} more" if each["targets"][3:] else ""
        targets = "; ".join(names) + more or "none stands out"
        window = " to ".join(time[:10] for time in (each["window"] or {}).values())
        rows.append([each["id"], f"{each['size']:,}", each["direction"], targets, window])
    widths = {"Campaign": 0.1, "Accounts": 0, "Direction": 0.1, "Targets": 0.5, "When": 0.2}
    return listing("Campaigns, the strongest first", widths, rows) if rows else None


def bought(campaign: dict[str, Any]) -> list[str]:
    if not (exposure := campaign["exposure"]) or exposure["with"] is None:
        return []
    return [
        f"With {campaign['id']}, its targets are in {exposure['with']:.2%} of other users' top "
        f"{exposure['k']} under {exposure['model']}; retrained without it, in "
        f"{exposure['without']:.2%}."
    ]


def suspects(found: Detection, most: int = SUSPECTS) -> Table | None:
    """Those who are in no campaign: the flagged, or else the highest scores."""
    others = found.users.filter(pl.col("campaign").is_null(), pl.col("score").is_not_null())
    flagged = others.filter("flagged")
    caption = (
        "Other flagged accounts" if len(flagged) else "The highest scores that were not flagged"
    )
    shown = (flagged if len(flagged) else others).head(most).select("user", "score", "reason")
    rows = [[user, f"{score:.2f}", reason or ""] for user, score, reason in shown.rows()]
    return listing(caption, {"Account": 0.2, "Score": 0, "Reason": 0.7}, rows) if rows else None


def _timeline(log: Dataset, campaign: dict[str, Any]) -> list[Block]:
    if not campaign["window"] or not np.ptp(times := log.events["time"].to_numpy()):
        return []
    targets = log.item_ids.is_in(campaign["targets"]).to_numpy()[log.events["item"].to_numpy()]
    members = log.user_ids.is_in(campaign["users"]).to_numpy()[log.events["user"].to_numpy()]
    edges = np.linspace(times.min(), times.max(), PERIODS + 1)
    series = [
        Series(
            name,
            [
                Point(*each)
                for each in enumerate(np.histogram(times[targets & own], edges)[0].tolist())
            ],
        )
        for name, own in (("everyone else", ~members), ("the campaign", members))
    ]
    ticks = {float(n): moment(edges[n])[:10] for n in range(1, PERIODS, 7)}
    chart = Chart(
        "Start of period (UTC)", [Panel("Events on the targets", series)], ticks, joined=True
    )
    return gallery(
        f"timeline-{campaign['id']}",
        [(f"When {campaign['id']}'s targets got their events.", chart)],
        1,
    )


def _examples(log: Dataset, found: Detection, campaign: dict[str, Any]) -> Table:
    """The surest member, a middling one and the least sure."""
    members = found.users.filter(campaign=campaign["id"])
    rows = []
    for member in members[
        np.unique(np.linspace(0, len(members) - 1, EXAMPLES).astype(int))
    ].to_dicts():
        own = log.matrix[[log.user_ids.index_of(member["user"]) or 0]]
        aimed = log.item_ids[own.indices].is_in(campaign["targets"]).to_numpy()
        order = np.argsort(~aimed, kind="stable")[:ITEMS]
        items = own.indices[order].astype(np.int64)
        parts = zip(
            log.item_ids[items], titles_of(log, items), own.data[order], aimed[order], strict=True
        )
        history = "; ".join(
            "[target] " * bool(target)
            + _named(item, title)
            + (f": {rating:g}" if "ratings" in log.offers else "")
            for item, title, rating, target in parts
        )
        more = f"; and {own.nnz - ITEMS:,} more" if own.nnz > ITEMS else ""
        rows.append([member["user"], member["reason"], history + more])
    return listing(
        "The surest account, a middling one and the least sure",
        {"Account": 0.1, "Reason": 0.4, "History": 0.5},
        rows,
    )


def _campaign(log: Dataset, found: Detection, campaign: dict[str, Any]) -> Section:
    facts = [("Evidence", text) for text in campaign["evidence"]]
    facts += [("Exposure", text) for text in bought(campaign)]
    columns = (
        campaign[key][:TARGETS] for key in ("targets", "titles", "accounts_on_target", "audiences")
    )
    rows = [
        [_named(item, title), f"{own:,}", f"{total:,}"]
        for item, title, own, total in zip(*columns, strict=True)
    ]
    targets = listing("Targets", {"Item": 0.6, "Campaign's accounts": 0, "All accounts": 0}, rows)
    title = f"{campaign['id']}: {counted(campaign['size'], 'account')} that {campaign['direction']}"
    aimed = [targets] if rows else []
    return Section(
        title, [Items(facts), *aimed, *_timeline(log, campaign), _examples(log, found, campaign)]
    )


def document(log: Dataset, found: Detection) -> Document:
    lead, *others = finding(found)
    summary: list[Block] = [Text(lead, "lead"), *map(Text, others)]
    summary += [Items([("Not proof", CAUTION)], "caution"), *filter(None, [overview(found)])]
    campaigns = (_campaign(log, found, each) for each in found.campaigns[:CAMPAIGNS])
    rest = Section("Other accounts", list(filter(None, [suspects(found)])))
    scope = f"{log.name}: {log.n_users:,} accounts, {log.n_items:,} items, {len(log):,} events"
    return Document("Audit", scope, [Section("Summary", summary), *campaigns, rest])
