from typing import Annotated

from pydantic import Field

from llmrec.defenses.base import Defense
from llmrec.models.network import Batch
from llmrec.models.rows.base import corrupted
from llmrec.registry.declaration import MethodConfig, Search, register
from llmrec.training.trainer import Trainer


@register(
    "cdae",
    family="self-supervised",
    fidelity="checked",
    paper="wu2016collaborative",
    needs={"autoencoder"},
    baseline="cae",
)
class CollaborativeDenoising(Defense):
    """Hides some of a user's items from the autoencoder, which must still rebuild them all.

    The rest are scaled up, so that lists can be made from the whole row. The loss is over every
    item, as in RecBole's version, where the paper samples the missing ones.
    """

    class Config(MethodConfig):
        corruption: Annotated[float, Search(0.1, 0.8, log=False)] = Field(
            0.5, ge=0, lt=1, description="Share of the items that are hidden."
        )

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        self.rng = trainer.context.rng("cdae")

    def choose_samples(self, batch: Batch, trainer: Trainer) -> Batch:
        return corrupted(batch, self.config.corruption, self.rng)
