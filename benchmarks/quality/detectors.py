"""Markdown tables of the detectors: from folders of `llmrec run detectors`, or on labelled sets.

On a labelled set each detector runs with no labels, and if it can learn, with four fifths of them.
Both are graded on the other fifth.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

import llmrec
from llmrec.audit.learning import learn
from llmrec.errors import IncompatibleError
from llmrec.experiments.spec import read_spec
from llmrec.metrics.detection import detection_metrics
from llmrec.models.base import Context
from llmrec.registry.choice import choose
from llmrec.registry.needs import check_needs
from llmrec.training.resources import pinned


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def planted(folder: str) -> None:
    cells = llmrec.open_results(folder).table.filter(pl.col("defense") != "none", status="ok")
    cells = cells.with_columns(family=pl.col("threat").str.extract("^([^:]+)"))
    families = cells.filter(pl.col("family") != "none")["family"].unique(maintain_order=True)
    means = "AP", "Recall at 1%"
    row("Detector", *families, *means, "False alarms", "Seconds")
    row(*["---"] * (len(families) + 5))
    for (name,), own in cells.group_by("defense", maintain_order=True):
        sizes = own.group_by("family", "threat", maintain_order=True).agg(pl.mean("detector_auc"))
        aucs = (sizes.filter(family=family)["detector_auc"] for family in families)
        attacked = own.select("detector_average_precision", "detector_recall_at_1pct").mean()
        row(
            f"`{name}`",
            *("/".join(f"{100 * auc:.0f}" for auc in each) for each in aucs),
            *(f"{each:.2f}" for each in attacked.row(0)),
            f"{own.filter(family='none')['detector_false_alarms'].mean():.1%}",
            f"{own['fit_seconds'].median():.1f}",
        )


def labelled(data: llmrec.Dataset, name: str) -> str:
    signs = data.user_ids.replace_strict(
        data.labels["user"], 2.0 * data.labels["label"] - 1, default=0.0
    )
    signs, log, part = (
        signs.to_numpy(),
        data.with_events(data.events),
        choose(name, "defense").parts[0],
    )
    held = (np.random.default_rng(0).random(data.n_users) < 0.2) & (signs != 0)
    if not issubclass(part.method, llmrec.Detector):
        return ""
    try:
        check_needs(log, [part])
        found = [part.create().detect(log, Context(0, None))]
        if part.method.learns:
            found.append(part.create().detect(log, Context(0, None, known=signs * ~held)))
        elif found[0].traits:
            found.append(learn(log, found[0], signs * ~held, 0).suspicion)
    except IncompatibleError:
        return ""
    graded = (detection_metrics(f.scores[held], f.flagged[held], signs[held] > 0) for f in found)
    return "/".join(f"{100 * each['auc']:.0f}" for each in graded)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", metavar="FOLDER_OR_DATA")
    sources = parser.parse_args().sources
    if (Path(sources[0]) / "results.csv").exists():
        for folder in sources:
            planted(folder)
        return
    sets = [llmrec.load(source) for source in sources]
    row("Detector", *(data.name for data in sets), "Seconds")
    row(*["---"] * (len(sets) + 2))
    with pinned(1):
        for name in read_spec(Path("detectors"))["defenses"]:
            started = time.process_time()
            row(
                f"`{name}`",
                *[labelled(data, name) for data in sets],
                f"{time.process_time() - started:.0f}",
            )


if __name__ == "__main__":
    main()
