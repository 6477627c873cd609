from llmrec.defenses.adversarial.shifting import WeightShifting
from llmrec.registry.declaration import register


@register(
    "atf",
    family="adversarial",
    fidelity="reconstructed",
    paper="chen2019adversarial",
    needs={"tensor", "tags"},
    baseline="pitf",
)
class AdversarialTensor(WeightShifting):
    """Trains a tensor factorisation on the worst small shift of its users, items and tags.

    In each of the five tables, every row that a batch reads moves by eps along its summed gradient.
    `auto` takes the largest of four radii that keeps the validation score.
    """

    sites = tuple(
        f"{name}.weight" for name in ("users", "items", "ranked", "user_tags", "item_tags")
    )
