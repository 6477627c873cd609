from llmrec.defenses.adversarial.shifting import WeightShifting
from llmrec.registry.declaration import register


@register(
    "sacra",
    family="adversarial",
    fidelity="reconstructed",
    paper="li2020adversarial",
    needs={"customers"},
    baseline="self-attentive",
)
class AdversarialComparison(WeightShifting):
    """Trains a self-attentive ranking of customers on the worst small shift of its two tables.

    An item's row has one shift, whether it is read in a history or scored as a candidate. `auto`
    takes the largest of four radii that keeps the validation score.
    """

    sites = ("items.weight", "users.weight")
