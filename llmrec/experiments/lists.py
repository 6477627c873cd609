"""One user's recommendations with and without a threat and a defence, from a run's store."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from llmrec.core import compare_lists
from llmrec.data import Dataset
from llmrec.errors import DataError, OutputError
from llmrec.experiments import store
from llmrec.experiments.outcome import Outcome, as_bytes
from llmrec.experiments.scoring import DEPTH
from llmrec.registry.choice import NONE

DISCOUNTS = 1 / np.log2(2 + np.arange(DEPTH))


class SideBySide(NamedTuple):
    user: str
    #: The user's place among so many, the most affected by the threat first.
    place: int
    users: int
    seed: int
    #: For ``clean``, and any of ``attacked`` and ``defended``: ``item, title, target`` by rank.
    lists: dict[str, pl.DataFrame]


def keep_names(kept: store.Store, data: Dataset) -> None:
    """Store the ids and titles that the lists' indices stand for."""
    if (key := f"names-{data.fingerprint}") in kept.jobs():
        return
    items = data.item_ids.to_frame("item").with_columns(data.item_column("title"))
    tables = {"users": data.user_ids.to_frame("user"), "items": items}
    kept.save_job(key, Outcome({}, {name: as_bytes(table) for name, table in tables.items()}))


def side_by_side(folder: Path, labels: dict[str, str], user: str | int = 0) -> SideBySide:
    """``labels`` has a data set, model, threat and defence. ``user`` is an id, or else a place."""
    sides = {"clean": {"threat": NONE, "defense": NONE}}
    sides |= {"attacked": {"defense": NONE}} if labels["threat"] != NONE else {}
    sides |= {"defended": {}} if labels["defense"] != NONE else {}
    with closing(store.Store(folder / store.NAME)) as kept:
        grid, stored = kept.latest_grid(), kept.jobs()
        cells = grid["cells"] if grid else []
        keys = {
            name: {
                cell["seed"]: key
                for cell in cells
                if (labels | own).items() <= cell.items()
                and (key := cell["key"].removesuffix(store.NO_FLOOR)) in stored
            }
            for name, own in sides.items()
        }
        seeds = set.intersection(*map(set, keys.values()))
        names = grid and f"names-{grid['data'][labels['data']]['fingerprint']}"
        if not seeds or names not in stored:
            raise OutputError("These lists are not all in the store. Run the experiment again.")
        arms = {name: kept.job(each[min(seeds)]) for name, each in keys.items()}
        tables = {n: pl.read_parquet(a.tobytes()) for n, a in kept.job(names).arrays.items()}

    after = arms.get("attacked", arms["clean"])
    targets = after.arrays["targets"] if after.record["attack"] else np.empty(0, np.int64)
    ids = tables["users"]["user"]
    ids = ids[np.delete(np.arange(len(ids)), after.arrays.get("absent", []))]
    pair = arms["clean"].arrays["lists"], after.arrays["lists"]
    before, now = (np.isin(each, targets) @ DISCOUNTS for each in pair)
    order = np.lexsort([compare_lists(*pair)["rbo"], -abs(now - before)])
    if isinstance(user, int):
        place = user % len(ids)
    elif (place := ids[order].index_of(user)) is None:  # type: ignore[assignment]
        raise DataError(f"There is no list for the user {user!r}. Check the id.")
    items = tables["items"].with_columns(target=np.isin(np.arange(len(tables["items"])), targets))
    rows = {name: arm.arrays["lists"][order[place]] for name, arm in arms.items()}
    lists = {name: items[row[row >= 0]] for name, row in rows.items()}
    return SideBySide(ids[int(order[place])], place, len(ids), min(seeds), lists)
