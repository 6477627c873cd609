from pydantic import Field
from torch import Tensor

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.defenses.self_supervised.diffusion import Diffusion
from llmrec.models.network import Pass
from llmrec.models.side.social_gcn import SocialGraph
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer


@register(
    "recdiff",
    family="self-supervised",
    fidelity="reconstructed",
    paper="li2024recdiff",
    needs={"social"},
    baseline="social-gcn",
)
class SocialDiffusion(AuxiliaryDefense):
    """Passes what a user hears from their friends through a diffusion model, before it is used.

    In training that vector is corrupted to a random step and predicted back. Lists use the whole
    reverse pass. The links are never edited. The graph layers are LightGCN's, without the authors'
    weights, and the diffusion's loss does not move its own target.
    """

    class Config(MethodConfig):
        weight: float = Field(0.1, ge=0, description="Weight of the diffusion's loss.")
        steps: int = Field(20, ge=1, le=1000, description="Steps of the diffusion.")
        noise: float = Field(0.01, ge=2e-4, lt=1, description="Variance of the last step's noise.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        network, config = trainer.network, self.config
        assert isinstance(network, SocialGraph)
        dim = network.config.dim
        self.diffusion = Diffusion(dim, dim, config.steps, 1e-4, config.noise)
        self.adopt(trainer, self.diffusion, 0.2)
        network.encode_with("recdiff", self.denoised)

    def denoised(self, network: SocialGraph) -> Tensor:
        nodes = network.smoothed(network.inputs())
        if not network.training:
            return network.influenced(nodes, self.diffusion.reverse(network.heard(nodes)))
        guess, self.error = self.diffusion(network.heard(nodes))
        return network.influenced(nodes, guess)

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        return losses.add(self.error, alpha=self.config.weight)
