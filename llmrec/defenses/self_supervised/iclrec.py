import warnings
from itertools import islice

import torch
from pydantic import Field
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import normalize

from llmrec.defenses.contrast import twin_nce
from llmrec.defenses.self_supervised.cl4srec import SequenceContrast, mean_states, sequential
from llmrec.models.network import Pass
from llmrec.models.sequential import NextItemPass
from llmrec.models.windows import Windows
from llmrec.registry.declaration import register
from llmrec.seeds import draw_seed
from llmrec.training.trainer import Trainer

#: The most batches whose histories are clustered.
BATCHES = 200


@register(
    "iclrec",
    family="self-supervised",
    fidelity="checked",
    paper="chen2022intent",
    needs={"sequences"},
    baseline="sasrec",
)
class IntentContrast(SequenceContrast):
    """Clusters histories into intents, and draws each random view towards its own intent.

    K-means runs on the mean states before each epoch. Other histories of the same intent do not
    count as rivals, which the authors' code leaves off by default. The two views are contrasted
    with each other too, by their mean states.
    """

    class Config(SequenceContrast.Config):
        intents: int = Field(256, ge=1, description="Clusters; at most a tenth of the histories.")
        intent: float = Field(1, ge=0, description="Weight of the intents, against the views'.")
        spare: bool = Field(True, description="Leave histories of one intent out of the rivals.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        super().pretrain(trainer)
        self.end_epoch(trainer)

    @torch.no_grad()
    def end_epoch(self, trainer: Trainer) -> None:
        network, training = sequential(trainer), trainer.network.training
        batches = islice(trainer.samples.epoch(self.rng), BATCHES)
        windows = [batch.windows for batch in batches if batch.windows]
        means = torch.cat([mean_states(network.eval().encode(each), each) for each in windows])
        network.train(training)
        count, seed = (
            max(1, min(self.config.intents, len(means) // 10)),
            draw_seed(self.rng) % 2**32,
        )
        with warnings.catch_warnings(action="ignore"):  # equal histories may leave a cluster empty
            found = KMeans(count, init="random", n_init=1, max_iter=10, random_state=seed)
            found.fit(means.numpy(force=True))
        self.centroids = torch.from_numpy(found.cluster_centers_).to(means)

    def intent_loss(self, views: Tensor, own: Tensor) -> Tensor:
        """``own`` has each original history's mean state, and ``views`` those of both views."""
        nearest = torch.cdist(own.detach(), self.centroids).argmin(dim=1)
        alike = nearest[:, None] == nearest if self.config.spare else None
        intents, temperature = normalize(self.centroids)[nearest], self.config.temperature
        first, second = (
            twin_nce(torch.cat([each, intents]), temperature, alike) for each in views.chunk(2)
        )
        return (first + second) / 2

    def contrast(self, states: Tensor, views: Windows, forward: Pass) -> Tensor:
        assert isinstance(forward, NextItemPass)
        assert forward.batch.windows is not None
        means, own = mean_states(states, views), mean_states(forward.states, forward.batch.windows)
        twins = twin_nce(means, self.config.temperature)
        return twins + self.config.intent * self.intent_loss(means, own)
