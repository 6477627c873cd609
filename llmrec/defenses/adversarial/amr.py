import torch
from torch import Tensor

from llmrec.defenses.adversarial.shifting import Shifting
from llmrec.models.content.features import FeatureModel
from llmrec.models.network import Pass
from llmrec.models.pairwise import PairwisePass
from llmrec.models.perturbation import Perturbation, Sites
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer


@register(
    "amr",
    family="adversarial",
    fidelity="checked",
    paper="tang2019adversarial",
    needs={"item-features"},
    baseline="feature-mf",
)
class AdversarialMultimedia(Shifting):
    """Also trains on the worst small shift of each item's features, so as to lean on them less.

    An item's features move by eps along their gradient, summed over the batch. The learned vectors
    are not shifted, and the features stay as they are. `auto` takes the largest of four shares of
    the features' spread that keeps the validation score.
    """

    radii = (0.4, 0.2, 0.1, 0.03)

    def length(self, trainer: Trainer) -> float:
        return _network(trainer).scale

    def shifted_losses(self, forward: Pass, trainer: Trainer) -> Tensor:
        """A gradient lies in the span of the projection, so shifts are held in a basis of that."""
        network = _network(trainer)
        weights = network.projection / network.scale
        assert isinstance(forward, PairwisePass)
        users, items = forward.tables[0], forward.vectors[1]
        basis = torch.linalg.qr(weights.detach()).Q
        blank = torch.zeros_like(network.items.weight)

        def losses(shifts: Sites, held: bool = True) -> Tensor:
            moved = network.join(blank, shifts["features"] @ (basis.T @ weights))
            own = network.users.weight.detach() if held else users
            return PairwisePass(own, items + moved, forward.batch, 0, network.native).losses

        sites = {"features": blank.new_empty(len(blank), basis.shape[1])}
        return losses(Perturbation(self.eps).shifts(sites, losses), held=False)


def _network(trainer: Trainer) -> FeatureModel:
    assert isinstance(trainer.network, FeatureModel)
    return trainer.network
