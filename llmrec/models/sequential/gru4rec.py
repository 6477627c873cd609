from pydantic import Field
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from llmrec.data import Dataset
from llmrec.models.dropout import Dropout
from llmrec.models.sequential import Sequential
from llmrec.models.windows import Windows
from llmrec.registry.declaration import register


@register(
    "gru4rec",
    family="sequential",
    fidelity="reconstructed",
    paper="hidasi2016session",
    needs={"order"},
)
class GRU4Rec(Sequential):
    """A recurrent network that reads a history item by item, and predicts the next (GRU4Rec).

    It follows the usual statement of the model, with one table of item vectors for input and
    output, and a softmax over sampled negatives. The authors carry the state along whole sessions;
    here it starts anew in each window, and a linear layer maps it to the items' space.
    """

    class Config(Sequential.Config):
        layers: int = Field(1, ge=1, le=8, description="Recurrent layers.")

    config: Config

    def build(self, data: Dataset) -> None:
        super().build(data)
        dim = self.config.dim
        self.dropout = Dropout(self.config.dropout)
        self.recurrent = nn.GRU(dim, dim, self.config.layers)
        self.output = nn.Linear(dim, dim)

    def encode(self, windows: Windows) -> Tensor:
        rank = windows.lengths.argsort(descending=True, stable=True).argsort()
        order = (windows.positions * len(rank) + rank[windows.owners]).argsort()
        vectors = self.dropout(self.inputs(windows) * self.config.dim**0.5)
        packed = PackedSequence(vectors.index_select(0, order), windows.positions.bincount().cpu())
        states: Tensor = self.output(self.recurrent(packed)[0].data)
        return states.index_select(0, order.argsort())
