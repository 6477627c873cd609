import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from llmrec.data import Dataset
from llmrec.data.attributes import attributes
from llmrec.defenses.base import Defense
from llmrec.models.sequential.sasrec import SASRec
from llmrec.models.tables import Table
from llmrec.models.windows import Histories, Windows
from llmrec.registry.declaration import MethodConfig, register
from llmrec.training.sequences import SequenceSamples
from llmrec.training.trainer import Trainer

#: The tasks, with the authors' weights: attributes of items that are shown, attributes of hidden
#: ones, the hidden items themselves, and a hidden segment.
WEIGHTS = {"shown": 0.2, "attributes": 1.0, "items": 1.0, "segment": 0.5}
#: One window in so many also has the segment task, which costs three more passes.
SEGMENT_EVERY = 4


class Tasks(nn.Module):
    """A linear head for each task, over a network that looks both ways."""

    def __init__(self, network: SASRec, data: Dataset, hidden: float) -> None:
        super().__init__()
        dim = network.config.dim
        self.network, self.hidden = network, hidden
        self.labels, self.corpus = attributes(data)[0], Histories.of(data).items
        self.attributes = Table(max(1, self.labels.shape[1]), dim, deviation=0.02)
        self.heads = nn.ModuleDict({f"of_{task}": nn.Linear(dim, dim) for task in WEIGHTS})

    def forward(self, windows: Windows, rng: np.random.Generator) -> dict[str, Tensor]:
        """Each task's summed loss."""
        items, network = windows.items, self.network
        hidden = torch.from_numpy(rng.random(len(items)) < self.hidden).to(items.device)
        hidden[windows.lasts] = True
        states = network.encode(Windows(items.where(~hidden, network.mask), windows.lengths))
        drawn = torch.from_numpy(rng.integers(network.mask, size=int(hidden.sum()))).to(items)
        true, false = (network.items.rows(each, network.native) for each in (items[hidden], drawn))
        return {
            "shown": self._describe("shown", states[~hidden], items[~hidden]),
            "attributes": self._describe("attributes", states[hidden], items[hidden]),
            "items": self._prefer("items", states[hidden], true, false),
            "segment": self._segment(windows, rng) * SEGMENT_EVERY,
        }

    def _describe(self, task: str, states: Tensor, items: Tensor) -> Tensor:
        labels = torch.from_numpy(self.labels[items.numpy(force=True)].toarray()).to(states)
        logits = self.heads[f"of_{task}"](states) @ self.attributes.weight[: labels.shape[1]].T
        return binary_cross_entropy_with_logits(logits, labels, reduction="sum")

    def _prefer(self, task: str, states: Tensor, true: Tensor, false: Tensor) -> Tensor:
        states = self.heads[f"of_{task}"](states)
        return softplus(
            (states * false).sum(-1).sigmoid() - (states * true).sum(-1).sigmoid()
        ).sum()

    def _segment(self, windows: Windows, rng: np.random.Generator) -> Tensor:
        lengths = windows.lengths[: len(windows.lengths) // SEGMENT_EVERY + 1]
        some = Windows(windows.items[: int(lengths.sum())], lengths)
        counts, owners, places = (
            t.numpy(force=True) for t in (lengths, some.owners, some.positions)
        )
        sizes = rng.integers(1, counts // 2, endpoint=True)
        along = places - rng.integers(counts - sizes, endpoint=True)[owners]
        inside = (along >= 0) & (along < sizes[owners])
        elsewhere = self.corpus.take(
            rng.integers(len(self.corpus) - sizes)[owners] + along, mode="wrap"
        )
        items = some.items.numpy(force=True)
        views = np.where([~inside, inside, inside], [items, items, elsewhere], self.network.mask)
        all_three = Windows(torch.from_numpy(views.ravel()).to(lengths), lengths.tile(3))
        return self._prefer("segment", *self.network.encode(all_three)[all_three.lasts].chunk(3))


@register(
    "s3rec",
    family="self-supervised",
    fidelity="checked",
    paper="zhou2020s3rec",
    needs={"attention", "attributes"},
    baseline="sasrec",
)
class S3Rec(Defense):
    """Pre-trains a Transformer on items' attributes and on hidden parts of histories (S3-Rec).

    Looking both ways, the network predicts the attributes of shown and of hidden items, tells a
    hidden item from a random one, and tells a hidden segment from a random one. Ordinary training
    then starts from those weights. Attributes are the shared values in the items table's columns
    other than the title.

    The authors pre-train on every prefix of every history for 100 epochs or more. Here an epoch
    reads each history once, in the model's own windows, and a quarter of the windows have the
    segment task, at four times its weight.
    """

    class Config(MethodConfig):
        epochs: int = Field(5, ge=0, description="Epochs of pre-training.")
        hidden: float = Field(0.2, ge=0, le=1, description="Share of the items that are hidden.")

    config: Config

    def pretrain(self, trainer: Trainer) -> None:
        network, samples, device = trainer.network, trainer.samples, trainer.context.device
        assert isinstance(network, SASRec)
        assert isinstance(samples, SequenceSamples)
        if not self.config.epochs:
            return
        tasks = Tasks(network, trainer.data, self.config.hidden).to(device).train()
        optimizer = trainer.optimizer_for(tasks)
        rng, causal = trainer.context.rng("s3rec"), network.causal
        network.causal = False
        for _ in range(self.config.epochs):
            for run in samples.runs(rng):
                windows = samples.histories.windows(*run, device)
                with network.quickly():
                    losses = tasks(windows, rng)
                total = torch.stack(
                    [weight * losses[task] for task, weight in WEIGHTS.items()]
                ).sum()
                (total / len(windows.items)).backward()
                optimizer.step()
        network.causal = causal
