from torch import Tensor

from llmrec.defenses.adversarial.shifting import WeightShifting
from llmrec.models.perturbation import Perturbation
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer


@register(
    "apc",
    family="adversarial",
    fidelity="checked",
    paper="tran2019adversarial",
    needs={"distances"},
    baseline="masr",
)
class AdversarialContinuation(WeightShifting):
    """Shifts every tensor of a distance model, each by a size that suits its own scale (AMASR).

    A row of a tensor moves along its gradient by eps times the deviation of that tensor's entries.
    The gradient is taken at the clean point, where the authors' code takes it at the last batch's
    shifted one. `auto` takes the largest of four values of eps that keeps the validation score.
    """

    radii = (1, 0.5, 0.25, 0.1)
    sites = (
        *("users.weight", "items.weight", "biases.weight", "near", "apart", "heed"),
        *("of_user.weight", "of_user.bias", "of_item.weight"),
    )

    def scale(self, trainer: Trainer) -> float:
        return 1

    def perturbation(self, tensors: dict[str, Tensor]) -> Perturbation:
        spreads = {name: float(each.detach().std(correction=0)) for name, each in tensors.items()}
        return Perturbation({name: self.eps * each for name, each in spreads.items()})
