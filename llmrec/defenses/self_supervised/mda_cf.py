import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from llmrec.data.attributes import attributes
from llmrec.defenses.base import Defense
from llmrec.models.base import Floats, Seen
from llmrec.models.network import Pass
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.trainer import Trainer

#: Only the commonest attributes of a side are read.
FEATURES = 300
#: Keeps the projection from growing without bound while the factors are still near zero.
RIDGE = 0.01


def corrupted_moments(scatter: Floats, kept: float) -> Floats:
    """The mean of X~ X~' over all corruptions that keep each entry with that chance."""
    return np.asarray(scatter * kept * np.where(np.eye(len(scatter)), 1, kept))


class Marginalized:
    """One side's autoencoder W and projection P, both in closed form. ``features`` has n rows."""

    def __init__(self, features: Seen, kept: float, weight: float) -> None:
        self.features = features.astype(np.float64)
        scatter = (self.features.T @ self.features).toarray()
        self._own = weight * kept * scatter
        system = weight * corrupted_moments(scatter, kept) + scatter + 1e-6 * np.eye(len(scatter))
        self._inverse = np.linalg.inv(system)
        self.projection: Floats | None = None

    def update(self, factors: Tensor) -> None:
        own = factors.numpy(force=True).astype(np.float64)
        cross = self.features.T @ own
        pulled = 0 if self.projection is None else self.projection @ cross.T
        self.mapping = (self._own + pulled) @ self._inverse
        gram = own.T @ own + RIDGE * len(own) * np.eye(own.shape[1])
        self.projection = projection = np.linalg.solve(gram, (self.mapping @ cross).T).T
        parts = projection.T @ projection, self.features @ (self.mapping.T @ projection)
        self._square, self._wanted = (torch.from_numpy(each).to(factors) for each in parts)

    def loss(self, factors: Tensor) -> Tensor:
        """The mean of |P u - W x|^2, less its constant."""
        return ((factors @ self._square - 2 * self._wanted) * factors).sum() / len(factors)


@register(
    "mda-cf",
    family="self-supervised",
    fidelity="reconstructed",
    paper="li2015deep",
    needs={"predictions", "attributes"},
    baseline="rating-mf",
)
class MarginalizedDenoising(Defense):
    """Ties the factors for ratings to a denoising autoencoder of items' and users' attributes.

    It adds weight * |P u - W x|^2, where W rebuilds the attributes x from corrupted ones. The
    corruption is never drawn: W and P have closed forms, renewed each epoch. So a user with no
    ratings is predicted from their attributes. The survey calls it DCF. The formulas are from
    memory of the paper, with a ridge on P.
    """

    class Config(MethodConfig):
        weight: float = Field(0.1, ge=0, description="Weight of the tie, against a rating's error.")
        kept: float = Field(0.7, gt=0, le=1, description="Chance that an attribute is not zeroed.")
        rebuild: float = Field(0.2, gt=0, description="Weight of the autoencoder's own error in W.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        tables = {"raters": "users", "rated": "items"}
        found = {name: attributes(trainer.data, side)[0] for name, side in tables.items()}
        self.sides = {
            name: Marginalized(each[:, :FEATURES], self.config.kept, self.config.rebuild)
            for name, each in found.items()
            if each.shape[1] and self.config.weight
        }
        self.end_epoch(trainer)

    def end_epoch(self, trainer: Trainer) -> None:
        for name, side in self.sides.items():
            side.update(trainer.network.get_parameter(f"{name}.weight")[:, :-1])

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        for name, side in self.sides.items():
            factors = trainer.network.get_parameter(f"{name}.weight")[:, :-1]
            losses = losses + self.config.weight * side.loss(factors)
        return losses
