"""Models that the training loop trains, and what they show it of one batch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.func import functional_call

from llmrec.data import Dataset
from llmrec.errors import MethodError, TrainingError
from llmrec.models.base import Model
from llmrec.models.graph import user_item_graph
from llmrec.models.perturbation import Perturbation, Sites
from llmrec.models.windows import Windows
from llmrec.registry.declaration import MethodConfig, Search


class Rivals(NamedTuple):
    """Negatives that all the samples of a batch share."""

    items: Tensor
    #: Windows by items: true where the window's user has chosen it, so that it is no negative.
    chosen: Tensor


class Batch(NamedTuple):
    """Samples, each a user, an item that they chose and one that they did not."""

    users: Tensor
    positives: Tensor
    negatives: Tensor
    #: Each positive's position in ``Dataset.pairs``, the same in every epoch.
    rows: Tensor
    #: For a sequential model, each sample's place among the tokens of ``windows``.
    places: Tensor | None = None
    windows: Windows | None = None
    rivals: Rivals | None = None
    #: Whatever else a network that poses its own batches reads, by name.
    given: Sites = MappingProxyType({})

    def giving(self, **given: Tensor) -> Batch:
        return self._replace(given={**self.given, **given})

    def take(self, samples: Tensor) -> Batch:
        """The batch of these samples, which may repeat."""
        return self._each(lambda column: column.take(samples))

    def flat(self) -> Batch:
        """A stack of batches, which has a row for each in every column, as one long batch."""
        return self._each(torch.flatten)

    def among(self, choices: Tensor) -> Batch:
        """From a stack, each sample as it is in the batch that is chosen for it."""
        index = choices.unsqueeze(0)
        return self._each(lambda each: (each.gather(0, index) if each.stride(0) else each)[0])

    def _each(self, change: Callable[[Tensor], Tensor]) -> Batch:
        users, positives, negatives, rows = map(change, self[:4])
        places = None if self.places is None else change(self.places)
        return Batch(users, positives, negatives, rows, places, self.windows, self.rivals)


class Pass(ABC):
    """One batch's forward pass, which a defence can repeat with its vectors shifted."""

    batch: Batch
    #: One loss for each sample.
    losses: Tensor
    #: The model's own regularisation, a scalar.
    penalty: Tensor

    @abstractmethod
    def scores(self) -> tuple[Tensor, Tensor]:
        """The model's score for each sample's positive, and for its negative."""

    def sites(self) -> dict[str, Tensor]:
        """The vectors that can be shifted, by name, one for each sample. One is ``user``."""
        raise MethodError(
            f"{type(self).__name__} must define sites(), or its model not offer them."
        )

    def shifted(self, shifts: Mapping[str, Tensor]) -> Tensor:
        """The losses with each named site moved by its shift."""
        raise MethodError(
            f"{type(self).__name__} must define shifted(), or its model offer no sites."
        )

    def user_squares(self) -> Tensor:
        """The squared length of each sample's user vector, detached."""
        return self.sites()["user"].detach().square().sum(-1)

    def worst_shifts(self, radius: Tensor | float) -> dict[str, Tensor]:
        """For each site and sample, the step of that length along which the loss rises fastest."""
        return Perturbation(radius).shifts(self.sites(), self.shifted)

    def worst_case(self, radius: Tensor | float) -> Tensor:
        """The losses at ``worst_shifts``, which are held constant."""
        return self.shifted(self.worst_shifts(radius))


class Network(Model, nn.Module):
    """A model trained by gradient descent. It says what a batch costs; the loop does the rest."""

    offers = frozenset({"losses", "sites", "autograd", "parameters"})
    #: Whether its vectors and its validation score stay put when it is trained past convergence.
    steady: ClassVar[bool] = True
    #: How many of MF's epochs one of its own is worth. Schedules that are ``auto`` shrink by this.
    pace: ClassVar[int] = 1
    #: The share of the learning rate for parameters that are in no table.
    dense_rate: ClassVar[float] = 1

    class Config(MethodConfig):
        #: When ``batch`` is auto: about how many steps an epoch has, and their fewest samples.
        steps: ClassVar[int] = 100
        smallest: ClassVar[int] = 2048

        dim: int = Field(64, ge=1, le=4096, description="Length of the learned vectors.")
        epochs: int = Field(1000, ge=1, description="The most epochs in a stage of training.")
        patience: int = Field(50, ge=1, description="Epochs without a better validation score.")
        lr: Annotated[float, Search(5e-4, 1e-2)] = Field(
            0.002, gt=0, le=10, description="Adam's learning rate."
        )
        batch: Annotated[int, Field(ge=1)] | Literal["auto"] = Field(
            "auto",
            description="Samples in a step. auto: growing with the data.",
        )
        sampling: Literal["users", "events"] = Field(
            "users", description="Draw users equally often, or in proportion to their items."
        )

    config: Config

    #: Whether the Rust primitives may be used. They give first derivatives only, on the CPU.
    native = True
    #: Users by items. A model that offers ``graph`` propagates over this, and defences replace it.
    graph: Tensor

    @property
    def in_core(self) -> bool:
        """Whether the core does all the work on vectors, and PyTorch only that on scores."""
        return False

    @abstractmethod
    def build(self, data: Dataset) -> None:
        """Create the parameters. PyTorch's generator is seeded."""

    @abstractmethod
    def forward(self, batch: Batch) -> Pass: ...

    @torch.no_grad()
    def stack_losses(self, stack: Batch) -> Tensor:
        """The losses of a stack of batches that differ only in their positives, as constants."""
        return self.forward(stack.flat()).losses.view(stack.users.shape)

    def shifted(self, batch: Batch, shifts: Sites) -> Tensor:
        """The losses with named parameters or buffers moved. It must read them through autograd."""
        moved = {name: site + shifts[name] for name, site in self.tensors(shifts).items()}
        done: Pass = functional_call(self, moved, (batch,), tie_weights=False)
        return done.losses

    def check_finite(self) -> None:
        """For a network whose scores do not reach ``core.top_k`` as they are."""
        if not all(each.isfinite().all() for each in self.parameters()):
            raise TrainingError("The model's scores are not finite. Lower its learning rate.")

    def tensors(self, names: Iterable[str]) -> dict[str, Tensor]:
        return {name: attrgetter(name)(self) for name in names}

    def state(self) -> dict[str, NDArray[Any]]:
        return {name: value.numpy(force=True) for name, value in self.state_dict().items()}

    def restore(self, data: Dataset, state: Mapping[str, NDArray[Any]]) -> None:
        self.build(data)
        if "graph" in self.offers:
            self.graph = user_item_graph(data)
        self.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
        self.eval()
