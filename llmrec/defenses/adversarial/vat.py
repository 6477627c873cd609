import torch
from torch import Tensor

from llmrec.defenses.adversarial.apr import RADII, AdversarialRanking
from llmrec.models.network import Pass
from llmrec.registry.declaration import register


@register(
    "vat",
    family="adversarial",
    fidelity="checked",
    paper="zhang2024improving",
    needs={"losses", "sites"},
)
class VulnerabilityAware(AdversarialRanking):
    """APR with a radius for each user: those whom the model fits best get the largest shifts.

    A sample's radius is 2 * eps * sigmoid(mean(L) / L - 1), where L is the sum of its user's losses
    in the batch and the mean is over the batch's users. This follows the authors' code. It starts
    from the trained model, where they start after four epochs. `auto` chooses eps as `apr` does,
    but from 0.2 of the typical length down, because many users get nearly twice eps.
    """

    radii = tuple(share for share in RADII if share <= 0.2)

    def radius(self, forward: Pass) -> Tensor:
        users = forward.batch.users
        sums = torch.bincount(users, forward.losses.detach())
        mean = sums.sum() / torch.bincount(users).count_nonzero()
        return torch.sigmoid(mean / (sums.take(users) + 1e-9) - 1) * (2 * self.eps)
