import torch
from pydantic import Field
from torch import Tensor

from llmrec.models.content.vbpr import Vbpr
from llmrec.registry.declaration import register


@register("feature-mf", family="content", fidelity="reconstructed", paper="tang2019adversarial")
class FeatureFactorization(Vbpr):
    """Matrix factorisation in which an item's vector is a learned one plus its projected features.

    The score is p . (q + E c), with one vector for the user where `vbpr` has two. Features are read
    as `vbpr` reads them.
    """

    class Config(Vbpr.Config):
        content: int = Field(0, ge=0, le=0, description="Unused: the projection has `dim` numbers.")

    def join(self, learned: Tensor, content: Tensor) -> Tensor:
        return torch.add(learned, content)
