import torch
from torch import Tensor, nn

from llmrec.data import Dataset
from llmrec.models.network import Batch
from llmrec.models.own import OwnPass
from llmrec.models.rows.cae import CollaborativeAutoencoder
from llmrec.registry.declaration import register


@register("cae-mixer", family="autoencoder", fidelity="reconstructed", paper="yuan2019network")
class MixingAutoencoder(CollaborativeAutoencoder):
    """`cae` with a second hidden layer, which can also read two noise vectors.

    The noise is zero except in the shifted passes of `fg-acae`, and its weights have no penalty.
    The layer starts as the identity, and is penalised for leaving it.
    """

    offers = CollaborativeAutoencoder.offers | {"mixer"}

    def build(self, data: Dataset) -> None:
        super().build(data)
        dim = self.config.dim
        self.mixer, self.listener = nn.Linear(dim, dim), nn.Linear(2 * dim, dim, bias=False)
        nn.init.zeros_(self.mixer.weight)
        for name in ("first_noise", "second_noise"):
            self.register_buffer(name, torch.zeros(dim), persistent=False)

    def encode(self, batch: Batch) -> Tensor:
        hidden = super().encode(batch)
        noise = torch.cat([self.get_buffer("first_noise"), self.get_buffer("second_noise")])
        mixed: Tensor = 4 * hidden + self.mixer(hidden) + self.listener(noise)
        return mixed.sigmoid() - 0.5

    def forward(self, batch: Batch) -> OwnPass:
        done = super().forward(batch)
        done.penalty += self.mixer.weight.square().sum() * self.config.l2 / 100
        return done
