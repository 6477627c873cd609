from pydantic import Field
from torch import Tensor

from llmrec.defenses.adversarial.acae import OneSiteAtATime
from llmrec.models.perturbation import Perturbation
from llmrec.registry.declaration import register


@register(
    "fg-acae",
    family="adversarial",
    fidelity="reconstructed",
    paper="yuan2019network",
    needs={"mixer"},
    baseline="cae-mixer",
)
class FineGrained(OneSiteAtATime):
    """`acae` with five sites, each with a size of its own: the less sensitive, the larger.

    They are the two matrices, the users' vectors, and two noise vectors that the mixing layer
    reads. Each has a pass of its own, so an epoch costs about three plain ones. The formulas are
    ours, from the paper's outline.
    """

    sites = ("decoder.weight", "encoder.weight", "users.weight", "first_noise", "second_noise")

    class Config(OneSiteAtATime.Config):
        encoder: float = Field(1, ge=0, description="Size of the encoder's shift, over eps.")
        users: float = Field(2, ge=0, description="Size of the shift of the users, over eps.")
        noise: float = Field(2, ge=0, description="Length of each noise vector, over eps.")

    config: Config

    def perturbation(self, tensors: dict[str, Tensor]) -> Perturbation:
        config = self.config
        factors = 1, config.encoder, config.users, config.noise, config.noise
        sizes = {name: self.eps * each for name, each in zip(self.sites, factors, strict=True)}
        return Perturbation(sizes, "whole")
