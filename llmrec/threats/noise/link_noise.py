from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import Field

from llmrec.data import Dataset
from llmrec.models.base import Seen
from llmrec.registry.declaration import MethodConfig, register
from llmrec.seeds import stream
from llmrec.threats.base import Perturbed, Threat


@register("link-noise", family="noise", needs={"links"})
class LinkNoise(Threat):
    """False social links between random users.

    None repeats a link or joins a user to themself. Where every true link is mutual, so is each
    false one. Only a method that reads the links is affected.
    """

    class Config(MethodConfig):
        rate: float = Field(0.1, ge=0, le=1, description="False links for each true one.")

    config: Config

    def perturb(self, data: Dataset, seed: int, reserved: "Seen | None" = None) -> Perturbed:
        links = data.side.links
        assert links is not None
        rng, ends = stream(seed, "threat"), ["user", "other"]
        mutual = _reversed(links).join(links, on=ends, how="anti").is_empty()
        count = round(self.config.rate * len(links) / (1 + mutual))
        drawn = rng.choice(np.flatnonzero(data.lengths), (2, 4 * count + 100))
        first, second = (
            data.user_ids[each] for each in (np.sort(drawn, axis=0) if mutual else drawn)
        )
        false = pl.DataFrame({"user": first, "other": second}).filter(first != second)
        false = false.unique(maintain_order=True).join(
            links, on=ends, how="anti", maintain_order="left"
        )
        added = [false[:count], _reversed(false[:count])][: 1 + mutual]
        noisy = pl.concat([links, *added], how="diagonal").sort(ends)
        return Perturbed.untouched(replace(data, side=replace(data.side, links=noisy)))


def _reversed(links: pl.DataFrame) -> pl.DataFrame:
    return links.select(user="other", other="user")
