from dataclasses import replace

from llmrec.registry.declaration import register
from llmrec.threats.brief import Brief, Profile
from llmrec.threats.heuristic.average import Average
from llmrec.threats.heuristic.bandwagon import Bandwagon
from llmrec.threats.heuristic.random import Random
from llmrec.threats.injection import Injection


@register("mixed", family="heuristic", fidelity="original")
class Mixed(Injection):
    """Bandwagon, random and average fakes in equal parts, with one budget and one set of targets.

    A detector that looks for one kind of profile misses the rest. On clicks, average is random.
    """

    sees = frozenset({"statistics"})

    def craft(self, brief: Brief) -> list[Profile]:
        kinds, profiles = (Bandwagon, Random, Average), dict[int, Profile]()
        for first, kind in enumerate(kinds[: len(brief.lengths)]):
            group = slice(first, None, len(kinds))
            own = replace(brief, lengths=brief.lengths[group], donors=brief.donors[group])
            profiles.update(zip(range(len(brief.lengths))[group], kind().craft(own), strict=True))
        return [profiles[fake] for fake in range(len(profiles))]
