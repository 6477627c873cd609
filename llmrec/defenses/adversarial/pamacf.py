import torch
from torch import Tensor

from llmrec.defenses.adversarial.apr import RADII, AdversarialRanking
from llmrec.models.network import Pass
from llmrec.registry.declaration import register


@register(
    "pamacf",
    family="adversarial",
    fidelity="checked",
    paper="zhang2024understanding",
    needs={"losses", "sites"},
    version=2,
)
class PersonalizedMagnitude(AdversarialRanking):
    """APR with a radius for each user: those with longer vectors get larger shifts.

    A sample's radius is 2 * eps * sigmoid(n / mean(n) - 1), where n is the squared length of its
    user's vector and the mean is over the batch. This follows the authors' code; their paper has
    the unsquared length and no factor 2. It starts from the trained model, where the authors start
    after four epochs. `auto` chooses eps as `apr` does, but from 0.2 of the typical length down,
    because some users get up to twice eps.
    """

    radii = tuple(share for share in RADII if share <= 0.2)

    def radius(self, forward: Pass) -> Tensor:
        squares = forward.user_squares()
        return torch.sigmoid(squares / squares.mean().clamp_min(1e-24) - 1) * (2 * self.eps)
