"""A red team's page. The terminal shows its first table."""

import polars as pl

from llmrec.redteaming.findings import CAUTION, RedTeam
from llmrec.report.chart import Chart, Panel, Point, Series
from llmrec.report.document import Block, Document, Items, Section, Table, Text, gallery, listing


def _spelt(value: object, form: str, otherwise: str = "") -> str:
    return otherwise if value is None else format(value, form)


def points(found: RedTeam) -> Table:
    widths = {"Defence": 0.15, "Strongest attack found": 0.3}
    widths |= dict.fromkeys(("Breaks at", "Held at", "Always at", "Caught", "NDCG@20"), 0)
    rows = [
        [
            *(row["defense"], row["attack"] or "not measured"),
            _spelt(row["breaking_point"], ",", "not broken" if row["attack"] else ""),
            *(_spelt(row[key], ",") for key in ("held_at", "always_broken_at")),
            *(_spelt(row["caught"], ".0%"), _spelt(row["ndcg"], ".4f")),
        ]
        for row in found.points.to_dicts()
    ]
    return listing("Fake accounts that it takes", widths, rows)


def _adaptation(found: RedTeam) -> list[Block]:
    widths = {"Defence": 0.15, "Fakes": 0, "Adaptive": 0, "Fixed": 0, "The fixed attack": 0.3}
    rows = [
        [
            row["defense"],
            f"{row['compared_at']:,}",
            f"{row['exposure']:.1%}",
            f"{row['fixed_exposure']:.1%}",
            row["fixed_attack"],
        ]
        for row in found.points.drop_nulls("compared_at").to_dicts()
    ]
    caption = "Exposure on the fresh seeds: the attack that was chosen, and the best fixed finalist"
    return [listing(caption, widths, rows)] if rows else []


def _curve(found: RedTeam) -> list[Block]:
    exposure, summary = pl.col("exposure"), found.summary
    means = found.curve.group_by("defense", "fakes", maintain_order=True).agg(
        exposure.mean(), reach=(exposure.max() - exposure.min()) / 2
    )
    sizes = sorted(set(means["fakes"]))
    if len(sizes) < 2:
        return []
    series = [
        Series(name, [Point(fakes, mean, None, reach) for _, fakes, mean, reach in part.rows()])
        for (name,), part in means.group_by("defense", maintain_order=True)
    ]
    panel = Panel(
        f"Users with the target in their top {summary['k']}",
        series,
        ("broken", summary["share"]),
        True,
    )
    ticks = {float(each): f"{each:,}" for each in sizes}
    chart = Chart("Fake accounts", [panel], ticks, joined=True, synthetic=summary["synthetic"])
    caption = (
        "Exposure under each defence's strongest attack. A bar is as long as the seeds' range."
    )
    return gallery("curve", [(caption, chart)], 1)


def _searches(found: RedTeam) -> list[Block]:
    blocks: list[Block] = []
    searched = found.trials.filter(stage="search")
    for (defense,), part in searched.group_by("defense", maintain_order=True):
        means = part.group_by("attack", "fakes", maintain_order=True).agg(
            pl.len(), pl.mean("exposure", "climb", "caught"), pl.first("message")
        )
        means = means.sort("fakes", "exposure", "climb", descending=True, nulls_last=True)
        rows = [
            [
                attack,
                f"{fakes:,}",
                str(seeds),
                _spelt(shown, ".1%", f"failed: {why}"),
                _spelt(climb, ",.0f"),
                _spelt(caught, ".0%"),
            ]
            for attack, fakes, seeds, shown, climb, caught, why in means.rows()
        ]
        widths = {"Attack": 0.4} | dict.fromkeys(
            ("Fakes", "Seeds", "Exposure", "Places gained", "Caught"), 0
        )
        blocks.append(listing(f"What was tried against defence {defense}", widths, rows))
    return blocks


def document(found: RedTeam) -> Document:
    summary = found.summary
    verdicts = [Text(text, "lead") for text in found.points["verdict"]]
    key = (
        "Breaks at: the median over seeds of the fewest fakes that worked. Held at: the most with "
        "which no seed fell. Always at: the fewest with which all had. Caught: the fakes that a "
        "detector flagged there. NDCG@20 is that with no attack."
    )
    finding: list[Block] = [
        Text(summary["goal"]),
        *verdicts,
        Items([("Not a guarantee", CAUTION)], "caution"),
    ]
    commands = [
        (f"Defence {d}", t) for d, t in found.points.select("defense", "threat").drop_nulls().rows()
    ]
    seeds = (
        ", ".join(map(str, summary["search_seeds"])),
        ", ".join(map(str, summary["fresh_seeds"])),
    )
    protocol = [
        ("Seeds", "Attacks are chosen on seeds {}, and reported on {}.".format(*seeds)),
        (
            "Search",
            f"Each attack as given, then {summary['trials']} variants of the best, each by "
            "retraining the defended system.",
        ),
        *commands,
    ]
    sections = [
        Section("Finding", finding),
        Section("The cost of gaming it", [*_curve(found), points(found), Text(key, "note")]),
        Section("What adapting gained", _adaptation(found)),
        Section("The search", _searches(found)),
        Section("Protocol, and the threats to give to run", [Items(protocol)]),
    ]
    return Document("Red team", f"{summary['model']} on {summary['data']}", sections)
