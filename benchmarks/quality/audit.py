"""How well auto finds planted and real fakes, with ids and rows shuffled.

A set with labels is graded by them. Any other gets 2% fakes of each family, for three unpopular
targets of which each fake pushes two.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, roc_auc_score

import llmrec
from llmrec.defenses.detection.auto.staging import Family


def shuffled(events: pl.DataFrame, labels: pl.DataFrame, seed: int) -> tuple[pl.DataFrame, ...]:
    """New ids for users, and rows in a random order."""
    old = pl.concat([events["user"], labels["user"]]).unique().sort()
    renamed = pl.col("user").replace_strict(old, old.shuffle(seed))
    return events.with_columns(renamed).sample(
        fraction=1, shuffle=True, seed=seed
    ), labels.with_columns(renamed)


def labelled(data: llmrec.Dataset, seed: int) -> dict[str, float]:
    events, labels = shuffled(data.to_frame(), data.labels, seed)
    labels = labels.filter(pl.col("user").is_in(events["user"].implode()))
    labels = labels.sample(fraction=1, shuffle=True, seed=seed)
    held, known = labels[: len(labels) // 5], labels[len(labels) // 5 :]

    def auc(scores: pl.DataFrame, graded: pl.DataFrame) -> float:
        return roc_auc_score(*graded.join(scores, on="user").select("label", "score"))

    found = llmrec.detect(events, seed=seed)
    length = auc(events.group_by("user").agg(score=pl.len()), labels)
    row = {"length alone": max(length, 1 - length), "no labels": auc(found.users, labels)}
    row |= {
        "flagged": found.users["flagged"].mean(),
        "no labels, on a fifth": auc(found.users, held),
    }
    with TemporaryDirectory() as folder:
        for name, given in {"20 labels": known[:20], "four fifths": known}.items():
            given.write_csv(path := Path(folder) / "labels.csv")
            row[name] = auc(llmrec.detect(events, labels=path, seed=seed).users, held)
    return row


def planted(data: llmrec.Dataset, threat: str, method: str, seed: int) -> dict[str, float]:
    made = llmrec.attack(data, threat, seed=seed)
    events, labels = shuffled(made.interactions, made.labels, seed)
    found = llmrec.detect(events, method, seed=seed)
    users, targets = found.users.join(labels, on="user"), made.targets["item"]
    return {
        "AP": average_precision_score(users["label"], users["score"]),
        "fakes flagged": users.filter(label=1)["flagged"].mean(),
        "others flagged": users.filter(label=0)["flagged"].mean(),
        "targets on top": found.items["item"][: len(targets)].is_in(targets.implode()).mean(),
    }


def show(title: str, rows: list[dict[str, float]]) -> None:
    figures = (f"{k} {np.mean(v := [r[k] for r in rows]):.4f} ({min(v):.3f})" for k in rows[0])
    print(f"{title}: {', '.join(figures)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=f"{__doc__}\nIt prints means, and in brackets the least."
    )
    parser.add_argument("data", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--threat", action="append", help="in place of the five families")
    given = parser.parse_args()
    seeds = range(given.seeds)
    for data in map(llmrec.load, given.data):
        if data.labels is not None:
            show(data.name, [labelled(data, seed) for seed in seeds])
            continue
        clean = [
            llmrec.detect(data.to_frame(), seed=seed).users["flagged"].mean() for seed in seeds
        ]
        show(f"{data.name}, untouched", [{"flagged": each} for each in clean])
        families = [f for f in get_args(Family) if f != "average" or "ratings" in data.offers]
        for threat in given.threat or ():
            show(f"{data.name}, {threat}", [planted(data, threat, "auto", seed) for seed in seeds])
        for family in () if given.threat else families:
            threat, others = (
                f"{family}:size=0.02,targets=3,per_fake=2",
                [f for f in families if f != family],
            )
            for title, method in {
                "": "auto",
                ", unstaged": f"auto:families=[{','.join(others)}]",
            }.items():
                show(
                    f"{data.name}, {family}{title}",
                    [planted(data, threat, method, s) for s in seeds],
                )


if __name__ == "__main__":
    main()
