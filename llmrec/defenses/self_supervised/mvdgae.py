import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.models.network import Batch, Pass
from llmrec.models.pairwise import PairwisePass
from llmrec.models.side.multi_view import MultiView, View
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer

#: Nodes among which a view's graph is rebuilt, and the events that two must share to be linked.
NODES, SHARED = 96, 3


class Decoder(nn.Module):
    """Rebuilds one view's graph. Its loss has a learned weight, as if of a Gaussian's precision."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.form = nn.Parameter(torch.eye(dim))
        self.bias, self.doubt = nn.Parameter(torch.zeros(1)), nn.Parameter(torch.zeros(1))

    def forward(self, nodes: Tensor, linked: Tensor) -> Tensor:
        error = binary_cross_entropy_with_logits(nodes @ self.form @ nodes.T + self.bias, linked)
        return (-self.doubt).exp() * error + self.doubt / 2


@register(
    "mvdgae",
    family="self-supervised",
    fidelity="reconstructed",
    paper="zheng2021multi",
    needs={"views"},
    baseline="multi-view",
)
class MultiViewDenoising(AuxiliaryDefense):
    """Drops whole views in training, and must rebuild every view's graph from those that are left.

    That imitates a newcomer, who has some views and not others. Each view's loss has a learned
    weight. The formulas are ours, from an outline of the paper.
    """

    class Config(MethodConfig):
        drop: float = Field(0.2, ge=0, lt=1, description="Chance that a view is dropped in a step.")
        weight: float = Field(0.02, ge=0, description="Weight of rebuilding the views.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        network, self.rng = trainer.network, trainer.context.rng("mvdgae")
        assert isinstance(network, MultiView)
        self.decoders = nn.ModuleDict({name: Decoder(network.config.dim) for name in network.views})
        self.adopt(trainer, self.decoders, 0.5)

    def choose_samples(self, batch: Batch, trainer: Trainer) -> Batch:
        assert isinstance(trainer.network, MultiView)
        dropped = {name for name in self.decoders if self.rng.random() < self.config.drop}
        for side in ("users", "items"):
            if dropped >= {*(own := [name for name in self.decoders if name.startswith(side)])}:
                dropped.remove(own[self.rng.integers(len(own))])
        trainer.network.dropped = frozenset(dropped)
        return batch

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        assert isinstance(trainer.network, MultiView)
        assert isinstance(forward, PairwisePass)
        for name, view in trainer.network.views.items():
            assert isinstance(view, View)
            side = int(name.startswith("items"))
            nodes = (forward.batch.positives if side else forward.batch.users)[:NODES]
            own = view.profiles[nodes.numpy(force=True)]
            linked = (own @ own.T).toarray() >= (SHARED if name.endswith("events") else 1)
            vectors = forward.vectors[side].index_select(0, nodes)
            error = self.decoders[name](vectors, torch.from_numpy(linked).to(vectors))
            losses = losses + self.config.weight * error
        return losses
