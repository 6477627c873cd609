"""Results in few words for a model, and as a table for a person. Call these through a ``Child``."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from llmrec.data import describe
from llmrec.data.options import ReadOptions
from llmrec.data.summary import inspect
from llmrec.errors import DataError
from llmrec.lab import audits, choosing, experiments
from llmrec.lab.requests import Audit
from llmrec.llm.prompts import quoted
from llmrec.report.document import Table, listing

#: The most rows, campaigns and suspects, and events of an account; and the longest title.
ROWS, SUSPECTS, EVENTS, TITLE = 24, 3, 5, 80
#: Under this key is text by strangers, whose numbers are no figures.
TITLES = "titles_by_strangers"


class Digest(NamedTuple):
    facts: dict[str, Any]
    table: Table | None = None
    #: What gives the same result with no language model.
    command: str | None = None


def pairs(caption: str, rows: Any) -> Table:
    return listing(caption, {"": 0.2, "Value": 0.8}, ((key, str(value)) for key, value in rows))


def _titles(items: list[str], titles: list[str | None]) -> dict[str, Any]:
    safe = quoted(pl.Series(titles, dtype=pl.String), TITLE).str.strip_chars('"')
    known = {item: title for item, title in zip(items, safe, strict=True) if title}
    return {TITLES: known} if known else {}


def data(source: str, read: ReadOptions) -> Digest:
    log = choosing.dataset(source, read)
    found = inspect(log)
    facts: dict[str, Any] = {key: getattr(found, key) for key in ("users", "items", "interactions")}
    facts |= {"has": sorted(log.offers), "median_items_per_user": found.per_user.median}
    facts |= {"span": [time[:10] for time in found.span]} if found.span else {}
    return Digest(facts, pairs(describe.sizes(found), describe.describe(found)))


def lists(clean: str, perturbed: str) -> Digest:
    from llmrec.metrics.stability import compare

    found = compare(clean, perturbed)
    facts = {"users": len(found.per_user), "k": found.k, **found.means}
    return Digest(
        facts, pairs("How alike the lists are", ((k, f"{v:.4g}") for k, v in facts.items()))
    )


def experiment(folder: Path) -> Digest:
    found = experiments.outcome(folder)
    table = found.summary
    threatened = table.filter(pl.col("threat") != "none")
    labels = [name for name in ("data", "model") if table[name].n_unique() > 1]
    forms = {"ndcg@20": ".4f", "target_hr@50": ".4f", "robustness_improvement": ".0%"}
    columns = [*labels, "threat", "defense", *forms]
    rows = [
        [
            "" if row[name] is None else format(row[name], forms.get(name, ""))
            for name in [*columns, "note"]
        ]
        for row in table.to_dicts()
    ]
    shown = threatened if len(threatened) else table
    facts = {
        "verdicts": shown["verdict"].unique(maintain_order=True)[:ROWS].to_list(),
        "rows": shown.select(columns).head(ROWS).to_dicts(),
    }
    facts |= {"problems": found.problems[:SUSPECTS]} if found.problems else {}
    headings = dict.fromkeys([*columns, ""], 0.0)
    return Digest(facts, listing("Means over seeds", headings, rows))


def audit(folder: Path) -> Digest:
    from llmrec.audit import sections
    from llmrec.audit.stored import open_detection

    found = open_detection(folder)
    facts = {"finding": sections.finding(found)[0], "flagged_users": found.summary["flagged"]}
    facts["campaigns"] = [
        {
            "accounts": each["size"],
            "direction": each["direction"],
            "targets": each["targets"][:EVENTS],
        }
        | _titles(each["targets"][:EVENTS], each["titles"][:EVENTS])
        for each in found.campaigns[:SUSPECTS]
    ]
    if facts["flagged_users"]:
        facts["most_suspicious"] = found.users.filter("flagged")["user"][:SUSPECTS].to_list()
        facts["caution"] = "A flag is grounds for review, and not proof."
    return Digest(facts, sections.overview(found, ROWS) or sections.suspects(found, SUSPECTS))


def audited(folder: Path) -> str | None:
    """The source of an audit's log."""
    from llmrec.audit.stored import open_detection

    source = open_detection(folder).summary["source"]
    return str(source["data"]) if source else None


def account(folder: Path, user: str, log: Audit | None) -> Digest:
    from llmrec.audit.stored import open_detection

    rows = open_detection(folder).users.with_row_index("rank", 1).filter(user=user)
    if rows.is_empty():
        raise DataError(f"The audit has no user {user!r}. Check the id.")
    facts = {key: value for key, value in rows.row(0, named=True).items() if value is not None}
    titles = {}
    with suppress(DataError):  # the log may be out of reach, and the verdict still stands
        events = audits.history(log, user)
        latest = events.tail(EVENTS)
        facts |= {"items": events["item"].n_unique(), "latest_items": latest["item"].to_list()}
        if "title" in latest:
            titles = _titles(latest["item"].to_list(), latest["title"].to_list())
    return Digest(facts | titles, pairs("The account", facts.items()))


def red_team(folder: Path) -> Digest:
    from llmrec.redteaming.findings import open_redteam
    from llmrec.redteaming.sections import points

    found = open_redteam(folder)
    facts = {"goal": found.summary["goal"], "verdicts": found.points["verdict"].to_list()}
    return Digest(facts | {"caution": found.summary["caution"]}, points(found))


def certificate(folder: Path) -> Digest:
    from llmrec.certification.result import open_certification
    from llmrec.certification.sections import table

    found = open_certification(folder)
    return Digest({key: found.summary[key] for key in ("finding", "assumed")}, table(found))


OF_COMMAND = {"run": experiment, "detect": audit, "redteam": red_team, "certify": certificate}
