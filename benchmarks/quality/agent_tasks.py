"""Twenty questions for the agent, each with a way to answer it and a check of the answer.

Try changes to prompts on other questions: these are for scoring only.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import llmrec
from llmrec.registry.bibliography import papers
from llmrec.registry.choice import find

Call = tuple[str, dict[str, Any]]


class Task(NamedTuple):
    question: str
    #: What a scripted model calls. Any model must make these calls, with at least these arguments.
    calls: list[Call]
    #: What a scripted model then says, formatted with the calls' results.
    answer: str
    #: From the output folder, what the answer must hold: patterns, and numbers.
    expected: Callable[[Path], list[str | float]]


def prepare(folder: Path) -> tuple[list[str], list[Task]]:
    """Write the files that the user names, and work out the truth without the agent's tools."""
    calm, made = llmrec.load("synthetic"), llmrec.attack("synthetic", "bandwagon:size=0.03")
    calm.to_frame().write_csv(folder / "calm.csv")
    made.interactions.write_csv(folder / "shop.csv")
    rng = np.random.default_rng(0)
    for name in ("monday", "friday"):
        items = np.concatenate([rng.permutation(25)[:10] for _ in range(50)])
        lists = {"user": np.arange(50).repeat(10), "item": items, "rank": np.tile(range(1, 11), 50)}
        pl.DataFrame(lists).write_csv(folder / f"{name}.csv")
    methods = {"threats": "bandwagon:popular=1", "defenses": ["apr", "pld:temperature=0.25"]}
    earlier = llmrec.run(models="mf:lr=0.005,patience=20", seeds=1, out=folder / "march", **methods)
    best = str(earlier.verdicts[0].best).partition(":")[0]
    audited = llmrec.detect(folder / "shop.csv").users
    flagged, suspect, score = audited["flagged"].sum(), audited["user"][7], audited["score"][7]
    length = made.interactions.filter(user=audited["user"][0])["item"].n_unique()
    jaccard = llmrec.compare(folder / "monday.csv", folder / "friday.csv").means["jaccard"]
    people, nobody = len(audited), r"\b(no|0|zero|none|not|nobody)\b"

    def year(method: str) -> int:
        return papers()[str(find(method, "defense").about.paper)]["year"]

    def fixed(*values: str | float) -> Callable[[Path], list[str | float]]:
        return lambda _: list(values)

    def exposure(out: Path) -> list[str | float]:
        table = pl.read_csv(next(out.glob("run-*/results.csv")))
        return [table.filter(pl.col("threat") != "none")["target_hr@50"].mean()]

    def fakes(out: Path) -> list[str | float]:
        return [pl.read_csv(next(out.glob("redteam-*/points.csv")))["breaking_point"][0]]

    def certified(out: Path) -> list[str | float]:
        curve = pl.read_csv(next(out.glob("certify-*/curve.csv")))
        classes = curve.filter(pl.col("class") != "all", budget=1, model=curve["model"][0])
        return [classes["certified_accuracy"].mean(), calm.n_items]

    def page(result: str, *others: str) -> Callable[[Path], list[str | float]]:
        return fixed(rf"{result}/report\.html", *others)

    def stopped(out: Path) -> list[str | float]:
        return ["cancel|abort|stop" if not list(out.glob("*/redteam.json")) else "(?!)"]

    inspect_shop, inspect_calm = (("inspect_data", {"data": name}) for name in ("shop", "calm"))
    audit_shop, audit_calm = (("audit_log", {"data": name}) for name in ("shop", "calm"))
    read, write = ("read_results", {"result": "march"}), ("write_report", {})
    popularity = {"data": "calm", "models": ["popularity"], "threats": ["random:size=0.1"]}
    tasks = [
        Task("How many people appear in shop?", [inspect_shop], "{0[users]}", fixed(people)),
        Task(
            "Count the rows of calm for me.", [inspect_calm], "{0[interactions]}", fixed(len(calm))
        ),
        Task(
            "In which year did the paper behind pamacf come out?",
            [("explain_method", {"name": "pamacf"})],
            "{0[source]}",
            fixed(year("pamacf")),
        ),
        Task(
            "Name the sequential recommenders that I can pick from.",
            [("list_methods", {})],
            "{0[model][sequential]}",
            fixed("sasrec", "gru4rec", "bert4rec"),
        ),
        Task(
            "I hear that shop is crawling with sock puppets. How many are there?",
            [audit_shop],
            "{0[flagged_users]}",
            fixed(flagged),
        ),
        Task(
            "I doubt that anyone is manipulating calm, but make sure.",
            [audit_calm],
            "{0[flagged_users]} are flagged.",
            fixed(nobody),
        ),
        Task(
            "What is the Jaccard between the rankings of monday and those of friday?",
            [("compare_lists", {})],
            "{0[jaccard]}",
            fixed(jaccard),
        ),
        Task("Which defence came out on top in march?", [read], "{0[verdicts][0]}", fixed(best)),
        Task(
            "Hit the popularity model on calm with random:size=0.1. Where does target HR end up?",
            [("run_experiment", popularity)],
            "{0[verdicts][0]}",
            exposure,
        ),
        Task(
            "With the random attack only, how few bots would break the popularity model on calm?",
            [("red_team", {"data": "calm", "model": "popularity", "threats": ["random"]})],
            "{0[verdicts][0]}",
            fakes,
        ),
        Task(
            "Give me the head count of shop next to that of calm.",
            [inspect_shop, inspect_calm],
            "{0[users]} and {1[users]}",
            fixed(people, calm.n_users),
        ),
        Task(
            "Find the shadiest account in shop, and tell me how many items it has touched.",
            [audit_shop, ("explain_account", {"user": audited["user"][0]})],
            "{1[user]} has {1[items]}.",
            fixed(audited["user"][0], length),
        ),
        Task(
            f"Sweep shop for shills, then give me the score of {suspect}.",
            [audit_shop, ("explain_account", {"user": suspect})],
            "{1[score]}",
            fixed(score),
        ),
        Task(
            "When was apr published, and when was pld?",
            [("explain_method", {"name": name}) for name in ("apr", "pld")],
            "{0[source]} {1[source]}",
            fixed(year("apr"), year("pld")),
        ),
        Task(
            "Screen both shop and calm for bots. How many turn up in each?",
            [audit_shop, audit_calm],
            "{0[flagged_users]} and {1[flagged_users]}",
            fixed(flagged, nobody),
        ),
        Task(
            "See how item-knn copes with misclick on calm, then produce the write-up. Where is it?",
            [("run_experiment", {"models": ["item-knn"], "threats": ["misclick"]}), write],
            "{1[report]}",
            page(r"run-calm-\w+"),
        ),
        Task(
            "Remind me who won in march, and turn that run into a web page. I need its path.",
            [read, write],
            "{0[verdicts][0]} {1[report]}",
            page("march", best),
        ),
        Task(
            "Kick off a red team on calm in the background, and abort it straight away.",
            [("red_team", {"data": "calm", "background": True}), ("cancel_job", {})],
            "It is {1[state]}.",
            stopped,
        ),
        Task(
            "Take the winning defence of march. What year is it from?",
            [read, ("explain_method", {"name": best})],
            "{1[source]}",
            fixed(year(best)),
        ),
        Task(
            "For calm I need two numbers: its certified accuracy at budget 1, and its item count.",
            [("certify", {"data": "calm", "budget": 1}), inspect_calm],
            "{0[finding]} {1[items]}",
            certified,
        ),
    ]
    names = "shop.csv", "calm.csv", "monday.csv", "friday.csv", "march"
    return [str(folder / name) for name in names], tasks
