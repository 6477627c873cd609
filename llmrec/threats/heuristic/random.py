from llmrec.registry.declaration import register
from llmrec.threats.heuristic import Heuristic


@register("random", family="heuristic", fidelity="reconstructed", paper="lam2004shilling")
class Random(Heuristic):
    """Fakes that hide the targets among items drawn at random.

    Fillers are rated about the mean of all ratings. The attacker needs to know only the catalogue
    and the rating scale, so this is the baseline for other attacks. It follows the published
    descriptions of the attack; the paper itself was not consulted.
    """

    sees = frozenset()
