"""``llmrec.attack``: perturbed data with its ground truth, for a recommender outside llmrec."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.data.export import whole_numbers
from llmrec.data.load import Source, load
from llmrec.data.split import PROTOCOLS, SplitKind
from llmrec.data.split import split as make_split
from llmrec.errors import MethodError, SpecError, suggest
from llmrec.experiments.conceal import user_places
from llmrec.output import OutputFolder
from llmrec.registry.choice import choose
from llmrec.registry.needs import check_needs
from llmrec.registry.plugins import load_plugins
from llmrec.seeds import check_seed
from llmrec.threats.base import Perturbed

FORMAT = 1
DESCRIPTION = "attack.json"
TABLES = ("interactions", "labels", "targets", "planted", "validation", "test", "renamed")


@dataclass(frozen=True, eq=False)
class Attack:
    """Each table is written as a CSV file of its name."""

    #: Real and planted events together; with a split, the training data only.
    interactions: pl.DataFrame
    #: ``user, label`` for every user, with 1 for fake.
    labels: pl.DataFrame
    #: ``item``. Noise has none.
    targets: pl.DataFrame
    #: ``user, item`` of every event that the threat added.
    planted: pl.DataFrame
    validation: pl.DataFrame | None
    test: pl.DataFrame | None
    #: ``user, original`` for the real users, if they were renamed.
    renamed: pl.DataFrame | None
    #: What ``attack.json`` holds.
    description: dict[str, Any]


def attack(
    data: Source,
    threat: str,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int = 0,
    split: SplitKind | None = None,
    rename_users: bool = False,
    plugins: Iterable[str | os.PathLike[str]] = (),
    **read: Any,
) -> Attack:
    """Apply a threat to the data, or with ``split`` to its training part, as ``run`` does.

    Users come in random order, each with their events in order. Real ids are kept, and fakes get
    ids in the same style. Where ids are consecutive numbers, no new one can blend in:
    ``rename_users`` gives everyone a new id.
    """
    load_plugins(plugins)
    choice = choose(threat, "threat")
    check_seed(seed)
    if choice.parts and choice.parts[0].create().stage == "after":
        raise MethodError(
            f"{threat} acts on a trained model, so it has no data to export. Use `run`."
        )
    if split is not None and split not in PROTOCOLS:
        raise SpecError(f"There is no split {split!r}. {suggest(split, PROTOCOLS)}")
    source = load(data, **read)
    check_needs(source, choice.parts)
    parts = make_split(source, split, seed) if split else None
    train = parts.train if parts else source
    if choice.parts:
        reserved = parts.validation.seen + parts.test.seen if parts else None
        perturbed = choice.parts[0].create().perturb(train, seed, reserved)
    else:
        perturbed = Perturbed.untouched(train)

    places = user_places(perturbed.data.n_users, seed)
    ids = perturbed.data.user_ids
    if rename_users:
        ids = pl.Series(places + 1).cast(pl.String)

    def table(events: pl.DataFrame) -> pl.DataFrame:
        by_place = np.argsort(places[events["user"].to_numpy()], kind="stable")
        return whole_numbers(Dataset("", events[by_place], ids, source.item_ids).to_frame())

    labels = pl.DataFrame({"user": ids, "label": perturbed.is_fake.astype(int)})
    originals = pl.DataFrame({"user": ids[: source.n_users], "original": source.user_ids})
    description = {"format": FORMAT, "data": source.name, "synthetic": source.synthetic}
    description |= {"threat": threat, "settings": choice.identity, "seed": seed, "split": split}
    description |= {"fakes": perturbed.fakes, "planted": int(perturbed.planted.sum())}
    made = Attack(
        interactions=table(perturbed.data.sequences),
        labels=labels[places.argsort()],
        targets=source.item_ids[perturbed.targets].to_frame("item"),
        planted=table(perturbed.data.events.filter(perturbed.planted)).select("user", "item"),
        validation=table(parts.validation.sequences) if parts else None,
        test=table(parts.test.sequences) if parts else None,
        renamed=originals if rename_users else None,
        description=description,
    )
    if out is not None:
        _write(made, out, source)
    return made


def _write(made: Attack, out: str | os.PathLike[str], source: Dataset) -> None:
    """The description goes first and comes back last, so a folder with one is whole."""
    tables = {f"{name}.csv": getattr(made, name) for name in TABLES}
    present = {name: table for name, table in tables.items() if table is not None}
    folder = OutputFolder(out, [*present, DESCRIPTION], source.files)
    folder.remove([DESCRIPTION, *tables.keys() - present.keys()])
    for name, table in present.items():
        with folder.write(name) as draft:
            table.write_csv(draft)
    with folder.write(DESCRIPTION) as draft:
        draft.write_text(json.dumps(made.description, indent=2), encoding="utf-8")
