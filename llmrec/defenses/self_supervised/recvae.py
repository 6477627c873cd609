import copy
from collections.abc import Callable

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from llmrec.defenses.auxiliary import AuxiliaryDefense
from llmrec.models.network import Batch, Pass
from llmrec.models.own import OwnPass
from llmrec.models.rows.base import corrupted
from llmrec.models.rows.vae import log_normal
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.alternation import frozen
from llmrec.training.trainer import Trainer

#: The prior's shares: of the standard normal, of the old encoder, and of a very wide normal.
MIXTURE = (0.15, 0.75, 0.1)


@register(
    "recvae",
    family="self-supervised",
    fidelity="checked",
    paper="shenbin2020recvae",
    needs={"variational"},
    baseline="vae",
)
class CompositePrior(AuxiliaryDefense):
    """Trains the encoder on corrupted rows and the decoder on whole ones, in turn.

    The prior is mostly what the encoder of the last turn made of the user's whole row, which keeps
    it from drifting. It follows the authors' code, which differs a little from their paper.
    """

    class Config(MethodConfig):
        corruption: float = Field(
            0.5, ge=0, lt=1, description="Share of the items that are hidden."
        )
        turn: int = Field(3, ge=1, description="Epochs of the encoder for each of the decoder.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        self.old = copy.deepcopy(trainer.network.get_submodule("encoder")).requires_grad_(False)
        self.attach(trainer, self.old)
        self.rng = trainer.context.rng("recvae")

    def encoding(self, trainer: Trainer) -> bool:
        return trainer.epoch % (self.config.turn + 1) < self.config.turn

    def step(self, batch: Batch, trainer: Trainer, proceed: Callable[[Batch], None]) -> None:
        network, encoding = trainer.network, self.encoding(trainer)
        with frozen(network.get_submodule("decoder" if encoding else "encoder")):
            proceed(corrupted(batch, self.config.corruption, self.rng) if encoding else batch)

    def end_epoch(self, trainer: Trainer) -> None:
        if not self.encoding(trainer):
            self.old.load_state_dict(trainer.network.get_submodule("encoder").state_dict())

    def wrap_loss(self, losses: Tensor, forward: Pass, trainer: Trainer) -> Tensor:
        assert isinstance(forward, OwnPass)
        code, (mean, spread) = (
            forward.inner["code"],
            self.old(normalize(forward.batch.given["rows"])),
        )
        parts = (0, code.new_zeros(())), (mean, spread), (0, code.new_tensor(10))
        logs = torch.stack([log_normal(code, *each) for each in parts], dim=-1)
        prior = (logs + code.new_tensor(MIXTURE).log()).logsumexp(dim=-1).sum(dim=1)
        return losses + forward.inner["weights"] * (forward.inner["prior"] - prior)
