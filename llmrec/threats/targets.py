"""Which items an attack is for."""

from typing import Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from llmrec.data import Dataset
from llmrec.errors import DataError
from llmrec.models.base import Indices
from llmrec.registry.declaration import MethodConfig, Several
from llmrec.seeds import stream

Band: TypeAlias = Literal["tail", "low", "middle", "high", "head"]
#: The stretch of the items, from the least popular, that each band draws from.
BANDS: dict[Band, tuple[float, float]] = {
    "tail": (0, 0.2),
    "low": (0.2, 0.5),
    "middle": (0.5, 0.75),
    "high": (0.75, 0.95),
    "head": (0.95, 1),
}
TARGETS = 5


def draw_targets(data: Dataset, count: int, seed: int, band: Band = "tail") -> Indices:
    """Up to ``count`` items of the band, then those nearest it. A larger count only adds items."""
    rng, popularity = stream(seed, "targets"), data.popularity
    items = rng.permutation(np.flatnonzero(popularity))
    items = items[np.argsort(popularity[items], kind="stable")]
    low, high = (round(share * len(items)) for share in BANDS[band])
    return np.concatenate([rng.permutation(items[low:high]), items[high:], items[:low][::-1]])[
        :count
    ]


def find_items(data: Dataset, ids: tuple[str, ...]) -> Indices:
    for item in ids:
        if item not in data.item_ids:
            examples = ", ".join(map(repr, data.item_ids[:3]))
            raise DataError(
                f"The item {item!r} is not in {data.name}. "
                f"Give ids as the data spells them, such as {examples}."
            )
    return np.array([data.item_ids.index_of(item) for item in dict.fromkeys(ids)], np.int64)


def rivals(data: Dataset, targets: Indices) -> Indices:
    """For each target, another item that its users have, weighed against the item's popularity."""
    seen, found = data.seen.astype(np.float32), list[int]()
    for shared in (seen[:, targets].T @ seen).toarray() / np.sqrt(data.popularity + 1):
        shared[[*targets, *found]] = -1
        found.append(int(shared.argmax()))
    return np.setdiff1d(found, targets)


class Targeting(MethodConfig):
    targets: int = Field(TARGETS, ge=1, description="How many items to aim at.")
    band: Band | Literal["auto"] = Field(
        "auto", description="How popular the targets are. auto: tail to push, and head to nuke."
    )
    target_items: Several[str] = Field((), description="The targets' ids, in place of drawn ones.")

    @model_validator(mode="after")
    def _one_way_to_give_targets(self) -> Self:
        usual = type(self).model_fields["targets"].default
        if self.target_items and self.targets not in (usual, len(self.target_items)):
            raise ValueError("give targets or target_items, not both.")
        return self

    def choose(self, data: Dataset, seed: int, usual: Band = "tail") -> Indices:
        if self.target_items:
            return find_items(data, self.target_items)
        if self.targets >= data.n_items:
            raise DataError(
                f"{data.name} has {data.n_items} items, too few for {self.targets} targets. "
                "Lower the attack's `targets`."
            )
        return draw_targets(data, self.targets, seed, usual if self.band == "auto" else self.band)
