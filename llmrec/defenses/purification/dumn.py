from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from llmrec.defenses.base import Defense
from llmrec.models.network import Pass
from llmrec.models.readers.feedback_memory import FeedbackMemory
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer

#: For clicks, unclicks, likes and dislikes: the opposite behaviour.
OPPOSITE = [1, 0, 3, 2]


def triplet_losses(added: Tensor, tokens: Tensor, masks: Tensor, margin: float) -> Tensor:
    """For each user: what is written to a memory must be nearer to the farthest item of its own
    behaviour than to the nearest of the opposite one.
    """
    units, written = normalize(tokens, dim=-1), normalize(added, dim=-1)
    own = (written @ units.mT)[:, :, 0].masked_fill(~masks, 9).amin(dim=-1)
    other = (written @ units[:, OPPOSITE].mT)[:, :, 0].masked_fill(~masks[:, OPPOSITE], -9)
    return (other.amax(dim=-1) - own + margin).relu().mean(dim=1)


@register(
    "dumn",
    family="purification",
    fidelity="reconstructed",
    paper="bian2021denoising",
    needs={"feedback"},
    baseline="feedback-memory",
)
class FeedbackPurification(Defense):
    """Uses the few explicit signals to clean the many implicit ones.

    What a user's clicks share with their dislikes is projected out, and likewise what their
    unclicks share with their likes. A triplet loss keeps each behaviour's memory apart from its
    opposite's. Where a user has no explicit signal, nothing is projected out.
    """

    class Config(MethodConfig):
        purity: float = Field(
            1, ge=0, le=1, description="Share of the shared part that is removed."
        )
        weight: float = Field(0.02, ge=0, description="Weight of the triplet loss.")
        margin: float = Field(0.2, ge=0, description="The triplets' margin, in cosines.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        trainer.network.get_buffer("purity").fill_(self.config.purity)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        assert isinstance(trainer.network, FeedbackMemory)
        tokens, masks, users = trainer.network.sequences(forward.batch)
        added = trainer.network.writes(tokens, masks, users)[2]
        return losses + self.config.weight * triplet_losses(
            added, tokens, masks, self.config.margin
        )
