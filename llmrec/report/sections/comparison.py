"""Defences side by side. Attacks and noise follow the survey's Tables 4 and 5."""

from collections.abc import Sequence

from llmrec.experiments.summary import CONFIDENCE, NDCG, TARGET_HR
from llmrec.registry.choice import NONE
from llmrec.report.columns import ACCURACY, Column, measure, p_value, table, tables
from llmrec.report.document import Cell, Heading, Section, Table, Text
from llmrec.report.view import ALPHA, View, grouped

KEY = (
    f"Means over seeds, ± the half-width of a {CONFIDENCE:.0%} t interval. p: a paired t-test "
    "against the undefended row, with Holm's correction over the defences of one group. n.s.: p is "
    f"{ALPHA} or more, so there is no difference or too few seeds to tell. Collapsed: less "
    "accurate than popularity."
)
THREAT_KEY = (
    "ΔNDCG: the size of the change from clean, as a share of clean. RI, Robustness Improvement: "
    "the share of the threat's effect on {} that the defence removes; empty where the threat did "
    "not bite. Best: the highest RI that has not collapsed. TO@50: the share of users whose first "
    "item is in the clean top 50; its floor is what retraining alone gives."
)
CLEAN = measure(f"{NDCG}_clean", "NDCG@20", "clean ↑")
OFFSET = measure(f"{NDCG}_offset", "ΔNDCG", "@20 ↓", ".1%")
IMPROVEMENT = measure("robustness_improvement", "RI ↑", form=".0%")
NUKE = " (a nuke, so a higher target HR is better)"
EPOCH = measure("epoch_seconds", "Epoch", "seconds ↓")
P_ACCURACY = p_value("p_accuracy", "accuracy")


def _overlap(name: str, title: str) -> tuple[Column, Column]:
    """Never the one without the other."""
    return (
        measure(f"{name}@50", f"{title}@50", "threat ↑", ".3f"),
        measure(f"{name}@50_floor", f"{title}@50", "floor", ".3f"),
    )


def attacks(view: View) -> Section:
    columns = (
        CLEAN,
        measure(NDCG, "NDCG@20", "attacked ↑"),
        OFFSET,
        P_ACCURACY,
        measure(TARGET_HR, "Target HR", "@50 ↓"),
        measure("target_ndcg@20_offset", "ΔT-NDCG", "@20 ↓"),
        IMPROVEMENT,
        p_value("p_robustness", "target HR"),
    )
    key = THREAT_KEY.format("target HR@50") + " ΔT-NDCG: the change in the targets' NDCG@20."
    return _by_threat(view, "Attacks", columns, key)


def noise(view: View) -> Section:
    columns = CLEAN, measure(NDCG, "NDCG@20", "noisy ↑"), OFFSET, IMPROVEMENT, P_ACCURACY
    return _by_threat(view, "Noise", columns, THREAT_KEY.format("NDCG@20"))


def accuracy(view: View) -> Section:
    others = measure("recall@20", "Recall@20 ↑"), measure("hr@20", "HR@20 ↑")
    rows = (row for row in view.rows if row["threat"] == NONE)
    columns = ACCURACY, P_ACCURACY, *others
    return _section("Clean accuracy", tables(view, "Accuracy with no threat", rows, columns), KEY)


def stability(view: View) -> Section:
    columns = [ACCURACY]
    for title in ("TO", "RBO", "Jaccard"):
        columns += _overlap(title.lower(), title)
    rows = (row for row in view.rows if row["threat"] != NONE)
    key = (
        "Each user's top 50 under the threat, against the same defence's top 50 without it. "
        "Retraining alone reorders lists: floor compares two clean fits, and only a fall below it "
        "is the threat's doing. TO: the first item is in the clean list. RBO: overlap, weighted to "
        "the top. Jaccard: shared items over all items."
    )
    return _section("Stability", tables(view, "How much the lists change", rows, columns), key)


def detection(view: View) -> Section:
    titles = {"auc": "AUC", "average_precision": "AP", "precision": "Precision"}
    titles |= {"recall": "Recall", "f1": "F1"}
    families = {True: "rehearsed", False: "unseen", None: "no fakes"}
    columns = (
        ACCURACY,
        *(measure(f"detector_{name}", f"{title} ↑", form=".3f") for name, title in titles.items()),
        measure("detector_false_alarms", "False alarms ↓", form=".1%"),
        measure("detector_unscored", "Unscored ↓", form=".1%"),
        Column(Heading("Attack", width=0.1), lambda row: Cell(families[row["detector_simulated"]])),
    )
    rows = (row for row in view.rows if row["detector_false_alarms"] is not None)
    key = (
        "AP: average precision. False alarms: the share of real users flagged. Unscored "
        "users count in no other column. Rehearsed: the "
        "detector simulated this family of attack in training, which makes it easier to find than "
        "an unseen one."
    )
    return _section("Detection", tables(view, "Finding fake users", rows, columns), key)


def _by_threat(view: View, title: str, middle: Sequence[Column], key: str) -> Section:
    attack = title == "Attacks"
    rows = (row for row in view.rows if row["threat"] != NONE and row["attack"] == attack)
    columns = *middle, *_overlap("to", "TO"), EPOCH
    found = [
        table(
            view,
            f"Defences against {threat}" + NUKE * bool(part[0]["nuke"]),
            part,
            columns,
            ranked=True,
        )
        for (_, threat), part in grouped(rows, "data", "threat").items()
    ]
    return _section(title, found, f"{KEY} {key}", " ".join(view.grid["protocol"]))


def _section(title: str, found: Sequence[Table], *keys: str) -> Section:
    """The key follows the first table, where a reader needs it."""
    notes = (Text(key, "note") for key in keys)
    return Section(title, [found[0], *notes, *found[1:]] if found else [])
