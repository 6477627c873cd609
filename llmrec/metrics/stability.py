"""``llmrec.compare``: how alike two sets of lists are, from any recommender."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from llmrec.core import compare_lists
from llmrec.data.lists import as_array, read_lists
from llmrec.errors import DataError

#: The names of the measures, and the keys of ``compare_lists`` that hold them.
MEASURES = {
    "to": "top_output",
    "rbo": "rbo",
    "jaccard": "jaccard",
    "rbo_normalized": "rbo_normalized",
}


@dataclass(frozen=True, eq=False)
class Comparison:
    k: int
    p: float
    #: ``user`` and each measure, for the users who have a list on both sides.
    per_user: pl.DataFrame
    #: Users who have a list on one side only, and are left out.
    only_clean: int
    only_perturbed: int

    @property
    def means(self) -> dict[str, float]:
        return self.per_user.drop("user").mean().row(0, named=True)


def compare(
    clean: object, perturbed: object, *, k: int | None = None, p: float = 0.9, **read: Any
) -> Comparison:
    """TO, RBO and Jaccard between two files or frames of ``user, item, rank``.

    ``k`` defaults to the length of the longest list on the side whose lists are shorter.
    """
    if not 0 < p < 1:
        raise DataError(f"p must lie strictly between 0 and 1, not {p}.")
    sides = read_lists(clean, **read), read_lists(perturbed, **read)
    longest = [side.select(pl.col("place").max()).item() + 1 for side in sides]
    if k is not None and not 1 <= k <= max(longest):
        raise DataError(f"k must be from 1 to {max(longest)}, the length of the longest list.")
    depth = k or min(longest)
    first, second = (side["user"].unique() for side in sides)
    users = first.filter(first.is_in(second.implode())).sort()
    if users.is_empty():
        raise DataError(
            f"The two sets of lists share no user: one has ids such as {first.min()!r}, "
            f"the other {second.min()!r}. Write both with the same ids."
        )
    items = pl.concat(side["item"] for side in sides).unique()
    alike = compare_lists(*(as_array(side, users, items, depth) for side in sides), p=p)
    table = pl.DataFrame({"user": users} | {name: alike[key] for name, key in MEASURES.items()})
    return Comparison(depth, p, table, len(first) - len(users), len(second) - len(users))
