"""``llmrec.evaluate``: the measures of ``run``, for lists from a recommender outside llmrec."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from llmrec.core import compare_lists, top_k
from llmrec.data import Dataset
from llmrec.data.lists import as_array, positions, read_lists
from llmrec.errors import DataError
from llmrec.experiments import scoring
from llmrec.experiments.export import DESCRIPTION, FORMAT, TABLES, Attack
from llmrec.experiments.row import STABILITY
from llmrec.models.base import Indices, Seen

PAIR = ["user", "item"]
#: What can be wrong with lists: what is counted, and what was done about it.
PROBLEMS = {
    "missing_users": "real users have no list, and are left out of every figure",
    "unknown_users": "lists are for users that the attack does not have, and were ignored",
    "unknown_items": "entries are items that the attack does not have, and count as misses",
    "seen_items": "entries are items that the user has in the training or validation data; "
    "they were removed, and later ones moved up",
    "short_lists": f"lists have fewer than {scoring.DEPTH} new items, which lowers the figures "
    f"at {scoring.DEPTH}",
    "very_short_lists": f"lists have fewer than {scoring.K} new items, which lowers every figure",
}


@dataclass(frozen=True, eq=False)
class Evaluation:
    #: By the names of the columns of ``results.csv``. Accuracy is None if the attack has no split,
    #: and exposure if it has no targets.
    measures: dict[str, float | None]
    #: The real users who were scored.
    users: int
    #: For ``lists``, and ``clean`` if it was given: the count of each of ``PROBLEMS``.
    problems: dict[str, dict[str, int]]
    #: ``item`` and its exposure, for each target.
    targets: pl.DataFrame


def evaluate(
    lists: object, attack: str | os.PathLike[str] | Attack, *, clean: object = None, **read: Any
) -> Evaluation:
    """Score a file or frame of ``user, item, rank`` against what ``llmrec.attack`` made.

    ``clean`` holds the same recommender's lists without the threat: from an export of the threat
    ``none`` with the same seed and split, and with no user renamed. Only real users who have a
    list on every side are scored.
    """
    made = attack if isinstance(attack, Attack) else open_attack(Path(attack))
    sides = {"lists": read_lists(lists, **read)}
    trained = {"lists": made.interactions.select(PAIR), "clean": _unplanted(made)}
    if clean is not None:
        sides["clean"] = _renamed(read_lists(clean, **read), made.renamed)
    held = [table.select(PAIR) for table in (made.validation, made.test) if table is not None]
    catalogue = pl.concat(t["item"] for t in (made.interactions, made.targets, *held)).unique()
    real = made.labels.filter(pl.col("label").cast(pl.String) == "0")["user"]
    real = users = _among(real, made.interactions["user"]).sort()
    for name, side in sides.items():
        _check_ids(name, side["user"], users)
        _check_ids(name, side["item"], catalogue)
        users = _among(users, side["user"])
    # An unknown item takes up its place in a list, so it gets a column after the others.
    listed = (side["item"] for side in sides.values())
    items = pl.concat([catalogue.sort(), *listed]).unique(maintain_order=True)
    targets = positions(made.targets["item"], items).to_numpy()
    test = _matrix(held[1], users, items) if held else None

    measures: dict[str, float | None] = {}
    arrays, problems, per_target = {}, {}, {}
    for name, side in sides.items():
        suffix, own = "" if name == "lists" else "_clean", pl.concat([trained[name], *held[:1]])
        seen = _matrix(own, users, items)
        arrays[name], repeats = _masked(side, own, users, items)
        unseen = len(catalogue) - np.diff(seen.indptr)
        problems[name] = {
            "missing_users": len(real) - len(_among(real, side["user"])),
            "unknown_users": side.join(made.labels, on="user", how="anti")["user"].n_unique(),
            "unknown_items": int((arrays[name] >= len(catalogue)).sum()),
            "seen_items": repeats,
            "short_lists": _short(arrays[name], unseen, scoring.DEPTH),
            "very_short_lists": _short(arrays[name], unseen, scoring.K),
        }
        found = dict.fromkeys(scoring.ACCURACY)
        found |= {} if test is None else scoring.accuracy(arrays[name], test)
        for key, values in scoring.item_exposure(arrays[name], seen).items():
            per_target[key + suffix], found[key] = values[targets], scoring.mean(values[targets])
        measures |= {key + suffix: value for key, value in found.items()}
    if test is not None:
        counts = np.bincount(positions(trained["clean"]["item"], items), None, len(items))
        seen = _matrix(pl.concat([trained["clean"], held[0]]), users, items)
        popular = top_k(np.ones((len(users), 1)), counts[:, None], scoring.K, exclude=seen)[0]
        ndcg = scoring.ACCURACY[0]
        measures[f"{ndcg}_popularity"] = scoring.accuracy(popular, test)[ndcg]
    if clean is not None:
        alike = compare_lists(arrays["clean"], arrays["lists"])
        measures |= {column: scoring.mean(alike[key]) for column, key in STABILITY.items()}
    exposure = made.targets.with_columns(**per_target).fill_nan(None)
    return Evaluation(measures, len(users), problems, exposure)


def open_attack(folder: Path) -> Attack:
    """What ``llmrec.attack`` wrote, with every column as text."""
    if not (folder / DESCRIPTION).is_file():
        raise DataError(
            f"There is no {folder / DESCRIPTION}. Give the folder that `llmrec attack --out` wrote."
        )
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if description["format"] > FORMAT:
            raise DataError(f"{folder} was written by a later llmrec. Upgrade llmrec.")
        absent = set() if description["split"] else {"validation", "test"}
        absent |= set() if (folder / "renamed.csv").exists() else {"renamed"}
        columns = {"labels": ["user", "label"], "targets": ["item"]}
        columns["renamed"] = ["user", "original"]
        tables: dict[str, Any] = dict.fromkeys(absent)
        for name in set(TABLES) - absent:
            file, wanted = folder / f"{name}.csv", columns.get(name, PAIR)
            tables[name] = pl.read_csv(file, columns=wanted, infer_schema=False, glob=False)
    except DataError:
        raise
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"The attack in {folder} is damaged: {reason}. Export it again.") from error
    return Attack(**tables, description=description)


def _among(ids: pl.Series, others: pl.Series) -> pl.Series:
    return ids.filter(ids.is_in(others.unique().implode()))


def _check_ids(side: str, given: pl.Series, known: pl.Series) -> None:
    if _among(known, given).is_empty():
        which = "clean lists" if side == "clean" else "lists"
        raise DataError(
            f"The {which} have no {given.name} that can be scored: they have ids such as "
            f"{given.min()!r}, and the attack {known.min()!r}. Write them with the attack's ids."
        )


def _matrix(pairs: pl.DataFrame, users: pl.Series, items: pl.Series) -> Seen:
    indices = [positions(pairs["user"], users), positions(pairs["item"], items)]
    return Dataset("", pl.DataFrame(indices).drop_nulls(), users, items).seen


def _masked(
    lists: pl.DataFrame, seen: pl.DataFrame, users: pl.Series, items: pl.Series
) -> tuple[Indices, int]:
    """The lists as they would be with seen items masked, and how many entries that took out."""
    lists = lists.filter(pl.col("user").is_in(users.implode()))
    new = lists.join(seen, on=PAIR, how="anti")
    new = new.with_columns(place=pl.col("place").rank("ordinal").over("user") - 1)
    return as_array(new, users, items, scoring.DEPTH), len(lists) - len(new)


def _short(lists: Indices, unseen: Indices, depth: int) -> int:
    return int(((lists >= 0).sum(axis=1) < np.minimum(unseen, depth)).sum())


def _unplanted(made: Attack) -> pl.DataFrame:
    """The pairs that have an event which the threat did not add."""
    counts = made.interactions.group_by(PAIR).len()
    return counts.join(made.planted.group_by(PAIR).len(), on=[*PAIR, "len"], how="anti").drop("len")


def _renamed(lists: pl.DataFrame, names: pl.DataFrame | None) -> pl.DataFrame:
    if names is None:
        return lists
    unknown = pl.format("{} (not in renamed.csv)", "user")
    new = pl.col("user").replace_strict(names["original"], names["user"], default=unknown)
    return lists.with_columns(new)
