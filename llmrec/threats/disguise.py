"""Turn fake profiles into rows that look like anyone else's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from llmrec.data import Dataset
from llmrec.models.base import Indices
from llmrec.threats.base import Perturbed
from llmrec.threats.brief import Profile

#: A burst lasts this share of the time that the data spans.
BURST = 0.01


def add_users(
    data: Dataset,
    donors: Indices,
    profiles: Sequence[Profile],
    rng: np.random.Generator,
    burst: bool = False,
) -> Perturbed:
    """Add a fake for each donor: the donor's events, moved in time, with other items and ratings.

    Repeats, behaviours, context, attributes and outgoing links are the donor's, so no field is
    missing. A profile that is shorter than its donor's takes the first events.
    """
    ids = lookalike_ids(data.user_ids, len(donors), rng)
    fakes = pl.DataFrame({"user": donors, "_fake": np.arange(len(donors)) + data.n_users})
    copied = data.with_events(data.events.filter(pl.col("user").is_in(donors))).sequences
    events = fakes.cast(pl.Int32).join(copied, on="user", maintain_order="left_right")
    events = events.with_columns(user="_fake")
    items, ratings = (np.concatenate(part) for part in zip(*profiles, strict=True))
    sizes, room = np.array([len(each.items) for each in profiles]), data.lengths[donors]
    owners = events["user"].to_numpy() - data.n_users
    places = _numbered(events, "item") - (room.cumsum() - room)[owners]
    kept = places < sizes[owners]
    events, slot = events.filter(kept), (places + (sizes.cumsum() - sizes)[owners])[kept]
    events = events.with_columns(item=items[slot], rating=ratings[slot])
    if "time" in data.events.columns:
        events = (_in_a_burst if burst else _moved_in_time)(events, data, rng)
    if "basket" in data.events.columns:
        basket = _numbered(events, "basket")
        known = data.events["basket"].drop_nulls().unique().sort()
        events = events.with_columns(basket=lookalike_ids(known, basket.max() + 1, rng)[basket])

    copies = pl.DataFrame({"user": data.user_ids[donors], "_fake": ids})
    side = {
        name: pl.concat([table, _copied(table, copies)])
        for name, table in data.side
        if "user" in table.columns
    }
    user_ids = pl.concat([data.user_ids, ids.rename(data.user_ids.name)])
    larger = replace(data, user_ids=user_ids, side=replace(data.side, **side))
    return replace(Perturbed.of(larger, events), fakes=len(donors))


def _numbered(events: pl.DataFrame, column: str) -> Indices:
    """Number each user's distinct values of a column, in order of first appearance."""
    first = pl.col("index").min().over("user", column)
    numbers = events.select("user", column).with_row_index().select(first.rank("dense") - 1)
    return numbers.to_series().to_numpy().astype(np.int64)


def _copied(table: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    rows = table.join(copies, on="user", maintain_order="left")
    return rows.with_columns(user="_fake").drop("_fake")


def _moved_in_time(events: pl.DataFrame, data: Dataset, rng: np.random.Generator) -> pl.DataFrame:
    """Start each fake when a real user did who started near its donor, and end within the span."""
    time = pl.col("time")
    starts = data.events.group_by("user").agg(time.min())["time"].sort().to_numpy()
    own = events.group_by("user").agg(start=time.min(), end=time.max()).sort("user")
    start, end = own["start"].to_numpy(), own["end"].to_numpy()
    reach = max(1, len(starts) // 50)
    near = np.searchsorted(starts, start) + rng.integers(-reach, reach, len(start), endpoint=True)
    room = data.events["time"].to_numpy().max() - end
    shift = np.minimum(starts.take(near, mode="clip") - start, room)
    return events.with_columns(time=time + shift[events["user"].to_numpy() - data.n_users])


def _in_a_burst(events: pl.DataFrame, data: Dataset, rng: np.random.Generator) -> pl.DataFrame:
    """Give the fakes, each in its own order, times that real events have in one short window."""
    times = data.events["time"].sort().to_numpy()
    length = BURST * (times[-1] - times[0])
    start = min(rng.choice(times), times[-1] - length)
    window = times[(times >= start) & (times <= start + length * (1 + 1e-9))]
    drawn = events.with_columns(time=rng.choice(window, len(events)))
    return drawn.with_columns(pl.col("time").sort().over("user"), pl.col("row").sort().over("user"))


def lookalike_ids(real: pl.Series, count: int, rng: np.random.Generator) -> pl.Series:
    """New ids in the style of the real ones.

    Whole numbers fill the gaps, and follow the largest when there are none. Other ids take each
    character from a real id of the same length.
    """
    taken, made = set(real), list[str]()
    if real.str.contains(r"^(0|[1-9][0-9]*)$").all():
        last = sorted(map(int, taken))
        while len(made) < count:
            last = [number + 1 for number in last if str(number + 1) not in taken]
            fresh = [str(last[n]) for n in rng.permutation(len(last))[: count - len(made)]]
            made += fresh
            taken.update(fresh)
        return pl.Series(made).gather(rng.permutation(count))

    alike: dict[int, list[str]] = {}
    for each in real:
        alike.setdefault(len(each), []).append(each)
    clashes = 0
    while len(made) < count:
        peers = alike[len(real[int(rng.integers(len(real)))])]
        sources = rng.integers(len(peers), size=len(peers[0]))
        new = "".join(peers[source][place] for place, source in enumerate(sources))
        new += "".join(map(str, rng.integers(10, size=clashes // 50)))  # the style is used up
        clashes = clashes + 1 if new in taken else 0
        if new not in taken:
            made.append(new)
            taken.add(new)
    return pl.Series(made, dtype=pl.String)
