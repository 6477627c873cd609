from torch import Tensor

from llmrec.defenses.adversarial.shifting import Shifting
from llmrec.models.network import Pass
from llmrec.registry.declaration import register
from llmrec.training.trainer import Trainer

#: The radii that `auto` tries, as shares of the typical length of a user's vector.
RADII: tuple[float, ...] = (0.31, 0.25, 0.2, 0.15, 0.1, 0.06, 0.03)


@register(
    "apr",
    family="adversarial",
    fidelity="checked",
    paper="he2018adversarial",
    needs={"losses", "sites"},
    version=2,
)
class AdversarialRanking(Shifting):
    """Also trains on the worst small shift of each sample's vectors.

    From the trained model, it minimises loss(v) + weight * loss(v + shift), where each vector's
    shift has length eps and follows the loss's gradient. Shifts are per sample, where the authors
    sum them per table row.

    Larger radii resist attacks better only up to a point. Past it, lists drift towards the popular
    items, pushed ones included, while accuracy still holds; then the vectors shrink to nothing. So
    `auto` starts at 0.31 of the typical user vector's length, and steps down until a radius keeps
    both the validation score and that length. If none does, it takes the largest that did for a
    fifth of the epochs. Failing that, the model is left as it was and the reported radius is 0.
    A sequential model's states change length in any further training, so there the comparison is
    with as many plain epochs. Its shifts are on each position's state and on its answer's vector.
    """

    radii = RADII

    def radius(self, forward: Pass) -> Tensor | float:
        return self.eps

    def shifted_losses(self, forward: Pass, trainer: Trainer) -> Tensor:
        return forward.worst_case(self.radius(forward))

    def length(self, trainer: Trainer) -> float:
        """The root mean square length of the user vectors in one fixed batch."""
        batch = next(trainer.samples.epoch(trainer.context.rng("lengths")))
        return float(trainer.network.forward(batch).user_squares().mean().sqrt())
